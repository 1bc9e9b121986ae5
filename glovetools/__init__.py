"""Word vectors from text: GloVe and its relatives. docs/python.md describes these names."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glovetools.api import *  # noqa: F403

__all__ = [  # noqa: F405
    "Counts",
    "DataError",
    "GloveError",
    "OptionError",
    "ResourceError",
    "UnknownWordError",
    "Vectors",
    "Words",
    "cooccur",
    "load",
    "load_counts",
    "run",
    "shuffle",
    "train",
    "vocab",
]


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that the command line does not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from glovetools import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
