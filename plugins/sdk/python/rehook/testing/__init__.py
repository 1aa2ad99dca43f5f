"""Runs hooks natively, under pytest or unittest.

A `Scenario` holds what a hook can observe, and an `Outcome` what it returned. Neither checks grants, validates
manifests or applies a CRD's rules: that is the host's work, and `rehook test` does it.
"""

from collections.abc import Callable

from .._descriptor import Descriptor
from .._desired import expect_no_result
from .._json import dump
from ._remotes import Image, Remote
from ._review import Admission, Request
from ._scenario import LiveChild, Outcome, Scenario

__all__ = ["Admission", "Image", "LiveChild", "Outcome", "Remote", "Request", "Scenario", "describe"]


def describe(hook: Callable[[Descriptor], None], config: object = None) -> Descriptor:
    """Runs a `describe` hook. A config that it refuses raises its `HookError`."""
    plugin = Descriptor(dump(config or {}))
    expect_no_result(hook, plugin)
    return plugin
