"""Answers a hook's reads from what a test has set up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import UTC, datetime, timedelta

from .._actions import ActionOutcome
from .._admission import MutateHook, ValidateHook, run_mutate
from .._checks import checked
from .._conversion import Conversion, ConvertHook, run_convert
from .._desired import Child, Desired, Hook, expect_no_result, run_hook
from .._errors import HookError, ReadError
from .._http import HttpRequest, Response
from .._json import JsonObject, dump
from .._objects import ApiKind, ObjectRef, Readiness, ServedKind, live_ref
from .._observed import Observed, ObservedChild
from .._remotes import Artifact, FunctionOutput, Repository
from . import _canned
from ._remotes import Image, OpenImage, OpenRemote, Remote
from ._review import Admission, CannedReview, Request
from ._selector import parse_selector

_EPOCH = datetime.fromtimestamp(0, UTC)
_READY = Readiness("ready")
_CREATE = Request()


@dataclass(frozen=True)
class LiveChild:
    """A child that exists. Look-ups find it too."""

    object: JsonObject
    readiness: Readiness = _READY
    created_at_generation: int | None = None


@dataclass
class Outcome(Desired):
    """What a hook returned."""

    failure: HookError | None = None
    opened: dict[str, JsonObject] = field(default_factory=dict)
    """The options of each artifact and repository that the hook opened, by its address."""
    requests: list[HttpRequest] = field(default_factory=list)
    """The HTTP requests that the hook read, in order."""

    def child(self, kind: str, name: str) -> Child:
        """Fails the test if there is none."""
        for child in self.children:
            if (child.ref.kind, child.ref.name) == (kind, name):
                return child
        cause = f"the hook failed with {self.failure}" if self.failure else f"it has {self.names()}"
        raise AssertionError(f"the result has no {kind}/{name}: {cause}")

    def names(self) -> list[str]:
        """Each child as `Kind/name`, in order."""
        return [f"{child.ref.kind}/{child.ref.name}" for child in self.children]


@dataclass
class Scenario:
    """A parent, and all that its hook can see. Objects are taken as given: one with no namespace is cluster-scoped."""

    parent: JsonObject
    _: KW_ONLY
    config: object = field(default_factory=dict)
    children: Sequence[LiveChild] = ()
    objects: Sequence[JsonObject] = ()
    """For look-ups to find."""
    failing_kinds: Mapping[str, ReadError] = field(default_factory=dict)
    """What every look-up of a kind, such as `Secret`, raises."""
    namespaced_kinds: Sequence[ApiKind] = ()
    """For `find_kind` to find."""
    cluster_kinds: Sequence[ApiKind] = ()
    artifacts: Mapping[str, Image | ReadError] = field(default_factory=dict)
    """By reference. Each is also found by its digest."""
    repositories: Mapping[str, Remote | ReadError] = field(default_factory=dict)
    functions: Mapping[str, Callable[[str], FunctionOutput]] = field(default_factory=dict)
    """KRM functions by image."""
    server_version: str = "v1.34.0"
    now: datetime = _EPOCH
    _answers: Sequence[_canned.Canned] = ()

    def answer(self, read: _canned.Read, of: JsonObject, answer: object) -> "Scenario":
        """A copy with one more canned answer, as in a case's `reads.yaml`. A `ReadError` as the answer is raised.

        It is for each question that has all the fields in `of`, and the first that fits counts.

        | `read`                  | `of`                       | `answer`                                  |
        | `http`                  | `url`, `secret`            | `{status, headers, body}`                 |
        | `httpValue`, for `fill` | `url`, `secret`, `pointer` | Any text. None is needed                  |
        | `outcome`               | `key`                      | `{progress, code, output, message, time}` |
        """
        return replace(self, _answers=[*self._answers, _canned.can(read, of, answer)])

    def run(self, hook: Hook) -> Outcome:
        """Runs `reconcile`, `finalize` or any function of their shape. Only a `HookError` is caught."""

        def and_fill(seen: Observed, wanted: Desired) -> None:
            expect_no_result(hook, seen, wanted)
            for child in wanted.children:
                for fill in child.options.get("fill", []):
                    _canned.check_fill(self._answers, fill)

        outcome = Outcome()
        outcome.failure = run_hook(and_fill, _Answers(self, outcome), outcome)
        return outcome

    def validate(self, hook: ValidateHook, request: Request = _CREATE) -> Admission:
        """Runs a `validate` hook on the parent. Only a `HookError` is caught."""
        return self.mutate(lambda seen, review, _: expect_no_result(hook, seen, review), request)

    def mutate(self, hook: MutateHook, request: Request = _CREATE) -> Admission:
        """Runs a `mutate` hook on the parent. Only a `HookError` is caught."""
        seen, answer = _Answers(self, Outcome()), Admission(_copy(self.parent))
        try:
            answer.object = run_mutate(hook, seen, CannedReview(seen, request, answer))
        except HookError as failure:
            answer.failure = failure
        return answer

    def convert(self, hook: ConvertHook, version: str) -> JsonObject:
        """Runs a `convert` hook on the parent, towards a version such as `v1`. A failure raises its `HookError`."""
        wanted = f"{_group(self.parent['apiVersion'])}/{version}"
        # Keeping fields is the host's work, which `rehook test` covers.
        conversion = Conversion(_Answers(self, Outcome()), wanted, keep=lambda _: None)
        return run_convert(hook, conversion) | {"apiVersion": wanted}


class _Answers(Observed):
    def __init__(self, scenario: Scenario, record: Outcome) -> None:
        self._scenario = scenario
        self._opened = record.opened
        self._requests = record.requests
        self._namespace = live_ref(scenario.parent).namespace

    def _parent(self) -> JsonObject:
        return _copy(self._scenario.parent)

    def _config(self) -> JsonObject:
        return _copy(self._scenario.config)

    def children(self) -> list[ObservedChild]:
        return sorted(map(_observe, self._scenario.children), key=lambda child: _identity(child.ref))

    @checked
    def child(self, target: ObjectRef) -> ObservedChild | None:
        return next((child for child in self.children() if self._is(child.ref, target)), None)

    def server_version(self) -> str:
        return self._scenario.server_version

    def now(self) -> datetime:
        return self._scenario.now

    @checked
    def get_object(self, target: ObjectRef) -> JsonObject | None:
        found = self.list_objects(target.api_version, target.kind, namespace="*")
        return next((it for it in found if self._is(live_ref(it), target)), None)

    @checked
    def list_objects(
        self, api_version: str, kind: str, *, namespace: str | None = None, selector: str = ""
    ) -> list[JsonObject]:
        scenario, matches, only = self._scenario, parse_selector(selector), namespace or self._namespace or "*"
        if kind in scenario.failing_kinds:
            raise scenario.failing_kinds[kind]
        everything = [scenario.parent, *(child.object for child in scenario.children), *scenario.objects]
        by_identity = {_identity(live_ref(it)): it for it in everything}
        return [
            _copy(it)
            for (its_group, its_kind, its_namespace, _), it in sorted(by_identity.items())
            if (its_group, its_kind) == (_group(api_version), kind)
            and (only == "*" or its_namespace in ("", only))
            and matches(it["metadata"].get("labels") or {})
        ]

    @checked
    def find_kind(self, api_version: str, kind: str) -> ServedKind | None:
        for known in (*self._scenario.namespaced_kinds, *self._scenario.cluster_kinds):
            if (known.api_version, known.kind) == (api_version, kind):
                return ServedKind(known.plural, known in self._scenario.namespaced_kinds)
        return None

    @checked
    def artifact(
        self,
        reference: str,
        *,
        pull_secrets: list[str] | None = None,
        refresh_every: timedelta | None = None,
        cached_only: bool = False,
    ) -> Artifact:
        options = {"pull_secrets": pull_secrets, "refresh_every": refresh_every, "cached_only": cached_only}
        self._opened[reference] = options
        for known, image in self._scenario.artifacts.items():
            if reference == known or (isinstance(image, Image) and reference.endswith(f"@{image.digest}")):
                return OpenImage(image)
        return OpenImage(ReadError("NotFound", f"the scenario has no artifact {reference}"))

    @checked
    def repository(self, url: str, *, secret: str | None = None, refresh_every: timedelta | None = None) -> Repository:
        self._opened[url] = {"secret": secret, "refresh_every": refresh_every}
        missing = ReadError("NotFound", f"the scenario has no repository {url}")
        return OpenRemote(url, secret, self._scenario.repositories.get(url, missing))

    @checked
    def run_function(self, image: str, resource_list: str) -> FunctionOutput:
        if image not in self._scenario.functions:
            raise ReadError("UnknownImage", f"the scenario has no function {image}")
        return self._scenario.functions[image](resource_list)

    @checked
    def outcome_of(self, key: str) -> ActionOutcome | None:
        return _canned.outcome(self._scenario._answers, key)

    def _http_get(self, request: HttpRequest) -> Response:
        self._requests.append(request)
        return _canned.response(self._scenario._answers, request)

    def _is(self, found: ObjectRef, target: ObjectRef) -> bool:
        namespace = found.namespace and (target.namespace or self._namespace)
        return _identity(found) == (_group(target.api_version), target.kind, namespace or "", target.name)


def _observe(child: LiveChild) -> ObservedChild:
    ref = ObjectRef.of(child.object)
    return ObservedChild(ref, child.readiness, child.created_at_generation, lambda: _copy(child.object))


def _copy(value: object) -> JsonObject:
    return dict(dump(value))


def _identity(ref: ObjectRef) -> tuple[str, str, str, str]:
    return _group(ref.api_version), ref.kind, ref.namespace or "", ref.name


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]
