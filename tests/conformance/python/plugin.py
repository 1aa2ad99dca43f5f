"""Uses every feature of the contract, as `tests/guests/conformance` does in Rust."""

import logging

import outside
from rehook import ApiKind, Descriptor, Desired, ObjectRef, Observed, PermanentError, RetryableError

import reading
import shelf
import writing

log = logging.getLogger(__name__)

SECRET = ApiKind("v1", "Secret", "secrets")

validate, mutate, convert = shelf.validate, shelf.mutate, shelf.convert


def describe(plugin: Descriptor) -> None:
    config = plugin.config()
    if "refuse" in config:
        raise PermanentError("InvalidConfig", "refuse: the config asks for that")
    plugin.identify("conformance", "1.2.3")
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    settings = {"colour": {"type": "string"}, "confined": {"type": "boolean"}, "shelf": anything}
    plugin.set_config_schema({"type": "object", "properties": settings})
    match config.get("shelf"):
        case {"group": str(group), "release": str(release)}:
            shelf.describe(shelf.Settings(group, release), plugin)
            return
    plugin.add_manifest({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "conformance"}})
    plugin.serves(ApiKind("conformance.rehook.dev/v1", "Trial", "trials"), finalize=True)
    plugin.serves(ApiKind("apps/v1", "StatefulSet", "statefulsets"), attach=True, selector="!ignored")
    plugin.manages(writing.CONFIG_MAP)
    plugin.manages(SECRET, namespaces=["default", "other"])
    plugin.manages(ApiKind("batch/v1", "Job", "jobs"), optional=True)
    plugin.contributes_to(ApiKind("v1", "ServiceAccount", "serviceaccounts"))
    plugin.reads(SECRET, names=["open"], reveal_data=True)
    plugin.request_rule(["apps"], ["deployments"], ["get", "list", "watch"])
    plugin.request_secrets("read" if "colour" in config else "use-only")
    if "confined" not in config:
        plugin.request_cross_namespace()
    plugin.request_registry("registry.example")
    plugin.request_git_host("git.example")
    plugin.request_git_push()
    plugin.request_any_login()
    outside.describe(plugin, "any" if "colour" in config else "plugin")


def reconcile(seen: Observed, wanted: Desired) -> None:
    """The parent's name chooses what it does."""
    parent = seen.parent()
    if parent.ref.kind == "Shelf" and (settings := seen.config(shelf.Config).shelf):
        shelf.reconcile(settings, seen, wanted)
        return
    match name := parent.name:
        case "observed" | "lookups" | "artifacts" | "git" | "functions" | "everywhere" | "refusals":
            getattr(reading, name)(seen, wanted)
        case "children" | "secrets" | "reports" | "push":
            getattr(writing, name)(seen, wanted)
        case "http" | "actions":
            getattr(outside, name)(seen, wanted)
        case "refused":
            seen.get_object(ObjectRef("v1", "Pod", "a"))
        case "waiting":
            wanted.apply(writing.config_map("first"))
            wanted.wait("NotYet", "the first cause counts")
            wanted.wait("Later", "this one does not")
        case "empty":
            wanted.allow_empty()
        case "retryable":
            wanted.apply(writing.config_map("dropped"))
            wanted.set_status({"kept": True})
            raise RetryableError("TryAgain", "it may pass")
        case "permanent":
            raise PermanentError("GiveUp", "it will not pass")
        case "logs":
            log.debug("a debug line")
            log.info("an info line")
            log.warning("a warning")
            log.error("an error")
            print("a printed line")
        case "snapshot":
            reading.snapshot(wanted)
        case "late-import":
            import unittest

            wanted.set_status({"found": unittest.__name__})
        case _:
            explode()


def finalize(seen: Observed, wanted: Desired) -> None:
    if not seen.children():
        wanted.apply(writing.config_map("farewell"), keep_nulls=True)
        wanted.prune_while_waiting()
        wanted.wait("SayingFarewell", "it is not said yet")


def explode() -> None:
    raise RuntimeError("this parent has no case")
