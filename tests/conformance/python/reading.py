"""Each function reads, and puts what it got in the status."""

import random
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta

import yaml
from rehook import Desired, JsonObject, ObjectRef, Observed, ObservedChild, ReadError, TreeEntry, short_hash

from writing import CONFIG_MAP


def reason(read: Callable[[], object]) -> str | None:
    try:
        read()
    except ReadError as error:
        return error.reason
    return None


def text(content: bytes | None) -> str | None:
    return None if content is None else content.decode()


def observed(seen: Observed, wanted: Desired) -> None:
    def summary(child: ObservedChild) -> JsonObject:
        ref, readiness = child.ref, child.readiness
        return {
            "reference": f"{ref.api_version} {ref.kind} {ref.namespace or ''}/{ref.name}",
            "readiness": "ready" if readiness else f"{readiness.state}: {readiness.why}",
            "createdAtGeneration": child.created_at_generation,
            "data": child.object.get("data"),
        }

    parent, present = seen.parent(), seen.child(CONFIG_MAP.ref("present"))
    wanted.set_status(
        {
            "spec": parent.spec,
            "specHash": short_hash(parent.spec),
            "config": seen.config(),
            "serverVersion": seen.server_version(),
            "firstSeen": parent.status.get("firstSeen", int(seen.now().timestamp())),
            "children": [summary(child) for child in seen.children()],
            "present": present and summary(present),
            "absent": seen.child(CONFIG_MAP.ref("absent")) is None,
        }
    )
    for child in seen.children():
        wanted.keep(child.ref)


def lookups(seen: Observed, wanted: Desired) -> None:
    def data(kind: str, name: str, namespace: str | None = None) -> object:
        found = seen.get_object(ObjectRef("v1", kind, name, namespace))
        return found and found.get("data")

    def names(namespace: str | None, selector: str) -> list[str]:
        found = seen.list_objects("v1", "ConfigMap", namespace=namespace, selector=selector)
        return [it["metadata"]["name"] for it in found]

    namespaces = seen.find_kind("v1", "Namespace")
    wanted.set_status(
        {
            "here": data("ConfigMap", "a"),
            "elsewhere": data("ConfigMap", "c", "other"),
            "absent": seen.get_object(CONFIG_MAP.ref("absent")) is None,
            "revealed": data("Secret", "open"),
            "hidden": data("Secret", "closed"),
            "all": names(None, ""),
            "selected": names("*", "tier=web"),
            "badSelector": reason(lambda: names(None, "a b c")),
            "notGranted": reason(lambda: data("Pod", "a")),
            "namespaces": namespaces and [namespaces.plural, namespaces.namespaced],
            "unserved": seen.find_kind("v1", "Unserved") is None,
        }
    )


def artifacts(seen: Observed, wanted: Desired) -> None:
    logins = ["first", "other/second"]
    image = seen.artifact("registry.example/app:v1", pull_secrets=logins, refresh_every=timedelta(minutes=1))
    layers = [layer["digest"] for layer in image.manifest()["layers"]]
    wanted.set_status(
        {
            "digest": image.digest(),
            "manifest": image.manifest(),
            "layer": list(image.layer(layers[0])),
            "file": text(image.file("a.txt")),
            "fileInLayer": text(image.file("a.txt", layer=layers[1])),
            "absent": image.file("absent") is None,
            "uncached": reason(seen.artifact("registry.example/app:v2", cached_only=True).digest),
        }
    )


def git(seen: Observed, wanted: Desired) -> None:
    repository = seen.repository(seen.parent().spec["url"], secret="login", refresh_every=timedelta(seconds=30))
    commit = repository.resolve("main")

    def history(path: str | None) -> list[object]:
        commits = ((it, it.authorship) for it in repository.history(commit, limit=5, path=path))
        return [[it.id, it.parents, by.name, by.email, int(by.time.timestamp()), by.message] for it, by in commits]

    def entry(it: TreeEntry) -> list[object]:
        return [it.path, it.id, it.size, it.mode]

    wanted.set_status(
        {
            "commit": commit,
            "refs": repository.refs(),
            "history": history(None),
            "historyOfPath": history("docs"),
            "tree": [entry(it) for it in repository.tree(commit)],
            "files": [[entry(it), text(content)] for it, content in repository.files(commit, "docs").items()],
            "missing": reason(lambda: repository.resolve("missing")),
        }
    )


def functions(seen: Observed, wanted: Desired) -> None:
    output = seen.run_function("functions.example/known:v1", yaml.safe_dump({"kind": "ResourceList"}).strip())
    unknown = reason(lambda: seen.run_function("functions.example/unknown:v1", ""))
    wanted.set_status({"resourceList": output.resource_list, "log": output.log, "unknown": unknown})


def everywhere(seen: Observed, wanted: Desired) -> None:
    found = seen.list_objects("v1", "ConfigMap", namespace="*", selector="tier=web")
    wanted.set_status({"names": [it["metadata"]["name"] for it in found]})


def refusals(seen: Observed, wanted: Desired) -> None:
    image = "registry.example/app:v1"
    reads: dict[str, Callable[[], object]] = {
        "badApiVersion": lambda: seen.get_object(ObjectRef("a/b/c", "ConfigMap", "a")),
        "badApiVersionOfKind": lambda: seen.find_kind("a/b/c", "ConfigMap"),
        "badName": lambda: seen.get_object(CONFIG_MAP.ref("a/b")),
        "badNamespace": lambda: seen.get_object(ObjectRef("v1", "ConfigMap", "a", "A B")),
        "badNamespaceOfList": lambda: seen.list_objects("v1", "ConfigMap", namespace="A B"),
        "hostsNamespace": lambda: seen.list_objects("v1", "ConfigMap", namespace="rehook-system"),
        "badImage": seen.artifact("A B").digest,
        "otherRegistry": seen.artifact("127.0.0.1:1/app:v1").digest,
        "badPullSecret": seen.artifact(image, pull_secrets=["default/A B"]).digest,
        "otherPullSecret": seen.artifact(image, pull_secrets=["third/login"]).digest,
        "badUrl": seen.repository("app.git").refs,
        "otherGitHost": seen.repository("https://127.0.0.1:1/app.git").refs,
        "badCommit": lambda: seen.repository(seen.parent().spec["url"]).tree("main"),
        "badFunction": lambda: seen.run_function("A B", ""),
    }
    wanted.set_status({name: reason(read) for name, read in reads.items()})


def snapshot(wanted: Desired) -> None:
    """Only this twin has it: what the build's snapshot could freeze or lack."""
    wanted.set_status(
        {
            "random": random.random(),
            "uuid": str(uuid.uuid4()),
            "time": int(time.time()),
            "year": datetime.strptime("2031 +0000", "%Y %z").year,
        }
    )
