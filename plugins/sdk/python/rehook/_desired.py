"""What a hook hands back."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal, Unpack

from ._actions import Action, ActionOptions, Evict, Exec, PodActionOptions, Send
from ._checks import checked
from ._errors import HookError
from ._http import HttpRequest
from ._json import JsonObject, dump
from ._objects import ObjectRef, Readiness
from ._observed import Observed
from ._options import AnyOptions, ChildOptions, Condition, ContributionOptions, Disposal, Event, OrderOptions, Piece
from ._remotes import Authorship, Repository


@dataclass(frozen=True)
class Child:
    """A child in a result. One that is kept has only its identity as its manifest."""

    action: Literal["apply", "keep", "contribute"]
    manifest: JsonObject
    options: AnyOptions

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef.of(self.manifest)


@dataclass(frozen=True)
class NewCommit:
    parent: str | None
    authorship: Authorship
    changes: dict[str, bytes | None]


@dataclass(frozen=True)
class RefUpdate:
    name: str
    expected: str | None
    target: str | None


@dataclass
class Push:
    """Commits and ref updates that reach a repository together or not at all."""

    url: str
    secret: str | None
    commits: dict[str, NewCommit] = field(default_factory=dict)
    updates: list[RefUpdate] = field(default_factory=list)

    @checked
    def add_commit(self, by: Authorship, changes: dict[str, bytes | None], *, parent: str | None) -> str:
        """Writes these paths in order; None removes one. Gives a name that stands for the commit within this push."""
        if by.time.timestamp() < 0:
            raise ValueError(f"a commit cannot be from before 1970, as {by.time} is")
        name = f"new-commit-{len(self.commits)}"
        self.commits[name] = NewCommit(parent, by, dict(changes))
        return name

    @checked
    def set_ref(self, name: str, *, expected: str | None, target: str | None) -> None:
        """Moves a full ref; None means that it does not exist. If any ref is not as expected, nothing is pushed."""
        self.updates.append(RefUpdate(name, expected, target))


@dataclass
class Desired:
    """The result under construction. Hooks call the methods, and tests read the attributes.

    Nothing happens until the hook has returned and the host has validated all of it.
    """

    children: list[Child] = field(default_factory=list)
    offered: list[ObjectRef] = field(default_factory=list)
    disposals: dict[ObjectRef, Disposal] = field(default_factory=dict)
    pushes: list[Push] = field(default_factory=list)
    waiting: tuple[str, str] | None = None
    allows_empty: bool = False
    prunes_while_waiting: bool = False
    status: JsonObject | None = None
    conditions: dict[str, Condition] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    delay: timedelta | None = None
    actions: list[Action] = field(default_factory=list)

    @checked
    def apply(self, manifest: object, **options: Unpack[ChildOptions]) -> None:
        """A child to create or update: a dict or dataclass with `apiVersion`, `kind` and `metadata.name`."""
        self._add("apply", manifest, options)

    @checked
    def keep(self, target: ObjectRef, **options: Unpack[OrderOptions]) -> None:
        """Leaves a child as it is, if it exists."""
        metadata = {"name": target.name, "namespace": target.namespace}
        self._add("keep", {"apiVersion": target.api_version, "kind": target.kind, "metadata": metadata}, options)

    @checked
    def contribute(self, manifest: object, **options: Unpack[ContributionOptions]) -> None:
        """Applies fields to an object that is never created or deleted. They are released once they are left out."""
        self._add("contribute", manifest, options)

    @checked
    def offer(self, target: ObjectRef) -> None:
        """Leaves a child as it is, but gives up control, so that another parent can adopt it with no gap."""
        self.offered.append(target)

    @checked
    def dispose(self, target: ObjectRef, how: Disposal) -> None:
        """For a child that this result leaves out, overrides the disposal that it was applied with."""
        self.disposals[target] = how

    @checked
    def push(self, target: Repository) -> Push:
        """Starts a push, which the host makes first. Return it only while the refs show that it is still needed."""
        self.pushes.append(Push(target.url, target.secret))
        return self.pushes[-1]

    @checked
    def send(
        self,
        key: str,
        method: str,
        target: HttpRequest,
        *,
        body: str | list[Piece] = "",
        **options: Unpack[ActionOptions],
    ) -> None:
        """Sends a request, once for this key. 2xx and 303 are successes, and no redirect is followed."""
        self._act(key, Send(method, target, _pieces(body)), options)

    @checked
    def exec(
        self,
        key: str,
        pod: str,
        command: list[str],
        *,
        container: str = "",
        input: str | list[Piece] = "",
        **options: Unpack[PodActionOptions],
    ) -> None:
        """Runs a command in a Pod, once for this key, with no shell. Name the container if the Pod has several."""
        self._act(key, Exec(pod, container, list(command), _pieces(input)), options)

    @checked
    def evict(self, key: str, pod: str, uid: str, **options: Unpack[PodActionOptions]) -> None:
        """Evicts a Pod, once for this key, as its disruption budgets allow. One that has gone counts as evicted."""
        self._act(key, Evict(pod, uid), options)

    @checked
    def wait(self, reason: str, message: str) -> None:
        """Marks the result as incomplete: its children are applied and nothing is pruned. The first cause counts."""
        self.waiting = self.waiting or (reason, message)

    def allow_empty(self) -> None:
        """Lets a result with no children prune. Without this it is refused, as it is more often a bug."""
        self.allows_empty = True

    def prune_while_waiting(self) -> None:
        """The children are all there: those that are left out are removed though the hook still waits."""
        self.prunes_while_waiting = True

    def set_status(self, fields: object) -> None:
        """A dict or dataclass, which may have `conditions`. Fields that are left out are removed."""
        self.status = _dump_object(fields, "the status")

    @checked
    def set_condition(self, type: str, status: bool | None, reason: str, message: str = "") -> None:
        """Replaces any earlier one of its type. None is `Unknown`. If `Ready` is not set, it follows the children."""
        self.conditions[type] = Condition(type, status, reason, message)

    @checked
    def set_label(self, key: str, value: str) -> None:
        """Sets a label on the parent. It is removed once a complete result leaves it out."""
        self.labels[key] = value

    @checked
    def set_annotation(self, key: str, value: str) -> None:
        """Sets an annotation on the parent. It is removed once a complete result leaves it out."""
        self.annotations[key] = value

    @checked
    def emit(self, event: Event) -> None:
        """Emits an event, unless the call before this one returned the same."""
        self.events.append(event)

    @checked
    def run_again_after(self, delay: timedelta) -> None:
        """Runs the hook again after this long, in whole seconds, even if nothing changes. The shortest request wins."""
        self.delay = delay if self.delay is None else min(delay, self.delay)

    def _act(self, key: str, task: Send | Exec | Evict, options: ActionOptions) -> None:
        self.actions.append(Action(key, task, _copy(options)))

    def _add(self, action: Literal["apply", "keep", "contribute"], manifest: object, options: OrderOptions) -> None:
        if len(options.keys() & {"ready_when_applied", "ready_when_condition", "readiness"}) > 1:
            raise TypeError("give only one of ready_when_applied, ready_when_condition and readiness")
        self.children.append(Child(action, _dump_object(manifest, "a manifest"), _copy(options)))


Hook = Callable[[Observed, Desired], None]

_FROZEN = frozenset([str, int, bool, tuple, ObjectRef, Readiness, Event])


def run_hook(hook: Hook, seen: Observed, wanted: Desired) -> HookError | None:
    """What a hook reported outlives its failure; its children, pushes and actions do not."""
    try:
        expect_no_result(hook, seen, wanted)
    except HookError as failure:
        wanted.children.clear()
        wanted.pushes.clear()
        wanted.actions.clear()
        return failure
    return None


def expect_no_result(hook: Callable[..., object], *arguments: object) -> None:
    """A hook that returns its children, yields them or is async would seem to want nothing."""
    if (result := hook(*arguments)) is not None:
        name = getattr(hook, "__name__", "the hook")
        raise TypeError(
            f"{name} returned a {type(result).__name__}; a hook calls its arguments' methods, and returns None"
        )


def _copy(option: Any) -> Any:
    """The hook may go on to change what it gave. `deepcopy` is slow, so it gets only what may need it."""
    if type(option) is dict:
        return {key: _copy(item) for key, item in option.items()}
    if type(option) is list:
        return [_copy(item) for item in option]
    return option if type(option) in _FROZEN else deepcopy(option)


def _pieces(text: str | list[Piece]) -> list[Piece]:
    return [text] if text and isinstance(text, str) else list(text)


def _dump_object(value: object, what: str) -> JsonObject:
    plain = dump(value)
    if not isinstance(plain, dict):
        raise TypeError(f"{what} must be a dict or a dataclass, not {type(value).__name__}")
    return plain
