"""Building a stage's options from loose keywords, as the command line and the API both have them."""

from dataclasses import fields
from typing import Any


def take_given(kind: type[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove the fields of the dataclass `kind` from `keywords`, and return those that are not None."""
    taken = {field.name: keywords.pop(field.name, None) for field in fields(kind)}
    return {name: value for name, value in taken.items() if value is not None}


def take[T](kind: type[T], keywords: dict[str, Any]) -> T:
    return kind(**take_given(kind, keywords))
