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
    wanted.set_status(
        {
            "digest": image.digest(),
            "manifest": image.manifest(),
            "layer": list(image.layer("sha256:1")),
            "file": text(image.file("a.txt")),
            "fileInLayer": text(image.file("a.txt", layer="sha256:1")),
            "absent": image.file("absent") is None,
            "uncached": reason(seen.artifact("registry.example/app:v2", cached_only=True).digest),
        }
    )


def git(seen: Observed, wanted: Desired) -> None:
    repository = seen.repository("https://git.example/app.git", secret="login", refresh_every=timedelta(seconds=30))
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
