"""Between typed values and JSON."""

import base64
import hashlib
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from datetime import UTC, datetime
from enum import Enum
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from ._checks import is_union
from ._errors import HookError, PermanentError, ReadError
from ._fields import members, unwrap

T = TypeVar("T")

JsonObject = dict[str, Any]

_PLAIN = frozenset([str, int, bool, type(None)])
_NOUNS = {
    bool: "a boolean",
    int: "an integer",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
    type(None): "null",
}


class _MismatchError(Exception):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"{path.lstrip('.')}: {cause}" if path else cause)


def dump(value: object) -> Any:
    """A copy as plain JSON. A dataclass gets camelCase keys and leaves out None, and bytes become base64."""
    return _dump(value, "")


def load(cls: type[T], data: object) -> T:
    """Reads plain JSON, such as a looked-up object, as a dataclass. Raises a `ReadError` that names a bad field."""
    return load_or(cls, data, "", ReadError("InvalidObject", "correct the object"))


def load_config(cls: type[T], data: object) -> T:
    return load_or(cls, data, "", PermanentError("InvalidConfig", "correct the Plugin's config"))


def load_or(cls: type[T], data: object, path: str, error: HookError) -> T:
    try:
        return cast(T, _load(cls, data, path))
    except _MismatchError as mismatch:
        raise type(error)(error.reason, f"{error.message}: {mismatch}") from None


def short_hash(value: object) -> str:
    """Sixteen hex digits that change when the value does. Every SDK gives the same for the same JSON."""
    return hashlib.sha256(_canonical(dump(value)).encode()).hexdigest()[:16]


def _canonical(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_canonical(key)}:{_canonical(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_canonical, value)) + "]"
    if isinstance(value, float) and "e" in repr(value):
        # Rust does not pad an exponent, and starts to use one a digit later.
        digits, exponent = repr(abs(value)).split("e")
        text = "0.0000" + digits.replace(".", "") if exponent == "-05" else f"{digits}e{int(exponent):+}"
        return f"-{text}" if value < 0 else text
    return json.dumps(value, ensure_ascii=False)


def _dump(value: Any, path: str) -> Any:
    # Most of a manifest is dicts and strings, so those come first.
    if type(value) is dict:
        return {
            key if type(key) is str else _dump_key(key, path): (
                item if type(item) in _PLAIN else _dump(item, f"{path}.{key}")
            )
            for key, item in value.items()
        }
    if type(value) is list:
        return [item if type(item) in _PLAIN else _dump(item, f"{path}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, Enum):
        return _dump(value.value, path)
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        return _dump(dict(value), path)
    if isinstance(value, list | tuple):
        return _dump(list(value), path)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if is_dataclass(value) and not isinstance(value, type):
        fields = ((member.key, getattr(value, member.attribute)) for member in members(cast(Any, type(value))))
        return {key: _dump(item, f"{path}.{key}") for key, item in fields if item is not None}
    what = value if isinstance(value, float) else f"of type {type(value).__name__}"
    remedy = "; use sorted() on it" if isinstance(value, set | frozenset) else ""
    raise TypeError(f"{path.lstrip('.') or 'the value'} is {what}, which has no JSON form{remedy}")


def _dump_key(key: object, path: str) -> str:
    plain = key.value if isinstance(key, Enum) else key
    if isinstance(plain, bool) or not isinstance(plain, str | int):
        raise TypeError(f"{path.lstrip('.') or 'the value'} has a key of type {type(key).__name__}; use a string")
    return str(plain)


def _load(hint: Any, data: Any, path: str) -> Any:
    hint, _, is_optional = unwrap(hint)
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if hint in (Any, object) or (data is None and is_optional):
        return data
    if is_union(hint):
        return _load_any_of(inner, data, path)
    if origin is Literal:
        return _one_of(list(inner), data, path)
    if isinstance(hint, type) and issubclass(hint, Enum):
        return hint(_one_of([option.value for option in hint], data, path))
    if is_dataclass(hint):
        return _load_dataclass(hint, _expect(dict, data, path), path)
    if origin is list:
        items = enumerate(_expect(list, data, path))
        return [_load(inner[0] if inner else Any, item, f"{path}[{index}]") for index, item in items]
    if origin is dict:
        key_hint, item_hint = inner or (str, Any)
        pairs = _expect(dict, data, path).items()
        return {_load(key_hint, key, path): _load(item_hint, item, f"{path}.{key}") for key, item in pairs}
    if hint in (bytes, datetime):
        return _decode(hint, _expect(str, data, path), path)
    if hint in (str, int, float, bool):
        return float(data) if hint is float and type(data) is int else _expect(hint, data, path)
    raise TypeError(f"{path.lstrip('.') or 'the value'} has the type {hint}, which has no JSON form")


def _load_dataclass(cls: Any, data: JsonObject, path: str) -> Any:
    values = {}
    for member in members(cls):
        place = f"{path}.{member.key}"
        if data.get(member.key) is not None:
            values[member.attribute] = _load(member.hint, data[member.key], place)
        elif member.default:
            values[member.attribute] = member.default()
        else:
            raise _MismatchError(place, "it is required")
    try:
        return cls(**values)
    except ValueError as error:  # From the author's `__post_init__`.
        raise _MismatchError(path, str(error)) from None


def _load_any_of(options: tuple[Any, ...], data: object, path: str) -> Any:
    causes = []
    for option in options:
        try:
            return _load(option, data, "")
        except _MismatchError as mismatch:
            causes.append(str(mismatch))
    raise _MismatchError(path, f"it fits none of its types ({'; '.join(causes)})")


def _decode(cls: type, text: str, path: str) -> bytes | datetime:
    with suppress(ValueError):
        return base64.b64decode(text, validate=True) if cls is bytes else datetime.fromisoformat(text)
    raise _MismatchError(path, "expected base64" if cls is bytes else "expected a time such as 2030-01-31T12:00:00Z")


def _one_of(options: list[object], data: object, path: str) -> object:
    if not any(type(data) is type(option) and data == option for option in options):
        raise _MismatchError(path, f"expected one of {', '.join(map(json.dumps, options))}")
    return data


def _expect(cls: type, data: object, path: str) -> Any:
    if type(data) is not cls:
        raise _MismatchError(path, f"expected {_NOUNS[cls]}, got {_NOUNS.get(type(data), type(data).__name__)}")
    return data
