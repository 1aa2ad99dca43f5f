"""Small values, as the bindings take them."""

from datetime import timedelta
from enum import Enum
from typing import TypeVar

from rehook import ObjectRef
from rehook._checks import MAX_COUNT
from wit_world.imports import types

E = TypeVar("E", bound=Enum)


def host_ref(ref: ObjectRef) -> types.ObjectRef:
    return types.ObjectRef(ref.api_version, ref.kind, ref.namespace, ref.name)


def whole_seconds(span: timedelta) -> int:
    return min(max(int(span.total_seconds()), 0), MAX_COUNT)


def case(cases: type[E], name: str) -> E:
    return cases[name.upper().replace("-", "_")]
