import json
from dataclasses import dataclass
from typing import Annotated, Any

import pytest
from rehook import ApiKind, Conversion, Crd, Field, JsonObject, Observed, PermanentError, Review, User
from rehook.testing import Request, Scenario


@dataclass
class Old:
    size: Annotated[int, Field(minimum=1)]
    extra: Any | None = None


@dataclass
class Hub:
    replicas: int
    extra: Any | None = None


def shelf(version: str, **fields: object) -> JsonObject:
    return {"apiVersion": f"example.com/{version}", "kind": "Shelf", "metadata": {"generateName": "a-"}, **fields}


def to_hub(old: Old) -> Hub:
    return Hub(old.size, old.extra)


def from_hub(hub: "Hub") -> Old:
    return Old(hub.replicas, hub.extra)


def convert(conversion: Conversion) -> None:
    conversion.spec("v1alpha1", to_hub, from_hub)
    conversion.status("v1alpha1", to_hub, from_hub)


@pytest.mark.parametrize(
    ("asked", "warning"),
    [
        (Request(), "create by '': None"),
        (Request("update", shelf("v1", spec={"replicas": 3}), user=User("ann")), "update by 'ann': 3"),
        (Request("delete"), "delete by '': 2"),
    ],
)
def test_validate_sees_the_request(asked: Request, warning: str) -> None:
    def validate(seen: Observed, review: Review) -> None:
        old = review.old_object(Hub)
        assert (review.object().name, seen.list_objects("v1", "Pod")) == ("", [])
        review.warn(f"{review.operation()} by {review.user().username!r}: {old and old.spec.replicas}")
        review.refuse("spec.replicas", f"not {review.object(Hub).spec.replicas}")

    answer = Scenario(shelf("v1", spec={"replicas": 2})).validate(validate, asked)
    assert (answer.warnings, answer.refusals) == ([warning], [("spec.replicas", "not 2")])


def test_mutate_leaves_other_numbers_as_they_are() -> None:
    parent = shelf("v1", spec=[2**53 + 1, 1.0, 1e-7, None])
    answer = Scenario(parent).mutate(lambda _, __, target: target.update(stamped=True))
    assert json.dumps(answer.object) == json.dumps(parent | {"stamped": True})
    assert "stamped" not in parent


@pytest.mark.parametrize(
    ("old", "hub"),
    [
        ({}, {}),
        ({"spec": {"size": 0, "extra": 2**53 + 1}}, {"spec": {"replicas": 0, "extra": 2**53 + 1}}),
        ({"status": {"observedGeneration": -1}}, {"status": {"observedGeneration": -1}}),
        ({"status": {"conditions": [], "size": 2}}, {"status": {"conditions": [], "replicas": 2}}),
    ],
)
def test_conversion_goes_both_ways(old: JsonObject, hub: JsonObject) -> None:
    assert Scenario(shelf("v1alpha1", **old)).convert(convert, "v1") == shelf("v1", **hub)
    assert Scenario(shelf("v1", **hub)).convert(convert, "v1alpha1") == shelf("v1alpha1", **old)


def test_a_conversion_that_cannot_work_says_why() -> None:
    scenario = Scenario(shelf("v1alpha1", spec={}))
    with pytest.raises(PermanentError, match=r"InvalidObject: .*spec\.size: it is required"):
        scenario.convert(convert, "v1")
    with pytest.raises(TypeError, match="return the new spec"):
        scenario.convert(lambda it: it.spec("v1alpha1", lambda old: old.clear(), from_hub), "v1")


def test_only_the_hub_is_stored() -> None:
    old = Crd(ApiKind("example.com/v1alpha1", "Shelf", "shelves"), Old)
    crd = Crd(ApiKind("example.com/v1", "Shelf", "shelves"), Hub, converted_versions=[old])
    spec = crd.manifest(is_parent=True)["spec"]
    assert spec["conversion"] == {"strategy": "Webhook"}
    assert [(it["name"], it["storage"]) for it in spec["versions"]] == [("v1", True), ("v1alpha1", False)]
