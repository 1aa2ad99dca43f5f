import io
import re
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

import pytest
from rehook import (
    ApiKind,
    Desired,
    Event,
    FunctionOutput,
    JsonObject,
    Observed,
    Password,
    PermanentError,
    ReadError,
    Readiness,
    RetryableError,
    ServedKind,
)
from rehook.testing import Image, LiveChild, Remote, Scenario

CONFIG_MAP = ApiKind("v1", "ConfigMap", "configmaps")
PARENT = {"apiVersion": "example.com/v1", "kind": "Shop", "metadata": {"name": "shop", "namespace": "here"}}


def config_map(name: str, namespace: str = "here", **labels: str) -> JsonObject:
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}


def observed(**setting: object) -> Observed:
    kept = []
    Scenario(PARENT, **setting).run(lambda seen, _: kept.append(seen))
    return kept[0]


def test_a_parent_that_does_not_fit_fails_for_good() -> None:
    @dataclass
    class Spec:
        size: int

    outcome = Scenario(PARENT).run(lambda seen, wanted: wanted.set_status(seen.parent(Spec).spec))
    assert isinstance(outcome.failure, PermanentError)
    assert str(outcome.failure) == "InvalidParent: correct Shop shop: spec.size: it is required"


def test_an_unhandled_read_is_retried_and_only_reports_outlive_it() -> None:
    def hook(seen: Observed, wanted: Desired) -> None:
        wanted.apply(config_map("a"))
        wanted.set_status({"kept": True})
        seen.get_object(CONFIG_MAP.ref("b"))

    outcome = Scenario(PARENT, failing_kinds={"ConfigMap": ReadError("NotGranted", "no")}).run(hook)
    assert isinstance(outcome.failure, RetryableError)
    assert (outcome.names(), outcome.status) == ([], {"kept": True})
    with pytest.raises(AssertionError, match="no ConfigMap/a: the hook failed with NotGranted"):
        outcome.child("ConfigMap", "a")


def test_a_manifest_is_copied_when_it_is_given() -> None:
    def hook(_: Observed, wanted: Desired) -> None:
        manifest = config_map("")
        for stage, name in enumerate("ab"):
            manifest["metadata"]["name"] = name
            wanted.apply(manifest, stage=stage)

    outcome = Scenario(PARENT).run(hook)
    assert outcome.names() == ["ConfigMap/a", "ConfigMap/b"]
    assert outcome.child("ConfigMap", "b").options == {"stage": 1}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda it: it.set_label("replicas", 3), "set_label(): value must be str, not int"),
        (lambda it: it.apply({}, stages=1), "apply() has no argument 'stages'"),
        (lambda it: it.apply({}, stage=-1), "stage must be from 0 to"),
        (lambda it: it.apply({}, disposal="keep"), "disposal must be 'delete' or 'retain', not 'keep'"),
        (lambda it: it.apply({}, initial_only="/spec"), "initial_only must be list, not str"),
        (lambda it: it.apply({}, slot=("a",)), "slot must be tuple[str, int]"),
        (lambda it: it.apply({}, generate=[Password("a", "8")]), "generate[0].length must be int, not str"),
        (lambda it: it.apply({}, ready_when_applied=True, ready_when_condition="A"), "give only one of"),
        (lambda it: it.apply([{}]), "a manifest must be a dict or a dataclass, not list"),
        (lambda it: it.keep(CONFIG_MAP.ref("a"), adopt=True), "keep() has no argument 'adopt'"),
        (lambda it: it.emit(Event("A", "a", about="b")), "event.about must be ObjectRef or None, not str"),
        (lambda it: it.run_again_after(30), "delay must be timedelta, not int"),
        (lambda it: [config_map("a")], "returned a list"),
    ],
)
def test_a_mistake_is_raised_where_it_is_made(mistake: Callable[[Desired], None], message: str) -> None:
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        Scenario(PARENT).run(lambda _, wanted: mistake(wanted))


def test_children_and_objects_are_found_in_the_parents_namespace() -> None:
    child = LiveChild(config_map("b"), Readiness("pending", "soon"), 3)
    seen = observed(children=[child], objects=[config_map("c", "there")], namespaced_kinds=[CONFIG_MAP])
    found = seen.child(CONFIG_MAP.ref("b"))
    assert (found.object, bool(found.readiness), found.created_at_generation) == (child.object, False, 3)
    assert seen.get_object(CONFIG_MAP.ref("b")) == child.object
    assert seen.get_object(CONFIG_MAP.ref("c")) is None
    assert seen.get_object(CONFIG_MAP.ref("c", "there")) == config_map("c", "there")
    assert [len(seen.list_objects("v1", "ConfigMap", namespace=it)) for it in (None, "*", "nowhere")] == [1, 2, 0]
    assert [seen.find_kind("v1", kind) for kind in ("ConfigMap", "Pod")] == [ServedKind("configmaps", True), None]


@pytest.mark.parametrize(
    ("selector", "names"),
    [("", "abc"), ("t=web", "a"), ("t != web", "bc"), ("t", "ab"), ("!t", "c"), ("t in (web, db),t notin (db)", "a")],
)
def test_selectors(selector: str, names: str) -> None:
    seen = observed(objects=[config_map("c"), config_map("b", t="db"), config_map("a", t="web")])
    assert "".join(it["metadata"]["name"] for it in seen.list_objects("v1", "ConfigMap", selector=selector)) == names
    with pytest.raises(ReadError, match="InvalidRequest"):
        seen.list_objects("v1", "ConfigMap", selector=f"{selector},a b c")


def test_an_image_has_layers() -> None:
    image = Image({"a": b"1", "b": b"2"}, {"a": b"3"})
    seen = observed(artifacts={"registry.example/app:1": image})
    artifact = seen.artifact(f"registry.example/app@{seen.artifact('registry.example/app:1').digest()}")
    first = artifact.manifest()["layers"][0]["digest"]
    assert [artifact.file(path) for path in "abc"] == [b"3", b"2", None]
    assert artifact.file("a", layer=first) == b"1"
    with tarfile.open(fileobj=io.BytesIO(artifact.layer(first))) as archive:
        assert archive.getnames() == ["a", "b"]
    with pytest.raises(ReadError, match="NotFound"):
        seen.artifact("registry.example/app:2").digest()


def test_a_remote_has_history() -> None:
    remote = Remote()
    first = remote.commit({"docs/a": b"1"})
    second = remote.commit({"docs/a": b"1", "docs2": b""})
    repository = observed(repositories={"url": remote}).repository("url")
    assert repository.refs() == {"HEAD": second, "refs/heads/main": second}
    assert [it.id for it in repository.history(repository.resolve("main"), limit=5)] == [second, first]
    assert [it.id for it in repository.history(second, limit=5, path="docs")] == [first]
    assert [(entry.path, content) for entry, content in repository.files(second, "docs").items()] == [("docs/a", b"1")]
    assert repository.tree(second)[1].id == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
    with pytest.raises(ReadError, match="NotFound"):
        repository.resolve("missing")


def test_functions_run_and_options_are_recorded() -> None:
    def hook(seen: Observed, wanted: Desired) -> None:
        seen.repository("url", secret="key", refresh_every=timedelta(seconds=5))
        wanted.set_status(seen.run_function("upper", "a"))
        seen.run_function("other", "")

    outcome = Scenario(PARENT, functions={"upper": lambda text: FunctionOutput(text.upper())}).run(hook)
    assert outcome.opened == {"url": {"secret": "key", "refresh_every": timedelta(seconds=5)}}
    assert (outcome.status, outcome.failure.reason) == ({"resourceList": "A", "log": ""}, "UnknownImage")
