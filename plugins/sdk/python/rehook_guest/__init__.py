"""The component's exports. componentize-py imports this once, at build time, and each call starts from that state."""

import gc
import importlib
import json
import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import is_dataclass
from typing import TypeVar

from componentize_py_types import Err
from rehook import Conversion, Descriptor, Desired, HookError, PermanentError
from rehook._admission import run_mutate
from rehook._conversion import run_convert
from rehook._desired import Hook, expect_no_result, run_hook
from rehook._fields import members
from wit_world import exports
from wit_world.imports import description, input, output, review, types

from . import imports, logs, pbkdf2, time_zones
from .describing import send_description
from .reading import HostObserved
from .reviewing import HostReview
from .writing import send_result

T = TypeVar("T")

pbkdf2.install()
_plugin = importlib.import_module("plugin")
for _name in ("describe", "reconcile"):
    if not callable(getattr(_plugin, _name, None)):
        raise ImportError(f"the module `plugin` has no function `{_name}`; define it there, or import it there")

time_zones.keep_if_used()
imports.keep_late_imports()
logs.prepare()
for _value in gc.get_objects():
    # Else each call would study the annotations of its spec again.
    if isinstance(_value, type) and is_dataclass(_value):
        with suppress(Exception):
            members(_value)
# A collection would write to every page that has an old object, and the host would have to restore them all.
gc.freeze()


def _call(work: Callable[[], T]) -> T:
    random.seed()  # Else every parent would share the sequence that the build started.
    try:
        return work()
    except BaseException as error:
        logs.crash(error)


def _run(hook: Hook, seen: input.Observed, to: output.Desired) -> None:
    def work() -> HookError | None:
        wanted = Desired()
        failure = run_hook(hook, HostObserved(seen), wanted)
        send_result(wanted, to)
        return failure

    if failure := _call(work):
        raise Err(_host_failure(failure))


def _answer(name: str, run: Callable[[Callable[..., None]], T]) -> T:
    """Runs a hook that the API server calls."""

    def work() -> T | HookError:
        if not callable(hook := getattr(_plugin, name, None)):
            return PermanentError("MissingHook", f"`describe` asks for the hook `{name}`; implement it")
        try:
            return run(hook)
        except HookError as failure:
            return failure

    answer = _call(work)
    if isinstance(answer, HookError):
        raise Err(_host_failure(answer))
    return answer


def _host_failure(failure: HookError) -> types.Failure:
    kind = types.Failure_Permanent if isinstance(failure, PermanentError) else types.Failure_Retryable
    return kind(types.Problem(failure.reason, failure.message))


class Describe(exports.Describe):
    def describe(self, plugin: description.Descriptor) -> None:
        def work() -> HookError | None:
            described = Descriptor(json.loads(plugin.config()))
            try:
                expect_no_result(_plugin.describe, described)
            except HookError as failure:
                return failure
            send_description(described, plugin)
            return None

        if failure := _call(work):
            raise Err(failure.message)


class Reconcile(exports.Reconcile):
    def reconcile(self, seen: input.Observed, wanted: output.Desired) -> None:
        _run(_plugin.reconcile, seen, wanted)


class Finalize(exports.Finalize):
    def finalize(self, seen: input.Observed, wanted: output.Desired) -> None:
        _run(getattr(_plugin, "finalize", lambda *_: None), seen, wanted)


class Validate(exports.Validate):
    def validate(self, seen: input.Observed, request: review.Admission) -> None:
        observed = HostObserved(seen)
        _answer("validate", lambda hook: expect_no_result(hook, observed, HostReview(observed, request)))


class Mutate(exports.Mutate):
    def mutate(self, seen: input.Observed, request: review.Admission) -> str:
        observed = HostObserved(seen)
        return _answer("mutate", lambda hook: json.dumps(run_mutate(hook, observed, HostReview(observed, request))))


class Convert(exports.Convert):
    def convert(self, seen: input.Observed, request: review.Conversion) -> str:
        def run(hook: Callable[..., None]) -> str:
            return json.dumps(run_convert(hook, Conversion(HostObserved(seen), request.api_version(), request.keep)))

        return _answer("convert", run)
