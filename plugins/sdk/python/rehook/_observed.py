"""What a hook is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar, overload

from ._actions import ActionOutcome
from ._checks import checked
from ._http import HttpRequest, Login, Response
from ._json import JsonObject, load_config
from ._objects import Object, ObjectRef, Readiness, ServedKind, load_object
from ._remotes import Artifact, FunctionOutput, Repository

T = TypeVar("T")


@dataclass(frozen=True)
class ObservedChild:
    """A live child."""

    ref: ObjectRef
    readiness: Readiness
    """By the host's built-in rules. It is true if the child is ready."""
    created_at_generation: int | None
    """The parent's generation when it created this child. None if the child was there before."""
    _read: Callable[[], JsonObject] = field(repr=False, compare=False)

    @cached_property
    def object(self) -> JsonObject:
        return self._read()


class Observed(ABC):
    """The state of one parent, and the way to all else that a hook may read.

    The hook runs again when something that it read changes, so ask only for what you need. A look-up that has no
    answer raises a `ReadError`.
    """

    @overload
    def parent(self) -> Object[JsonObject]: ...
    @overload
    def parent(self, spec: type[T]) -> Object[T]: ...
    def parent(self, spec: type = dict) -> Object[Any]:
        """The parent. A spec that does not fit the type is a permanent failure that names the field."""
        return load_object(self._parent(), spec, "InvalidParent")

    @overload
    def config(self) -> JsonObject: ...
    @overload
    def config(self, cls: type[T]) -> T: ...
    def config(self, cls: type = dict) -> Any:
        """The Plugin's `spec.config`. One that does not fit the type is a permanent failure that names the field."""
        return load_config(cls, self._config())

    @abstractmethod
    def children(self) -> list[ObservedChild]:
        """Every live object that the parent owns, shares, offers or contributes to."""

    @abstractmethod
    def child(self, target: ObjectRef) -> ObservedChild | None:
        """The child with this identity, if it exists."""

    @abstractmethod
    def server_version(self) -> str:
        """The API server's version, such as `v1.34.3`."""

    @abstractmethod
    def now(self) -> datetime:
        """The time in UTC, fixed for the call."""

    @abstractmethod
    def get_object(self, target: ObjectRef) -> JsonObject | None:
        """Looks up an object. None if it does not exist, or if its kind is not served."""

    @abstractmethod
    def list_objects(
        self, api_version: str, kind: str, *, namespace: str | None = None, selector: str = ""
    ) -> list[JsonObject]:
        """Lists by a label selector in kubectl's syntax. The namespace defaults to the parent's, and `*` is all."""

    @abstractmethod
    def find_kind(self, api_version: str, kind: str) -> ServedKind | None:
        """None if the server does not serve this kind in this version. Needs no grant."""

    @abstractmethod
    def artifact(
        self,
        reference: str,
        *,
        pull_secrets: list[str] | None = None,
        refresh_every: timedelta | None = None,
        cached_only: bool = False,
    ) -> Artifact:
        """`registry/repository:tag` or `registry/repository@digest`. Nothing is fetched yet.

        A pull secret is `NAME` or `NAMESPACE/NAME`, and the first that has the registry is used.
        """

    @abstractmethod
    def repository(self, url: str, *, secret: str | None = None, refresh_every: timedelta | None = None) -> Repository:
        """An HTTPS or SSH address. Nothing is fetched yet. `secret` names the login, which the hook never sees."""

    @checked
    def http(
        self,
        url: str,
        *,
        headers: dict[str, str] | None = None,
        secret: str | None = None,
        login: Login | None = None,
        refresh_every: timedelta | None = None,
    ) -> HttpRequest:
        """A request. Nothing is fetched yet. `login` says which keys of `secret` to use; the hook never sees them.

        The host asks again every five minutes, or at `refresh_every`, and runs the hook when the answer has changed.
        """
        if (secret is None) != (login is None):
            raise TypeError("http(): give both secret and login, or neither")

        # Options are deep-copied, which would copy the owner of a bound method too.
        def get(request: HttpRequest) -> Response:
            return self._http_get(request)

        return HttpRequest(url, dict(headers or {}), secret, login, refresh_every, get)

    @abstractmethod
    def outcome_of(self, key: str) -> ActionOutcome | None:
        """How far the action with this key has got. None if none has been started. A change runs the hook again."""

    @abstractmethod
    def run_function(self, image: str, resource_list: str) -> FunctionOutput:
        """Runs a KRM function. The hook starts again when the answer is in, and must then give the same text."""

    @abstractmethod
    def _http_get(self, request: HttpRequest) -> Response: ...

    @abstractmethod
    def _parent(self) -> JsonObject: ...

    @abstractmethod
    def _config(self) -> JsonObject: ...
