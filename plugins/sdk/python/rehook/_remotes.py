"""What lies outside the cluster. Every read may raise a `ReadError`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime

from ._json import JsonObject


@dataclass(frozen=True)
class FunctionOutput:
    """What a KRM function gave back."""

    resource_list: str
    log: str = ""


@dataclass(frozen=True)
class Authorship:
    """Who made a commit, when and why."""

    name: str
    email: str
    time: datetime
    message: str


@dataclass(frozen=True)
class Commit:
    """A commit that exists."""

    id: str
    parents: list[str]
    authorship: Authorship


@dataclass(frozen=True)
class TreeEntry:
    """A regular file, or something in its place such as a link. The path is from the repository's root."""

    path: str
    id: str
    size: int
    mode: str


class Artifact(ABC):
    """An image or other OCI artifact, from `Observed.artifact`."""

    @abstractmethod
    def digest(self) -> str:
        """The digest that the reference points at."""

    @abstractmethod
    def manifest(self) -> JsonObject:
        """The image manifest. For an index, the one for linux/amd64, or else the first."""

    @abstractmethod
    def layer(self, digest: str) -> bytes:
        """A layer, as stored."""

    @abstractmethod
    def file(self, path: str, *, layer: str | None = None) -> bytes | None:
        """A file from the tar layer with this digest, or else from all layers flattened."""


class Repository(ABC):
    """A git repository, from `Observed.repository`."""

    def __init__(self, url: str, secret: str | None) -> None:
        self.url = url
        self.secret = secret

    @abstractmethod
    def resolve(self, reference: str) -> str:
        """The commit of a branch or, failing that, a tag. A full commit id is its own answer."""

    @abstractmethod
    def refs(self) -> dict[str, str]:
        """The commit of every branch and tag by its full name, and of `HEAD`."""

    @abstractmethod
    def history(self, commit: str, *, limit: int, path: str | None = None) -> list[Commit]:
        """Commits from this one back along first parents. With a path, only those that changed it."""

    @abstractmethod
    def tree(self, commit: str, path: str = "") -> list[TreeEntry]:
        """Everything at or below a path of a commit."""

    @abstractmethod
    def files(self, commit: str, path: str = "") -> dict[TreeEntry, bytes]:
        """The same, with each entry's content, up to 7 MiB in all. A link's content is its target."""
