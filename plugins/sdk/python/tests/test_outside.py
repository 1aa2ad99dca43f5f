from dataclasses import dataclass
from datetime import timedelta

import pytest
from rehook import (
    Action,
    Descriptor,
    Desired,
    Evict,
    Exec,
    Fill,
    HeaderLogin,
    Observed,
    ReadError,
    RetryableError,
    SecretValue,
    Send,
)
from rehook.testing import Scenario, describe

SHOP = Scenario({"apiVersion": "example.com/v1", "kind": "Shop", "metadata": {"name": "shop", "namespace": "here"}})
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "account"}}
URL = "https://api.example/item"


@dataclass
class Item:
    size: int


def test_the_first_answer_that_fits_counts() -> None:
    def hook(seen: Observed, _: Desired) -> None:
        assert seen.http(URL, secret="login", login=HeaderLogin("x-token")).get().json(Item) == Item(3)
        missing = seen.http(URL).get()
        assert (missing.status, missing.text()) == (404, "gone")
        with pytest.raises(ReadError, match=r"InvalidResponse.*status 404"):
            missing.json()
        with pytest.raises(ReadError, match="no answer for elsewhere"):
            seen.http("elsewhere").get()

    scenario = SHOP.answer("http", {"secret": "login"}, {"status": 200, "body": '{"size": 3}'})
    outcome = scenario.answer("http", {"url": URL}, {"status": 404, "body": "gone"}).run(hook)
    assert outcome.failure is None
    assert [request.login for request in outcome.requests] == [HeaderLogin("x-token"), None, None]


def test_a_fill_that_fails_leaves_nothing_to_write() -> None:
    def hook(seen: Observed, wanted: Desired) -> None:
        wanted.apply(SECRET, fill=[Fill("token", seen.http(URL), "/token")], compose={"uri": ["db://"]})
        wanted.evict("restart", "db-0", "uid")

    assert SHOP.run(hook).child("Secret", "account").options["fill"][0].source.url == URL
    outcome = SHOP.answer("httpValue", {"url": URL}, ReadError("LoginRefused", "no")).run(hook)
    assert isinstance(outcome.failure, RetryableError)
    assert (outcome.children, outcome.actions) == ([], [])


def test_actions_are_plain_data_and_follow_outcomes() -> None:
    password = SecretValue("account", "password", "json-string")

    def hook(seen: Observed, wanted: Desired) -> None:
        wanted.send("create", "POST", seen.http(URL), body=["pw=", password], accept_codes=[409])
        wanted.exec("backup", "db-0", ["dump"], input="all", time_limit=timedelta(hours=1))
        if (backup := seen.outcome_of("backup")) and backup.progress == "succeeded":
            wanted.evict("restart", "db-0", backup.output or "", namespace="other")

    create, backup = SHOP.run(hook).actions
    assert isinstance(create.task, Send)
    assert (create.task.body, create.options) == (["pw=", password], {"accept_codes": [409]})
    assert backup.task == Exec("db-0", "", ["dump"], ["all"])
    done = SHOP.answer("outcome", {"key": "backup"}, {"progress": "succeeded", "code": 0, "output": "uid"})
    assert done.run(hook).actions[2] == Action("restart", Evict("db-0", "uid"), {"namespace": "other"})


def test_mistakes_raise_on_their_own_line() -> None:
    with pytest.raises(TypeError, match="command must be list"):
        Desired().exec("key", "pod", "ls -l")
    with pytest.raises(TypeError, match="encoding must be 'plain'"):
        Desired().apply(SECRET, compose={"uri": [SecretValue("a", "b", "hex")]})
    with pytest.raises(TypeError, match="both secret and login"):
        SHOP.run(lambda seen, _: seen.http(URL, secret="login"))
    with pytest.raises(TypeError, match="read must be 'http'"):
        SHOP.answer("https", {}, None)
    with pytest.raises(TypeError, match="no field 'uri'"):
        SHOP.answer("http", {"uri": URL}, None)
    with pytest.raises(TypeError, match="status"):
        SHOP.answer("http", {}, {"body": ""}).run(lambda seen, _: seen.http(URL).get())


def test_the_widest_reach_counts() -> None:
    def hook(plugin: Descriptor) -> None:
        plugin.request_exec("any")
        plugin.request_exec("plugin")
        plugin.request_eviction("children")

    plugin = describe(hook)
    assert (plugin.exec, plugin.eviction) == ("any", "children")
