"""Reading from HTTP servers."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal, TypeVar, overload

from ._errors import ReadError
from ._json import load_or

T = TypeVar("T")


@dataclass(frozen=True)
class HeaderLogin:
    """Sends the Secret's `token` in the header of this name."""

    name: str


Login = Literal["bearer", "basic", "client-certificate", "client-credentials", "anonymous"] | HeaderLogin


@dataclass(frozen=True)
class Response:
    """What a server answered. 401, 403, 408, 429 and 5xx raise a `ReadError` instead."""

    status: int
    headers: dict[str, str]
    """Those of `content-type`, `etag`, `last-modified`, `link` and `location` that it has."""
    body: bytes
    """With any copy of the login masked."""

    def text(self) -> str:
        """The body as text. Bytes that are no UTF-8 become U+FFFD."""
        return self.body.decode(errors="replace")

    @overload
    def json(self) -> Any: ...
    @overload
    def json(self, cls: type[T]) -> T: ...
    def json(self, cls: type = object) -> Any:
        """The body as JSON, or as this type. One that does not fit raises a `ReadError` with `InvalidResponse`."""
        unfit = ReadError("InvalidResponse", f"the server's answer, with status {self.status}, does not fit")
        try:
            data = json.loads(self.text())
        except (ValueError, RecursionError) as error:
            raise ReadError(unfit.reason, f"{unfit.message}: {error}") from None
        return load_or(cls, data, "", unfit)


@dataclass(frozen=True)
class HttpRequest:
    """A URL and how to ask for it, from `Observed.http`. Read it, or give it to a `Fill` or to `Desired.send`."""

    url: str
    headers: dict[str, str]
    secret: str | None
    login: Login | None
    refresh_every: timedelta | None
    _get: Callable[..., Response] = field(repr=False, compare=False)

    def get(self) -> Response:
        """The answer to a GET. Parents that ask the same share it."""
        return self._get(self)
