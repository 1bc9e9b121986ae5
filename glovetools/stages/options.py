"""Building a stage's options from loose keywords, as the command line and the API both have them."""

import operator
from collections.abc import Callable
from dataclasses import fields
from typing import Any

# So that 10, 10.0 and NumPy's numbers give the same bytes.
_CONVERSIONS: dict[Any, Callable[[Any], Any]] = {int: operator.index, float: float, bool: bool, str: str}


def take_given(kind: type[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove the fields of the dataclass `kind` from `keywords`, and return those that are not None."""
    given = {}
    for field in fields(kind):
        if (value := keywords.pop(field.name, None)) is not None:
            try:
                given[field.name] = _CONVERSIONS[field.type](value)
            except TypeError, ValueError:
                raise TypeError(f"{field.name} cannot be {value!r}") from None
    return given


def take[T](kind: type[T], keywords: dict[str, Any]) -> T:
    return kind(**take_given(kind, keywords))
