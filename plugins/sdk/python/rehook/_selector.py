"""The label selector that Kubernetes' own specs have."""

import re
from dataclasses import dataclass, field
from typing import Literal

from ._errors import PermanentError

_NAME = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_SHAPES = {"key": rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_NAME}", "value": f"({_NAME})?"}


@dataclass(frozen=True)
class LabelRequirement:
    """One of a selector's expressions."""

    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class LabelSelector:
    """Selects the objects that meet all its rules. An empty one selects all."""

    match_labels: dict[str, str] = field(default_factory=dict)
    match_expressions: list[LabelRequirement] = field(default_factory=list)

    def format(self) -> str:
        """In kubectl's syntax, as `list_objects` takes it."""
        labels = sorted(self.match_labels.items())
        terms = [f"{_word('key', key)}={_word('value', value)}" for key, value in labels]
        return ",".join([*terms, *map(_term, self.match_expressions)])


def _term(rule: LabelRequirement) -> str:
    key, values = _word("key", rule.key), ",".join(_word("value", value) for value in rule.values)
    if rule.values and rule.operator in ("In", "NotIn"):
        return f"{key} {rule.operator.lower()} ({values})"
    if not rule.values and rule.operator in ("Exists", "DoesNotExist"):
        return key if rule.operator == "Exists" else f"!{key}"
    remedy = "the operator must be In or NotIn with values, or Exists or DoesNotExist with none"
    raise PermanentError("InvalidSelector", f"correct {rule.operator!r} on {key!r}: {remedy}")


def _word(role: str, text: str) -> str:
    if not re.fullmatch(_SHAPES[role], text, re.ASCII):
        raise PermanentError("InvalidSelector", f"correct the selector: {text!r} is no label's {role}")
    return text
