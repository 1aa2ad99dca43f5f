"""Each function returns one family of results."""

from datetime import UTC, datetime, timedelta

from rehook import ApiKind, Authorship, Certificate, Desired, Event, JsonObject, KeyPair, Observed, Password, Readiness

CONFIG_MAP = ApiKind("v1", "ConfigMap", "configmaps")


def config_map(name: str) -> JsonObject:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"name": name}}


def secret(name: str) -> JsonObject:
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}


def children(_: Observed, wanted: Desired) -> None:
    ref = CONFIG_MAP.ref
    wanted.apply(config_map("late"), stage=2, ready_when_condition="Available", disposal="delete")
    wanted.apply(config_map("plain"))
    wanted.apply(config_map("retained"), ready_when_applied=True, disposal="retain", adopt=True)
    wanted.apply(config_map("shared"), shared=True, readiness=Readiness("ready"))
    wanted.apply(config_map("owned"), owned_by=ref("plain"), also_owned_by=[ref("retained"), ref("shared")])
    wanted.apply(config_map("pending"), readiness=Readiness("pending", "soon"), recreate=True)
    wanted.apply(config_map("failed"), readiness=Readiness("failed", "never"), slot=("builds", 3))
    wanted.apply(
        config_map("loud"),
        initial_only=["/data/name"],
        emit_on={
            "created": Event("Created", "made"),
            "updated": Event("Updated", "changed"),
            "create-failed": Event("CreateFailed", "not made", warning=True),
            "update-failed": Event("UpdateFailed", "not changed", warning=True),
        },
    )
    wanted.keep(ref("kept", "other"), stage=1)
    metadata = {"name": "default", "labels": {"a": "b"}}
    wanted.contribute({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}, stage=1)
    wanted.offer(ref("offered"))
    wanted.dispose(ref("spared"), "retain")
    wanted.dispose(ref("doomed"), "delete")


def secrets(_: Observed, wanted: Desired) -> None:
    hour, names = timedelta(hours=1), ["a.example", "*.b.example"]
    server = Certificate("server", "server", dns_names=names, issuer="authority", valid_for=hour, algorithm="rsa2048")
    wanted.apply(
        secret("login"), generate=[Password("password", 24), KeyPair("id", "id.pub", "ed25519")], rotate_on="1"
    )
    wanted.apply(secret("authority"), generate=[Certificate("authority", "root")])
    wanted.apply(secret("server"), generate=[server])
    wanted.apply(secret("client"), generate=[Certificate("client", "client", issuer="authority", valid_for=hour)])


def reports(seen: Observed, wanted: Desired) -> None:
    wanted.set_status({"text": "<é> & \U0001f600\n", "numbers": [0, -1, 1.5, 2**32], "nested": {"yes": True}})
    wanted.set_condition("Healthy", False, "Replaced")
    wanted.set_condition("Healthy", True, "Fine")
    wanted.set_condition("Degraded", False, "Whole", "nothing is missing")
    wanted.set_condition("Reachable", None, "NotProbed")
    wanted.set_label("example.com/kind", seen.parent().ref.kind)
    wanted.set_annotation("example.com/note", "a note")
    wanted.emit(Event("Noted", "about the parent"))
    wanted.emit(Event("Odd", "about another", warning=True, about=CONFIG_MAP.ref("odd")))
    wanted.run_again_after(timedelta(seconds=30))
    wanted.run_again_after(timedelta(seconds=90))


def push(seen: Observed, wanted: Desired) -> None:
    def by(message: str) -> Authorship:
        return Authorship("A", "a@example.com", datetime.fromtimestamp(1_700_000_000, UTC), message)

    push = wanted.push(seen.repository(seen.parent().spec["url"], secret="login"))
    root = push.add_commit(by("first"), {"a.txt": b"text", "a.bin": bytes([0, 255])}, parent=None)
    second = push.add_commit(by("second"), {"a.txt": None}, parent=root)
    push.set_ref("refs/heads/new", expected=None, target=second)
    push.set_ref("refs/tags/old", expected="fc0a33fe1dba39227fe1ac7a3675643be26957f5", target=None)
