"""CustomResourceDefinitions, derived from dataclasses."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from ._json import JsonObject
from ._objects import ApiKind
from ._schema import PRESERVE_UNKNOWN, Shape, preserve_unknown_throughout, schema_of

_GENERATION = {"type": "integer", "format": "int64", "description": "The generation that this was judged from."}
_CONDITIONS = {
    "type": "array",
    "description": "Synced says whether all children are applied, and Ready whether they work.",
    "x-kubernetes-list-type": "map",
    "x-kubernetes-list-map-keys": ["type"],
    "items": {
        "type": "object",
        "required": ["type", "status"],
        "properties": {
            "type": {"type": "string", "description": "What the condition is about."},
            "status": {"type": "string", "enum": ["True", "False", "Unknown"], "description": "Whether it holds."},
            "reason": {"type": "string", "description": "The cause, as one word for programs."},
            "message": {"type": "string", "description": "The cause and the remedy, for people."},
            "lastTransitionTime": {"type": "string", "format": "date-time", "description": "When status changed."},
            "observedGeneration": _GENERATION,
        },
    },
}


@dataclass(frozen=True)
class Column:
    """A column for `kubectl get`."""

    name: str
    json_path: str
    type: Literal["string", "integer", "number", "boolean", "date"] = "string"

    @staticmethod
    def of_condition(name: str) -> "Column":
        """Shows the status of a condition."""
        return Column(name, f'.status.conditions[?(@.type=="{name}")].status')


@dataclass(frozen=True)
class Scale:
    """Lets `kubectl scale` and autoscalers work on a kind."""

    spec_replicas: str = ".spec.replicas"
    status_replicas: str = ".status.replicas"
    selector: str | None = None


@dataclass(frozen=True)
class Crd:
    """A CRD for `Descriptor.serves` or `Descriptor.add_manifest`. Each shape is a dataclass or an OpenAPI schema."""

    kind: ApiKind
    spec: Shape
    status: Shape | None = None
    _: KW_ONLY
    namespaced: bool = True
    other_versions: Sequence[str] = ()
    """They have the same schema. Objects are stored in the kind's own version."""
    converted_versions: Sequence["Crd"] = ()
    """They have schemas of their own, and go through the `convert` hook. The kind's own version is the hub.

    Of each, only the version, the types, the columns and the scale count.
    """
    short_names: Sequence[str] = ()
    categories: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    columns: Sequence[Column] = ()
    scale: Scale | None = None
    preserve_unknown_fields: bool = False
    """The server keeps fields that the spec does not know, at any depth."""

    def manifest(self, *, is_parent: bool) -> JsonObject:
        """A parent's has the status that the host writes, and the columns for it."""
        group = self.kind.api_version.rpartition("/")[0]
        names: JsonObject = {"kind": self.kind.kind, "plural": self.kind.plural, "singular": self.kind.kind.lower()}
        names |= {
            key: value for key, value in [("shortNames", self.short_names), ("categories", self.categories)] if value
        }
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{self.kind.plural}.{group}"} | ({"labels": self.labels} if self.labels else {}),
            "spec": {
                "group": group,
                "scope": "Namespaced" if self.namespaced else "Cluster",
                "names": names,
                "versions": self._versions(is_parent, is_hub=True),
                **({"conversion": {"strategy": "Webhook"}} if self.converted_versions else {}),
            },
        }

    def _versions(self, is_parent: bool, *, is_hub: bool) -> list[JsonObject]:
        own, version = self.kind.api_version.rpartition("/")[2], self._version(is_parent)
        alike = [version | {"name": it, "storage": is_hub and it == own} for it in (own, *self.other_versions)]
        return alike + [it for other in self.converted_versions for it in other._versions(is_parent, is_hub=False)]

    def _version(self, is_parent: bool) -> JsonObject:
        schema = self._object_schema()
        first = map(Column.of_condition, ["Synced", "Ready"] if is_parent else [])
        columns = [*first, *self.columns, Column("Age", ".metadata.creationTimestamp", "date")]
        version: JsonObject = {
            "served": True,
            "schema": {"openAPIV3Schema": schema},
            "additionalPrinterColumns": [
                {"name": it.name, "type": it.type, "jsonPath": it.json_path} for it in columns
            ],
        }
        if is_parent or self.status is not None:
            schema["properties"]["status"] = self._status_schema(is_parent)
            version["subresources"] = {"status": {}}
        if self.scale:
            paths = {"specReplicasPath": self.scale.spec_replicas, "statusReplicasPath": self.scale.status_replicas}
            selector = {"labelSelectorPath": self.scale.selector} if self.scale.selector else {}
            version.setdefault("subresources", {})["scale"] = paths | selector
        return version

    def _object_schema(self) -> JsonObject:
        spec = schema_of(self.spec)
        schema: JsonObject = {"type": "object", "properties": {"spec": spec}}
        if "description" in spec:
            schema["description"] = spec["description"]
        if spec.get("required"):
            schema["required"] = ["spec"]
        if self.preserve_unknown_fields:
            preserve_unknown_throughout(spec)
        return schema

    def _status_schema(self, is_parent: bool) -> JsonObject:
        status: JsonObject = schema_of(self.status or {}) | {"type": "object"}
        # The host writes conditions even if the hook has set no field, and only the hook may fill fields in.
        status.pop("required", None)
        for own in status.get("properties", {}).values():
            own.pop("default", None)
        if is_parent:
            if status.pop("additionalProperties", None) is not None:
                status[PRESERVE_UNKNOWN] = True
            status.setdefault("properties", {}).update(observedGeneration=_GENERATION, conditions=_CONDITIONS)
            # Helm and Flux take an object with no status for a ready one.
            status["default"] = {"observedGeneration": -1}
        return status
