"""Answers a hook's reads from the host."""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import ParamSpec, TypeVar, cast

from componentize_py_types import Err
from rehook import (
    ActionOutcome,
    Artifact,
    Authorship,
    Commit,
    FunctionOutput,
    HttpRequest,
    JsonObject,
    ObjectRef,
    Observed,
    ObservedChild,
    ReadError,
    Readiness,
    Repository,
    Response,
    ServedKind,
    TreeEntry,
)
from rehook._actions import Progress
from rehook._checks import checked
from wit_world.imports import actions, cluster, git, input, krm, oci, types

from .outside import host_request
from .values import host_ref, whole_seconds

P = ParamSpec("P")
R = TypeVar("R")

_parse: Callable[[str], JsonObject] = json.loads


def _ask(read: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    try:
        return read(*args, **kwargs)
    except Err as error:
        problem: types.Problem = error.value
    raise ReadError(problem.reason, problem.message)


class HostObserved(Observed):
    def __init__(self, seen: input.Observed) -> None:
        self._seen = seen

    def _parent(self) -> JsonObject:
        return _parse(self._seen.parent())

    def _config(self) -> JsonObject:
        return _parse(self._seen.config())

    def children(self) -> list[ObservedChild]:
        return [_child(child) for child in self._seen.children()]

    @checked
    def child(self, target: ObjectRef) -> ObservedChild | None:
        child = self._seen.child(host_ref(target))
        return None if child is None else _child(child)

    def server_version(self) -> str:
        return self._seen.server_version()

    def now(self) -> datetime:
        return datetime.fromtimestamp(self._seen.now(), UTC)

    @checked
    def get_object(self, target: ObjectRef) -> JsonObject | None:
        found = _ask(cluster.get_object, host_ref(target))
        return None if found is None else _parse(found)

    @checked
    def list_objects(
        self, api_version: str, kind: str, *, namespace: str | None = None, selector: str = ""
    ) -> list[JsonObject]:
        return [_parse(found) for found in _ask(cluster.list_objects, api_version, kind, namespace, selector)]

    @checked
    def find_kind(self, api_version: str, kind: str) -> ServedKind | None:
        found = _ask(cluster.find_kind, api_version, kind)
        return None if found is None else ServedKind(found.plural, found.namespaced)

    @checked
    def artifact(
        self,
        reference: str,
        *,
        pull_secrets: list[str] | None = None,
        refresh_every: timedelta | None = None,
        cached_only: bool = False,
    ) -> Artifact:
        artifact = oci.Artifact(reference)
        for secret in pull_secrets or []:
            namespace, _, name = secret.rpartition("/")
            artifact.log_in_with(namespace or None, name)
        if refresh_every is not None:
            artifact.refresh_every(whole_seconds(refresh_every))
        if cached_only:
            artifact.cached_only()
        return _HostArtifact(artifact)

    @checked
    def repository(self, url: str, *, secret: str | None = None, refresh_every: timedelta | None = None) -> Repository:
        return _HostRepository(url, secret, refresh_every)

    @checked
    def run_function(self, image: str, resource_list: str) -> FunctionOutput:
        output = _ask(krm.run_function, image, resource_list)
        return FunctionOutput(output.resource_list, output.log)

    @checked
    def outcome_of(self, key: str) -> ActionOutcome | None:
        found = _ask(actions.outcome_of, self._seen, key)
        if found is None:
            return None
        progress = cast(Progress, found.progress.name.lower())
        return ActionOutcome(progress, found.code, found.output, found.message, _time(found.time))

    def _http_get(self, request: HttpRequest) -> Response:
        response = _ask(host_request(request).get)
        return Response(response.status, dict(response.headers), response.body)


class _HostArtifact(Artifact):
    def __init__(self, artifact: oci.Artifact) -> None:
        self._artifact = artifact

    def digest(self) -> str:
        return _ask(self._artifact.digest)

    def manifest(self) -> JsonObject:
        return _parse(_ask(self._artifact.manifest))

    @checked
    def layer(self, digest: str) -> bytes:
        return _ask(self._artifact.layer, digest)

    @checked
    def file(self, path: str, *, layer: str | None = None) -> bytes | None:
        return _ask(self._artifact.file, layer, path)


class _HostRepository(Repository):
    def __init__(self, url: str, secret: str | None, refresh_every: timedelta | None) -> None:
        super().__init__(url, secret)
        self._remote = git.Repository(url)
        if secret is not None:
            self._remote.log_in_with(secret)
        if refresh_every is not None:
            self._remote.refresh_every(whole_seconds(refresh_every))

    @checked
    def resolve(self, reference: str) -> str:
        return _ask(self._remote.resolve, reference)

    def refs(self) -> dict[str, str]:
        return {ref.name: ref.commit for ref in _ask(self._remote.refs)}

    @checked
    def history(self, commit: str, *, limit: int, path: str | None = None) -> list[Commit]:
        return [_commit(found) for found in _ask(self._remote.history, commit, path, limit)]

    @checked
    def tree(self, commit: str, path: str = "") -> list[TreeEntry]:
        return [_entry(entry) for entry in _ask(self._remote.tree, commit, path)]

    @checked
    def files(self, commit: str, path: str = "") -> dict[TreeEntry, bytes]:
        return {_entry(entry): content for entry, content in _ask(self._remote.files, commit, path)}


def _child(child: input.ObservedChild) -> ObservedChild:
    found, state = child.reference(), child.readiness()
    if isinstance(state, types.Readiness_Ready):
        readiness = Readiness("ready")
    else:
        readiness = Readiness("pending" if isinstance(state, types.Readiness_Pending) else "failed", state.value)
    ref = ObjectRef(found.api_version, found.kind, found.name, found.namespace)
    return ObservedChild(ref, readiness, child.created_at_generation(), lambda: _parse(child.object()))


def _commit(commit: git.CommitInfo) -> Commit:
    by = commit.authorship
    return Commit(commit.id, commit.parents, Authorship(by.name, by.email, _time(by.time), by.message))


def _time(seconds: int) -> datetime:
    """A commit or a record may claim any time, and a datetime ends with the year 9999."""
    return datetime.fromtimestamp(min(seconds, 253_402_300_799), UTC)


def _entry(entry: git.TreeEntry) -> TreeEntry:
    return TreeEntry(entry.path, entry.id, entry.size, entry.mode)
