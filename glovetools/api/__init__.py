"""The Python API, which the package's top level hands out."""

from glovetools.api.results import Counts, Words
from glovetools.api.stages import cooccur, load_counts, run, shuffle, train, vocab
from glovetools.runtime.errors import DataError, GloveError, OptionError, ResourceError
from glovetools.vectors import UnknownWordError, Vectors, load

__all__ = [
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
