"""Kubernetes objects, their kinds and their names."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from ._errors import PermanentError
from ._json import JsonObject, load_or

Spec = TypeVar("Spec")


@dataclass(frozen=True)
class ObjectRef:
    """Names an object. The namespace defaults to the parent's, and is ignored for a cluster-scoped kind."""

    api_version: str
    kind: str
    name: str
    namespace: str | None = None

    @staticmethod
    def of(manifest: JsonObject) -> "ObjectRef":
        """The identity of a manifest or a live object."""
        metadata = manifest["metadata"]
        return ObjectRef(manifest["apiVersion"], manifest["kind"], metadata["name"], metadata.get("namespace"))


@dataclass(frozen=True)
class ApiKind:
    """A kind, with the plural that RBAC knows it by: `ApiKind("apps/v1", "Deployment", "deployments")`."""

    api_version: str
    kind: str
    plural: str

    def ref(self, name: str, namespace: str | None = None) -> ObjectRef:
        """Names an object of this kind."""
        return ObjectRef(self.api_version, self.kind, name, namespace)


@dataclass(frozen=True)
class ServedKind:
    """How the server knows a kind."""

    plural: str
    namespaced: bool


@dataclass(frozen=True)
class Readiness:
    """Whether a child has reached the state that its manifest asks for, and if not, why."""

    state: Literal["ready", "pending", "failed"]
    why: str = ""

    def __bool__(self) -> bool:
        return self.state == "ready"


@dataclass(frozen=True)
class Object(Generic[Spec]):
    """An object with a typed spec."""

    raw: JsonObject
    """All of it, as plain JSON."""
    spec: Spec

    @property
    def ref(self) -> ObjectRef:
        return live_ref(self.raw)

    @property
    def name(self) -> str:
        """Empty for an object under review that has only a `generateName`."""
        return self.ref.name

    @property
    def namespace(self) -> str | None:
        """None if the kind is cluster-scoped."""
        return self.ref.namespace

    @property
    def metadata(self) -> JsonObject:
        return self.raw.get("metadata") or {}

    @property
    def status(self) -> JsonObject:
        """Empty until it is first written."""
        return self.raw.get("status") or {}


def live_ref(raw: JsonObject) -> ObjectRef:
    """An object under review may have yet to get its name from the server."""
    return ObjectRef.of(raw | {"metadata": {"name": ""} | raw.get("metadata", {})})


def load_object(raw: JsonObject, spec: type[Spec], reason: str) -> Object[Spec]:
    error = PermanentError(reason, f"correct {raw['kind']} {raw.get('metadata', {}).get('name', '')}".rstrip())
    return Object(raw, load_or(spec, raw.get("spec") or {}, "spec", error))
