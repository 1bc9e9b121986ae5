"""Using vectors: queries, evaluation, analyses and plots."""

from glovetools.vectors.space import UnknownWordError, Vectors, load

__all__ = ["UnknownWordError", "Vectors", "load"]
