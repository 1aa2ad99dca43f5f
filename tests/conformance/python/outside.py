"""HTTP reads, actions, and the child options that came with them."""

from datetime import timedelta

from rehook import (
    ApiKind,
    Descriptor,
    Desired,
    Fill,
    HeaderLogin,
    Login,
    Observed,
    Password,
    Piece,
    PodReach,
    Readiness,
    SecretValue,
)

from reading import reason
from writing import config_map, secret


def describe(plugin: Descriptor, eviction: PodReach) -> None:
    plugin.contributes_to(ApiKind("apps/v1", "Deployment", "deployments"))
    plugin.request_rule(["apps"], ["deployments/status"], ["patch"])
    plugin.request_http_host("http.example")
    plugin.request_http_actions("http.example")
    plugin.request_exec("children")
    plugin.request_eviction(eviction)
    plugin.request_sending_secrets()


def http(seen: Observed, wanted: Desired) -> None:
    url, accept, interval = seen.parent().spec["url"], {"accept": "application/json"}, timedelta(seconds=30)
    found = seen.http(f"{url}/item", headers=accept, secret="login", login="bearer", refresh_every=interval).get()
    missing = seen.http(f"{url}/missing").get()
    wanted.set_status(
        {
            "status": found.status,
            "headers": found.headers,
            "json": found.json(),
            "missing": [missing.status, missing.text()],
            "notJson": reason(missing.json),
            "broken": reason(seen.http(f"{url}/broken").get),
            "badUrl": reason(seen.http("item").get),
        }
    )
    token = seen.http(f"{url}/token", secret="login", login="basic")
    wanted.apply(secret("filled"), fill=[Fill("whole", token), Fill("part", token, "/token")])


def actions(seen: Observed, wanted: Desired) -> None:
    uri: list[Piece] = ["db://app:", SecretValue("account", "password", "url"), "@db"]
    wanted.apply(secret("account"), generate=[Password("password", 24)], compose={"uri": uri})
    wanted.apply(config_map("gate"), readiness=Readiness("pending", "shut"))
    wanted.apply(config_map("first"), stage=1, roll_with=("members", 2), recreate_keeping_dependents=True)
    theirs = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "theirs"}}
    wanted.contribute({**theirs, "status": {"collisionCount": 1}}, stage=1, with_status=True)

    url = seen.parent().spec["url"] + "/users"
    target = seen.http(url, headers={"content-type": "application/json"}, secret="login", login=HeaderLogin("x-token"))
    body: list[Piece] = ['{"password":"', SecretValue("account", "password", "json-string"), '"}']
    wanted.send("create", "POST", target, body=body, stage=1, at_most_once=True, time_limit=timedelta(seconds=10))
    logins: dict[str, Login] = {"mutual": "client-certificate", "oauth": "client-credentials", "open": "anonymous"}
    for key, login in logins.items():
        target = seen.http(url, secret="login", login=login)
        wanted.send(key, "DELETE", target, stage=1, destructive=True, accept_codes=[404, 410])
    lines: list[Piece] = [SecretValue("account", "password"), "\n", SecretValue("account", "password", "base64")]
    interval = timedelta(seconds=600)
    wanted.exec("grant", "db-0", ["psql", "-f", "-"], container="db", input=lines, stage=1, repeat_every=interval)
    wanted.exec("probe", "db-0", ["true"], stage=2, hide_output=True)
    wanted.evict("restart", "db-1", "uid-1", stage=2, namespace="other")

    outcomes = [
        [key, it.progress, it.code, it.output, it.message, int(it.time.timestamp())]
        for key in ("create", "mutual", "grant", "probe", "restart")
        if (it := seen.outcome_of(key))
    ]
    wanted.set_status({"outcomes": outcomes})
