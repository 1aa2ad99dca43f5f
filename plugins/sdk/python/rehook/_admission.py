"""What `validate` and `mutate` are given."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, overload

from ._desired import expect_no_result
from ._json import JsonObject, dump
from ._objects import Object, load_object
from ._observed import Observed

T = TypeVar("T")

Operation = Literal["create", "update", "delete"]


@dataclass(frozen=True)
class User:
    """Who makes a request."""

    username: str = ""
    """Such as `system:serviceaccount:team:deployer`."""
    uid: str = ""
    """Empty if the server knows none."""
    groups: list[str] = field(default_factory=list)
    extra: dict[str, list[str]] = field(default_factory=dict)
    """What else the login tells."""


class Review(ABC):
    """One request that the API server has yet to carry out. It is allowed unless the hook refuses it, or fails."""

    def __init__(self, seen: Observed) -> None:
        self._seen = seen

    @abstractmethod
    def operation(self) -> Operation:
        """What the request does."""

    @overload
    def object(self) -> Object[JsonObject]: ...
    @overload
    def object(self, spec: type[T]) -> Object[T]: ...
    def object(self, spec: type = dict) -> Object[Any]:
        """The object as it would be stored, or the one that is to be deleted."""
        return self._seen.parent(spec)

    @overload
    def old_object(self) -> Object[JsonObject] | None: ...
    @overload
    def old_object(self, spec: type[T]) -> Object[T] | None: ...
    def old_object(self, spec: type = dict) -> Object[Any] | None:
        """The object as it is stored. None if it is new."""
        raw = self._old_object()
        return None if raw is None else load_object(raw, spec, "InvalidObject")

    @abstractmethod
    def user(self) -> User:
        """Who asks."""

    @abstractmethod
    def refuse(self, field: str, message: str) -> None:
        """Refuses the request, for a field such as `spec.replicas`, or for the whole object if that is empty."""

    @abstractmethod
    def warn(self, message: str) -> None:
        """Shows a warning to whoever asks."""

    @abstractmethod
    def _old_object(self) -> JsonObject | None: ...


ValidateHook = Callable[[Observed, Review], None]
MutateHook = Callable[[Observed, Review, JsonObject], None]


def run_mutate(hook: MutateHook, seen: Observed, review: Review) -> JsonObject:
    target = seen._parent()
    expect_no_result(hook, seen, review, target)
    return dict(dump(target))
