"""Checks arguments against their annotations.

The bindings abort on a value of the wrong type, long after the line that gave it. This raises on that line.
"""

import dataclasses
import functools
import inspect
import itertools
from collections.abc import Callable, Iterable
from types import UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, Unpack, get_args, get_origin, get_type_hints

P = ParamSpec("P")
R = TypeVar("R")

MAX_COUNT = 2**32 - 1

Check = Callable[[Any], None]


class _MisfitError(Exception):
    """Its place grows on the way out, so that a value that fits costs no text."""

    def __init__(self, kind: type[Exception], complaint: str) -> None:
        self.kind, self.complaint = kind, f" {complaint}"


def is_union(hint: Any) -> bool:
    return get_origin(hint) in (Union, UnionType)


def checked(function: Callable[P, R]) -> Callable[P, R]:
    hints = get_type_hints(function)
    del hints["return"]
    for name, hint in list(hints.items()):
        if get_origin(hint) is Unpack:
            del hints[name]
            hints |= get_type_hints(get_args(hint)[0])
    checks = {name: _checker(hint) for name, hint in hints.items()}
    positions = [(at, name) for at, name in enumerate(inspect.signature(function).parameters) if name in checks]

    @functools.wraps(function)
    def checking(*args: P.args, **kwargs: P.kwargs) -> R:
        name = ""
        try:
            for at, name in positions:
                if at < len(args):
                    checks[name](args[at])
            for name, value in kwargs.items():
                if name not in checks:
                    raise TypeError(f"{function.__name__}() has no argument {name!r}; it takes {', '.join(hints)}")
                checks[name](value)
        except _MisfitError as misfit:
            raise misfit.kind(f"{function.__name__}(): {name}{misfit.complaint}") from None
        return function(*args, **kwargs)

    return checking


@functools.cache
def _checker(hint: Any) -> Check:
    """Studies the annotation once, which is at build time."""
    has_shape, check_parts = _shape_test(hint), _parts_checker(hint)

    def check(value: Any) -> None:
        if not has_shape(value):
            given = repr(value) if get_origin(hint) is Literal else type(value).__name__
            raise _MisfitError(TypeError, f"must be {_spell(hint)}, not {given}")
        if check_parts:
            check_parts(value)

    return check


def _shape_test(hint: Any) -> Callable[[object], bool]:
    origin, inner = get_origin(hint), get_args(hint)
    if is_union(hint):
        tests = [_shape_test(option) for option in inner]
        return lambda value: any(test(value) for test in tests)
    if origin is Literal:
        return inner.__contains__
    if origin is tuple:
        return lambda value: isinstance(value, tuple) and len(value) == len(inner)
    kind = object if hint is Any else origin or hint
    return lambda value: isinstance(value, kind)


def _parts_checker(hint: Any) -> Check | None:
    origin, inner = get_origin(hint), get_args(hint)
    if is_union(hint):
        options = [(_shape_test(option), _checker(option)) for option in inner]
        return lambda value: next(check for fits, check in options if fits(value))(value)
    if hint is int:
        return _check_count
    if origin in (list, tuple):
        checks = [_checker(item) for item in inner]
        return lambda value: _check_each("[{}]", zip(itertools.count(), itertools.cycle(checks), value))
    if origin is dict:
        keys, items = (itertools.repeat(_checker(part)) for part in inner)

        def check_entries(value: Any) -> None:
            _check_each(": a key", zip(value, keys, value, strict=False))
            _check_each("[{!r}]", zip(value, items, value.values(), strict=False))

        return check_entries
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        names, hints = [field.name for field in dataclasses.fields(hint)], get_type_hints(hint)
        checks = [_checker(hints[name]) for name in names]
        return lambda value: _check_each(".{}", zip(names, checks, map(value.__getattribute__, names), strict=True))
    return None


def _check_count(value: int) -> None:
    if not 0 <= value <= MAX_COUNT:
        raise _MisfitError(ValueError, f"must be from 0 to {MAX_COUNT}, not {value}")


def _check_each(place: str, parts: Iterable[tuple[object, Check, object]]) -> None:
    for key, check, value in parts:
        try:
            check(value)
        except _MisfitError as misfit:
            misfit.complaint = place.format(key) + misfit.complaint
            raise


def _spell(hint: Any) -> str:
    if is_union(hint):
        return " or ".join(map(_spell, get_args(hint)))
    if get_origin(hint) is Literal:
        return " or ".join(map(repr, get_args(hint)))
    if get_origin(hint) is tuple:
        return str(hint)
    return "None" if hint is type(None) else str((get_origin(hint) or hint).__name__)
