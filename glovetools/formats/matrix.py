"""Counts as other tools' files hold them: a shape and its cells, perhaps with no words."""

from collections.abc import Iterable
from dataclasses import dataclass

from glovetools.formats.vocabulary import MAX_WORDS, Vocabulary
from glovetools.runtime.errors import DataError

BAD_VALUE = "must be 0, or a positive number that fits float32"


@dataclass(frozen=True)
class Matrix:
    rows: int
    columns: int
    batches: Iterable[memoryview]  # Checked records. Writers need them sorted.
    vocabulary: Vocabulary | None = None
    cells: int = 0  # Known only to writers.


def check_shape(name: str, rows: int, columns: int) -> None:
    if not (0 < rows <= MAX_WORDS and 0 < columns <= MAX_WORDS):
        raise DataError(f"{name}: is {rows:,} by {columns:,}, but each side must be from 1 to {MAX_WORDS:,}")
