"""A sparse matrix of counts as a stream of strips, and its native file."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, Self

from glovetools._native.strips import Strip
from glovetools.formats.container import Reader, Settings, Writer
from glovetools.formats.vocabulary import MAX_WORDS, Vocabulary, read_sections, write_sections
from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job

MAX_GROUP_SIZE = 65535
_MAX_GROUPS = 1024


@dataclass(frozen=True)
class Layout:
    rows: int
    columns: int
    groups: int
    symmetric: bool  # Then only the cells whose column is at most their row are stored.

    @classmethod
    def choose(cls, rows: int, columns: int, symmetric: bool) -> Self:
        """Pick the groups from the shape alone, so that no machine or option can change the bytes.

        A quarter of the square root keeps two groups' rows near the second-level cache, and leaves
        enough cells in a tile to pay for fetching them.
        """
        if (size := max(rows, columns)) > MAX_WORDS:
            raise DataError(f"counts hold at most {MAX_WORDS:,} words or documents, not {size:,}")
        groups = 2 ** max(0, round(math.log2(size) / 2) - 2)
        return cls(rows, columns, min(groups, _MAX_GROUPS), symmetric)

    def strip(self, data: memoryview, group: int) -> Strip:
        return Strip(data, group, self.rows, self.columns, self.groups, self.symmetric)


@dataclass(frozen=True)
class Counts:
    vocabulary: Vocabulary
    layout: Layout
    settings: Settings
    strips: Iterator[Strip]  # One for each group, in order. They can be read once.
    contexts_are_words: bool = True  # False where they are numbered, as documents are.
    # Strips that lie in a file can be read from it again: its descriptor, and each offset so far.
    descriptor: int | None = None
    offsets: list[int] = field(default_factory=list)

    @property
    def shuffled(self) -> bool:
        return "shuffle" in self.settings


def write_counts(file: BinaryIO, counts: Counts) -> None:
    layout = counts.layout
    writer = Writer(
        file,
        "counts",
        counts.settings,
        columns=layout.columns,
        groups=layout.groups,
        symmetric=layout.symmetric,
        contexts_are_words=counts.contexts_are_words,
    )
    write_sections(writer, [counts.vocabulary])
    for strip in counts.strips:
        writer.write("strip", strip.data)
    writer.finish()


def read_counts(reader: Reader, job: Job) -> Counts:
    """Read up to the strips. The last is handed out only once the end mark has been seen."""
    vocabulary = read_sections(reader)
    rows, columns, groups = len(vocabulary), reader.field("columns", int), reader.field("groups", int)
    symmetric, square = reader.field("symmetric", bool), reader.field("contexts_are_words", bool)
    if not (
        0 < groups <= _MAX_GROUPS
        and groups.bit_count() == 1
        and columns > 0
        and max(rows, columns) <= min(groups * MAX_GROUP_SIZE, MAX_WORDS)
        and (rows == columns if square else not symmetric)
    ):
        raise reader.damaged("its shape is impossible")
    layout = Layout(rows, columns, groups, symmetric)
    offsets: list[int] = []

    def sections() -> Iterator[tuple[int, Callable[[], memoryview]]]:
        for group in range(groups):
            read = reader.read_later("strip")
            offsets.append(reader.offset)
            if group == groups - 1:
                reader.finish()
            yield group, read

    def strip(section: tuple[int, Callable[[], memoryview]]) -> Strip:
        group, read = section
        data = read()
        try:
            return layout.strip(data, group)
        except ValueError as error:
            raise reader.damaged(str(error)) from None

    size = reader.source.size
    strips = job.map(strip, sections(), job.width(size // groups, job.memory // 32) if size else 1)
    descriptor = reader.source.fileno() if size else None
    return Counts(vocabulary, layout, reader.settings, strips, square, descriptor, offsets)
