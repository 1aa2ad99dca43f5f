"""A kind whose API changes. With `shelf` in its config, the conformance plugin serves this and nothing else."""

from dataclasses import dataclass
from typing import Annotated

from rehook import ApiKind, Conversion, Crd, Descriptor, Desired, Field, JsonObject, Observed, RetryableError, Review

from writing import CONFIG_MAP

Count = Annotated[int, Field(minimum=0)]


@dataclass
class Settings:
    group: str
    release: str
    """`old` has only v1alpha1. `new` renames a field in v1, and `lossy` forgets to carry it over."""


@dataclass
class Config:
    shelf: Settings | None = None


@dataclass
class OldSpec:
    size: Count
    legacy: str | None = None


@dataclass
class Spec:
    replicas: Count
    colour: str | None = None


@dataclass
class OldStatus:
    seen: Count


@dataclass
class Status:
    counted: Count


def describe(settings: Settings, plugin: Descriptor) -> None:
    plugin.manages(CONFIG_MAP)
    old = Crd(ApiKind(f"{settings.group}/v1alpha1", "Shelf", "shelves"), OldSpec, OldStatus)
    if settings.release == "old":
        plugin.serves(old)
        return
    hub = ApiKind(f"{settings.group}/v1", "Shelf", "shelves")
    plugin.serves(Crd(hub, Spec, Status, converted_versions=[old]))
    plugin.validates(hub, on=["create", "update", "delete"])
    plugin.mutates(hub)
    plugin.mutates(CONFIG_MAP, on=["create"], selector="stamp", namespace_selector="!quiet", fail_closed=True)


def reconcile(settings: Settings, seen: Observed, wanted: Desired) -> None:
    if settings.release == "old":
        count = seen.parent(OldSpec).spec.size
        wanted.set_status(OldStatus(count))
    else:
        count = seen.parent(Spec).spec.replicas
        wanted.set_status(Status(count))
    metadata, data = {"name": seen.parent().name}, {"count": str(count)}
    wanted.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def validate(seen: Observed, review: Review) -> None:
    spec = review.object(Spec).spec
    if review.operation() == "delete":
        if spec.colour == "gold":
            review.refuse("", "a golden shelf stays")
        return
    if spec.replicas > 10:
        review.refuse("spec.replicas", "must be at most 10")
    if (old := review.old_object(Spec)) and old.spec.replicas > spec.replicas:
        review.warn(f"{review.user().username} shrinks it from {old.spec.replicas}")
    match spec.colour:
        case "crash":
            raise RuntimeError("no shelf has this colour")
        case "unsure":
            raise RetryableError("Unsure", "ask again")
        case "custom" if seen.get_object(CONFIG_MAP.ref("palette")) is None:
            review.refuse("spec.colour", "needs the ConfigMap palette")


def mutate(seen: Observed, review: Review, target: JsonObject) -> None:
    if target["kind"] == "ConfigMap":
        target["data"] = (target.get("data") or {}) | {"stamped": "yes"}
    elif isinstance(spec := target.get("spec"), dict) and spec.get("colour") == "grey":
        spec["colour"] = "gray"


def convert(conversion: Conversion) -> None:
    settings = conversion.config(Config).shelf

    def spec_to_hub(old: OldSpec) -> Spec:
        return Spec(1 if settings and settings.release == "lossy" else old.size)

    def spec_from_hub(hub: Spec) -> OldSpec:
        return OldSpec(hub.replicas)

    def status_to_hub(old: OldStatus) -> Status:
        return Status(old.seen)

    def status_from_hub(hub: Status) -> OldStatus:
        return OldStatus(hub.counted)

    conversion.keep("spec.legacy")
    conversion.spec("v1alpha1", spec_to_hub, spec_from_hub)
    conversion.status("v1alpha1", status_to_hub, status_from_hub)
