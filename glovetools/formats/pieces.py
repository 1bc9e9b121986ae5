"""A corpus cut at line ends into pieces, which nodes read from shared storage."""

import io
import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple, override

from glovetools.formats.corpus import CHUNK, Block, Corpus, Files, read_blocks
from glovetools.formats.tokens import TextOptions
from glovetools.runtime.inputs import Source, open_input

_LEAST_TAIL = 4  # More than a byte-order mark, which alone would not count as a line.


class Span(NamedTuple):
    """Whole lines of one file."""

    name: str
    path: str
    start: int
    stop: int
    first: bool  # Lines count from here.
    plain: bool  # UTF-8 as it lies, so it can be read from `start`. If not, the span is the whole file.


class Piece(Corpus):
    def __init__(self, spans: list[Span]) -> None:
        self.name, self.spans = spans[0].name, spans
        self.size = sum(span.stop - span.start for span in spans)
        self.digests: list[int] = []  # Each span's part of its file's digest, once it has been read.

    @override
    def blocks(self, options: TextOptions) -> Iterator[Block]:
        for span in self.spans:
            if not span.plain:
                with open_input(span.path) as source:
                    source.name = span.name
                    self.digests.append((yield from read_blocks(source, options)))
                continue
            with Source(span.name, stream := io.FileIO(span.path)) as source:
                stream.seek(span.start // CHUNK * CHUNK)
                decoded, part = replace(options, encoding="utf-8"), range(span.start, span.stop)
                self.digests.append((yield from read_blocks(source, decoded, part, first=span.first)))


def _split(span: Span, size: int) -> Iterator[Span]:
    """Cut at the first line end after each `size` bytes. Where none is near, the span runs on."""
    with Path(span.path).open("rb") as file:
        for place in range(span.start + size, span.stop, size):
            if place < span.start:
                continue
            cut = place + 1 + os.pread(file.fileno(), CHUNK, place).find(b"\n")
            if place < cut <= span.stop - _LEAST_TAIL:
                yield span._replace(stop=cut)
                span = span._replace(start=cut, first=False)
    yield span


def file_spans(corpus: Files, options: TextOptions, size: int) -> Iterator[Span]:
    for path, stored in zip(corpus.paths, corpus.sizes, strict=True):
        span = Span(path, str(Path(path).absolute()), 0, stored or 0, True, False)
        if span.stop > size and options.is_utf8:
            with open_input(path) as source:
                span = span._replace(plain=source.size is not None)
        yield from _split(span, size) if span.plain else [span]


def copy_text(corpus: Corpus, options: TextOptions, file: IO[bytes]) -> list[Span]:
    """Write out text that no node could read for itself, and return a span for each of its sources."""
    starts: list[tuple[str, int]] = []
    for block in corpus.blocks(options):
        if block.first or not starts:
            starts.append((block.name, file.tell()))
        file.write(block.text)
    file.flush()
    ends = itertools.pairwise([*starts, ("", file.tell())])
    return [Span(name, file.name, start, stop, True, True) for (name, start), (_, stop) in ends]


def copied_spans(spans: list[Span], size: int) -> Iterator[Span]:
    return (part for span in spans for part in _split(span, size))


def gather(spans: Iterable[Span], size: int) -> list[Piece]:
    """Join neighbouring spans into pieces of about `size` bytes."""
    groups: list[list[Span]] = []
    room = 0
    for span in spans:
        length = span.stop - span.start
        if not groups or 2 * room < length:
            groups.append([])
            room = size
        groups[-1].append(span)
        room -= length
    return [Piece(group) for group in groups]
