from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import pytest
from rehook import ApiKind, Column, Crd, Descriptor, Field, JsonObject, PermanentError, Scale
from rehook.testing import describe

KIND = ApiKind("example.com/v1", "Shop", "shops")
FREE = {"x-kubernetes-preserve-unknown-fields": True}


@dataclass
class Shelf:
    shelves: list[Shelf] | None = None


@dataclass
class Spec:
    """A shop."""

    owner_name: Annotated[str, Field("Who runs it.", min_length=1, schema={"x-kubernetes-validations": []})]
    size: Literal["small", "large"] = "small"
    port: int | str | None = None
    shelf: Shelf = field(default_factory=Shelf)
    prices: dict[str, float] | None = None
    extra: dict[str, Any] | None = None


@dataclass
class Status:
    address: str
    open: bool = False


def installed(crd: Crd) -> JsonObject:
    return describe(lambda plugin: plugin.serves(crd)).manifests[0]


def schema(manifest: JsonObject) -> JsonObject:
    return manifest["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def test_a_dataclass_gives_a_structural_schema() -> None:
    whole = schema(installed(Crd(KIND, Spec)))
    assert (whole["description"], whole["required"]) == ("A shop.", ["spec"])
    assert whole["properties"]["spec"]["required"] == ["ownerName"]
    assert whole["properties"]["spec"]["properties"] == {
        "ownerName": {"type": "string", "description": "Who runs it.", "minLength": 1, "x-kubernetes-validations": []},
        "size": {"type": "string", "enum": ["small", "large"], "default": "small"},
        "port": {"x-kubernetes-int-or-string": True},
        "shelf": {
            "type": "object",
            "properties": {"shelves": {"type": "array", "items": {"type": "object"} | FREE}},
            "default": {},
        },
        "prices": {"type": "object", "additionalProperties": {"type": "number", "format": "double"}},
        "extra": {"type": "object"} | FREE,
    }


def test_a_status_requires_nothing_and_has_room_for_the_host() -> None:
    status = schema(installed(Crd(KIND, Spec, Status)))["properties"]["status"]
    assert "required" not in status
    assert status["default"] == {"observedGeneration": -1}
    assert list(status["properties"]) == ["address", "open", "observedGeneration", "conditions"]
    assert status["properties"]["open"] == {"type": "boolean"}


def test_options_reach_the_manifest() -> None:
    crd = Crd(
        KIND,
        {"type": "object"},
        namespaced=False,
        other_versions=["v1beta1"],
        short_names=["sh"],
        categories=["all"],
        labels={"a": "b"},
        columns=[Column("Size", ".spec.size")],
        scale=Scale(),
        preserve_unknown_fields=True,
    )
    manifest = installed(crd)
    spec, version = manifest["spec"], manifest["spec"]["versions"][0]
    assert manifest["metadata"] == {"name": "shops.example.com", "labels": {"a": "b"}}
    assert (spec["scope"], spec["names"]["shortNames"], spec["names"]["categories"]) == ("Cluster", ["sh"], ["all"])
    assert [(it["name"], it["storage"]) for it in spec["versions"]] == [("v1", True), ("v1beta1", False)]
    assert [it["name"] for it in version["additionalPrinterColumns"]] == ["Synced", "Ready", "Size", "Age"]
    assert version["subresources"]["scale"]["specReplicasPath"] == ".spec.replicas"
    assert schema(manifest)["properties"]["spec"] == {"type": "object"} | FREE


def test_a_kind_that_is_not_served_has_no_conditions() -> None:
    manifest = describe(lambda plugin: plugin.add_manifest(Crd(KIND, Spec))).manifests[0]
    assert list(schema(manifest)["properties"]) == ["spec"]


def test_a_type_with_no_schema_is_named() -> None:
    @dataclass
    class Odd:
        tags: set[str]

    with pytest.raises(TypeError, match=r"Odd\.tags has the type set"):
        installed(Crd(KIND, Odd))


def test_a_typed_config_declares_its_schema_and_refuses_what_does_not_fit() -> None:
    def hook(plugin: Descriptor) -> None:
        plugin.request_registry(plugin.config(Status).address)

    plugin = describe(hook, {"address": "registry.example"})
    assert (plugin.registries, plugin.config_schema["required"]) == (["registry.example"], ["address"])
    with pytest.raises(PermanentError, match="InvalidConfig: correct the Plugin's config: open: expected a boolean"):
        describe(hook, {"address": "a", "open": "yes"})
