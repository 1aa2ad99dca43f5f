"""Canned answers, in the shape that a case's `reads.yaml` has."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, TypeVar

from .._actions import ActionOutcome, Progress
from .._checks import checked
from .._errors import ReadError
from .._http import HttpRequest, Response
from .._json import JsonObject, load
from .._options import Fill

T = TypeVar("T")

Read = Literal["http", "httpValue", "outcome"]

_FIELDS = {"http": ["url", "secret"], "httpValue": ["url", "secret", "pointer"], "outcome": ["key"]}


@dataclass(frozen=True)
class Canned:
    read: Read
    of: JsonObject
    answer: object


@dataclass
class _Response:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""


@dataclass
class _Outcome:
    progress: Progress
    code: int | None = None
    output: str | None = None
    message: str = ""
    time: int = 0


@checked
def can(read: Read, of: JsonObject, answer: object) -> Canned:
    if unknown := of.keys() - _FIELDS[read]:
        raise TypeError(f"a question to {read} has no field {min(unknown)!r}; it has {', '.join(_FIELDS[read])}")
    return Canned(read, of, answer)


def response(answers: Sequence[Canned], request: HttpRequest) -> Response:
    found = _find(answers, "http", _question(request), _Response)
    if found is None:
        raise ReadError("Unavailable", f"the scenario has no answer for {request.url}")
    return Response(found.status, found.headers, found.body.encode())


def check_fill(answers: Sequence[Canned], fill: Fill) -> None:
    """No hook sees the value, so it needs no answer. Only a problem makes a difference."""
    _find(answers, "httpValue", _question(fill.source) | {"pointer": fill.pointer}, object)


def outcome(answers: Sequence[Canned], key: str) -> ActionOutcome | None:
    found = _find(answers, "outcome", {"key": key}, _Outcome)
    if found is None:
        return None
    time = datetime.fromtimestamp(found.time, UTC)
    return ActionOutcome(found.progress, found.code, found.output, found.message, time)


def _question(request: HttpRequest) -> JsonObject:
    return {"url": request.url, "secret": request.secret}


def _find(answers: Sequence[Canned], read: Read, question: JsonObject, cls: type[T]) -> T | None:
    fitting = (it for it in answers if it.read == read and all(question.get(k) == v for k, v in it.of.items()))
    found = next(fitting, None)
    if found is None or found.answer is None:
        return None
    if isinstance(found.answer, ReadError):
        raise found.answer
    try:
        return load(cls, found.answer)
    except ReadError as error:
        raise TypeError(f"the scenario's answer to {read} of {found.of} does not fit: {error.message}") from None
