"""Stands in for the API server in `validate` and `mutate`."""

from dataclasses import KW_ONLY, dataclass, field

from .._admission import Operation, Review, User
from .._checks import checked
from .._errors import HookError
from .._json import JsonObject, dump
from .._observed import Observed


@dataclass(frozen=True)
class Request:
    """What is asked about a scenario's parent."""

    operation: Operation = "create"
    old_object: JsonObject | None = None
    """The object as it is stored. For a delete, it is the parent unless told."""
    _: KW_ONLY
    user: User = field(default_factory=User)


@dataclass
class Admission:
    """What an admission hook answered. The request is allowed if there is no refusal and no failure."""

    object: JsonObject
    """As the hook left it."""
    refusals: list[tuple[str, str]] = field(default_factory=list)
    """Each field and message."""
    warnings: list[str] = field(default_factory=list)
    failure: HookError | None = None


class CannedReview(Review):
    def __init__(self, seen: Observed, request: Request, answer: Admission) -> None:
        super().__init__(seen)
        self._request = request
        self._answer = answer

    def operation(self) -> Operation:
        return self._request.operation

    def user(self) -> User:
        return self._request.user

    @checked
    def refuse(self, field: str, message: str) -> None:
        self._answer.refusals.append((field, message))

    @checked
    def warn(self, message: str) -> None:
        self._answer.warnings.append(message)

    def _old_object(self) -> JsonObject | None:
        if self._request.old_object is not None:
            return dict(dump(self._request.old_object))
        return self._seen._parent() if self.operation() == "delete" else None
