"""What a hook can say of a child or of its parent."""

from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from typing import Literal, TypedDict

from ._http import HttpRequest
from ._objects import ObjectRef, Readiness

Disposal = Literal["delete", "retain"]
KeyAlgorithm = Literal["ecdsa-p256", "ed25519", "rsa2048"]
WriteOutcome = Literal["created", "updated", "create-failed", "update-failed"]


@dataclass(frozen=True)
class Condition:
    """One of the parent's conditions. A status of None is `Unknown`."""

    type: str
    status: bool | None
    reason: str
    message: str = ""


@dataclass(frozen=True)
class Event:
    """A Kubernetes event, about the parent unless it names another object."""

    reason: str
    message: str
    _: KW_ONLY
    warning: bool = False
    about: ObjectRef | None = None


@dataclass(frozen=True)
class Password:
    """Fills a Secret's key with random letters and digits, once."""

    key: str
    length: int


@dataclass(frozen=True)
class KeyPair:
    """Fills two of a Secret's keys with a PEM key pair, once."""

    private_key: str
    public_key: str
    algorithm: KeyAlgorithm = "ecdsa-p256"


@dataclass(frozen=True)
class Certificate:
    """Fills a Secret's `tls.crt`, `tls.key` and `ca.crt`. It is renewed when a third of its life is left."""

    usage: Literal["authority", "server", "client"]
    common_name: str
    _: KW_ONLY
    dns_names: list[str] = field(default_factory=list)
    issuer: str | None = None
    """The Secret of the signing authority: an earlier child in the same namespace. With none, it signs itself."""
    valid_for: timedelta = timedelta(days=365)
    algorithm: KeyAlgorithm = "ecdsa-p256"


@dataclass(frozen=True)
class Fill:
    """Fills a Secret's key with the body of a GET. No hook sees it. Unless the server gives it, nothing is written."""

    key: str
    source: HttpRequest
    pointer: str | None = None
    """Takes only the value at this JSON pointer."""


@dataclass(frozen=True)
class SecretValue:
    """One value of a Secret, in a text that the host puts together. The hook need not see it."""

    secret: str
    key: str
    encoding: Literal["plain", "url", "json-string", "base64"] = "plain"


Piece = str | SecretValue


class OrderOptions(TypedDict, total=False):
    stage: int
    """Stages go in rising order, each once all before it are ready, and are removed in reverse. The default is 0."""
    ready_when_applied: bool
    ready_when_condition: str
    """It is ready when this condition is true for its current generation."""
    readiness: Readiness
    """The hook's own verdict."""


class WriteOptions(OrderOptions, total=False):
    emit_on: dict[WriteOutcome, Event]
    """Events for the ways in which a write can end."""


class ContributionOptions(WriteOptions, total=False):
    with_status: bool
    """The manifest's `status` is applied too. That needs `patch` on the status subresource."""


class ChildOptions(WriteOptions, total=False):
    """The keyword arguments of `Desired.apply`."""

    disposal: Disposal
    """What becomes of it once it is left out, or its parent is deleted."""
    shared: bool
    """Other parents may return it too, and it goes with the last of them."""
    owned_by: ObjectRef
    """Its controller is this earlier child, not the parent."""
    also_owned_by: list[ObjectRef]
    """Plain owners, which keep it alive: the parent's own owners, earlier children, or objects that were looked up."""
    adopt: bool
    """It may be taken over if it has no controller, or if its parent offers it."""
    recreate: bool
    """It is deleted and made again if an immutable field must change."""
    recreate_keeping_dependents: bool
    """As `recreate`, but what it owns stays, for the new one to adopt. A StatefulSet's Pods do."""
    roll_with: tuple[str, int]
    """A group and a number: its children change in order, only so many at a time, and each must then be ready."""
    keep_nulls: bool
    """The nulls in a custom resource are applied as values. Without this they are dropped."""
    initial_only: list[str]
    """JSON pointers, such as `/spec/replicas`, to fields that are only initial values."""
    slot: tuple[str, int]
    """A pool and a limit: it is created only while fewer children in that pool are unfinished."""
    generate: list[Password | KeyPair | Certificate]
    """For a Secret: values that the host makes."""
    fill: list[Fill]
    """For a Secret: values that servers give."""
    compose: dict[str, list[Piece]]
    """For a Secret: keys built from text, and from values of this Secret or of earlier children in its namespace."""
    rotate_on: str
    """For a Secret: its values are generated again whenever this token changes."""


class AnyOptions(ChildOptions, ContributionOptions):
    """Those of a child, however it was returned."""
