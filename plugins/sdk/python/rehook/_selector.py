"""The label selector that Kubernetes' own specs have."""

import re
from dataclasses import dataclass, field
from typing import Literal

from ._errors import PermanentError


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
        terms = [f"{_word(key)}={_word(value)}" for key, value in sorted(self.match_labels.items())]
        return ",".join([*terms, *map(_term, self.match_expressions)])


def _term(rule: LabelRequirement) -> str:
    key, values = _word(rule.key), ",".join(map(_word, rule.values))
    if key and rule.values and rule.operator in ("In", "NotIn"):
        return f"{key} {rule.operator.lower()} ({values})"
    if key and not rule.values and rule.operator in ("Exists", "DoesNotExist"):
        return key if rule.operator == "Exists" else f"!{key}"
    remedy = "In and NotIn need values, and Exists and DoesNotExist take none"
    raise PermanentError("InvalidSelector", f"correct the selector on {key!r}: {remedy}")


def _word(text: str) -> str:
    if not re.fullmatch(r"[\w./-]*", text, re.ASCII):
        raise PermanentError("InvalidSelector", f"correct the selector: {text!r} is no label's key or value")
    return text
