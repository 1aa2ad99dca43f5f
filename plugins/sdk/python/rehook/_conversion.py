"""What `convert` is given."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, overload

from ._checks import checked
from ._desired import expect_no_result
from ._errors import PermanentError
from ._json import JsonObject, dump, load_or
from ._observed import Observed

T = TypeVar("T")
Spoke = TypeVar("Spoke")
Hub = TypeVar("Hub")

_HOST_FIELDS = ("conditions", "observedGeneration")


class Conversion:
    """One object on its way to or from the hub, which is the version of its `Crd`'s kind."""

    object: JsonObject
    """Change it in place: whatever is left alone carries over. The host sets its `apiVersion`."""
    from_: str
    """The version that the object has, such as `v1alpha1`."""
    to: str
    """The version that is wanted."""

    def __init__(self, seen: Observed, api_version: str, keep: Callable[[str], None]) -> None:
        self._seen = seen
        self._keep = keep
        self.object = seen._parent()
        self.from_ = self.object["apiVersion"].rpartition("/")[2]
        self.to = api_version.rpartition("/")[2]

    @overload
    def config(self) -> JsonObject: ...
    @overload
    def config(self, cls: type[T]) -> T: ...
    def config(self, cls: type = dict) -> Any:
        """The Plugin's `spec.config`."""
        return self._seen.config(cls)

    def spec(self, version: str, to_hub: Callable[[Spoke], Hub], from_hub: Callable[[Hub], Spoke]) -> None:
        """Converts the spec between the types of `version` and of the hub, if the object goes from or to that version.

        Each function gets the type that its parameter is annotated with, or else a dict. A `Field`'s bounds are not
        checked.
        """
        self._part("spec", version, to_hub, from_hub)

    def status(self, version: str, to_hub: Callable[[Spoke], Hub], from_hub: Callable[[Hub], Spoke]) -> None:
        """As `spec`, for the status. The fields that the host writes carry over."""
        before = self.object.get("status") or {}
        hosts = {name: before[name] for name in _HOST_FIELDS if name in before}
        # With no other field, the hook has yet to set a status.
        if len(before) > len(hosts):
            self._part("status", version, to_hub, from_hub)
            self.object["status"] |= hosts

    @checked
    def keep(self, field: str) -> None:
        """Says that a field such as `spec.legacy` or `spec.ports[].legacy` is meant to have no place in the hub.

        The host keeps it either way, but a rehearsal takes it for an oversight without this.
        """
        self._keep(field)

    def _part(self, part: str, version: str, to_hub: Callable[[Spoke], Hub], from_hub: Callable[[Hub], Spoke]) -> None:
        if self.object.get(part) is None or version not in (self.from_, self.to):
            return
        change: Callable[[Any], Any] = to_hub if self.from_ == version else from_hub
        error = PermanentError("InvalidObject", "correct the object")
        changed = change(load_or(_parameter_type(change), self.object[part], part, error))
        # A forgotten `return` would erase the part.
        if changed is None:
            raise TypeError(f"{getattr(change, '__name__', 'the function')} returned None; return the new {part}")
        self.object[part] = dump(changed)


ConvertHook = Callable[[Conversion], None]


def run_convert(hook: ConvertHook, conversion: Conversion) -> JsonObject:
    expect_no_result(hook, conversion)
    return dict(dump(conversion.object))


def _parameter_type(function: Callable[[Any], Any]) -> Any:
    first, *_ = inspect.signature(function, eval_str=True).parameters.values()
    return dict if first.annotation is first.empty else first.annotation
