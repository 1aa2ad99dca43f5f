"""Things for the host to do once."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, TypedDict

from ._http import HttpRequest
from ._options import Piece

Progress = Literal["running", "succeeded", "failed", "unknown"]


class ActionOptions(TypedDict, total=False):
    """The keyword arguments that all actions have."""

    stage: int
    """It runs once the children of this stage are ready. The default is 0."""
    destructive: bool
    """It destroys something. If a swap is to blame for it, it waits for an approval."""
    at_most_once: bool
    """A second run would do harm. It is tried again only if it certainly had no effect."""
    repeat_every: timedelta
    """After a success it runs again at this interval, to repair drift. Only a new outcome is recorded."""
    time_limit: timedelta
    """How long one attempt may take. The default is a minute."""
    hide_output: bool
    """Keeps the output off the parent. That is always so if the action is given a Secret's value."""
    accept_codes: list[int]
    """HTTP statuses or exit codes that count as a success too, such as 404 for a deletion."""


class PodActionOptions(ActionOptions, total=False):
    namespace: str
    """The Pod is in this namespace, and not the parent's."""


@dataclass(frozen=True)
class Send:
    method: str
    target: HttpRequest
    body: list[Piece]


@dataclass(frozen=True)
class Exec:
    pod: str
    container: str
    command: list[str]
    input: list[Piece]


@dataclass(frozen=True)
class Evict:
    pod: str
    uid: str


@dataclass(frozen=True)
class Action:
    """An action in a result. A parent's actions run one at a time: by stage, and then in the order given."""

    key: str
    task: Send | Exec | Evict
    options: PodActionOptions


@dataclass(frozen=True)
class ActionOutcome:
    """What the host has on record for an action's key."""

    progress: Progress
    """`unknown` means that it was started, and the host never learnt how it ended."""
    code: int | None
    """The HTTP status, or the command's exit code."""
    output: str | None
    """The reply's body, or the command's standard output. None if it is hidden, over 8 KiB or no text."""
    message: str
    """Why it did not succeed."""
    time: datetime
    """When it got this far."""
