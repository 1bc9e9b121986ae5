"""One pass over a corpus on many threads or nodes, which `vocab` and `cooccur` share."""

import functools
import math
from collections.abc import Callable, Generator, Iterator
from typing import Any, override

from glovetools.formats import pieces
from glovetools.formats.corpus import CHUNK, Block, Corpus, Files
from glovetools.formats.tokens import Cleaned, TextOptions, Tokenizer
from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job
from glovetools.runtime.shared import SharedFile

_THREAD_MEMORY = 8 * CHUNK  # A block as read, as cleaned, and as ids.
_LARGEST_PIECE = 1 << 30
_SMALLEST_PIECE = 1 << 12

# What a node does with its piece: it yields a buffer for each part, and returns what it counted.
type PieceWork = Callable[[Scan, Job], Generator[memoryview, None, int]]


def scan_threads(job: Job) -> int:
    return job.width(_THREAD_MEMORY, job.memory // 6)


class _BadText(DataError):
    """Takes a file, a line and a reason. In a piece that begins within the file, the line is relative."""

    @override
    def __str__(self) -> str:
        return "{}: line {}: {}".format(*self.args)


class Scan:
    """Tallies what the pass meets."""

    def __init__(self, corpus: Corpus, options: TextOptions, job: Job) -> None:
        self._corpus, self._options, self._job = corpus, options, job
        self.lines = self.invalid_bytes = self.skipped_tokens = 0
        self._line = 1
        self._copy: Any = None  # A stream's shared file, from which Ray may redo a piece at any time.

    def map[R](self, name: str, work: Callable[[memoryview], R]) -> Iterator[R]:
        """Yield what `work` makes of each block's clean text, in order."""
        tokenizer = Tokenizer(self._options)

        def process(block: Block) -> tuple[Block, Cleaned, R]:
            cleaned = tokenizer.clean(block.text)
            return block, cleaned, work(cleaned.text)

        results = self._job.map(process, self._corpus.blocks(self._options), scan_threads(self._job))
        with self._job.progress.meter(name, self._corpus.size, "B") as meter:
            for block, cleaned, result in results:
                self._line = (1 if block.first else self._line) + cleaned.lines
                if cleaned.fault is not None:
                    raise _BadText(block.name, self._line, self._explain(cleaned.fault))
                self.lines += cleaned.lines
                self.invalid_bytes += cleaned.invalid_bytes
                self.skipped_tokens += cleaned.skipped_tokens
                meter.advance(block.stored)
                yield result

    def cut(self) -> list[pieces.Piece]:
        """Cut the corpus for a cluster: evenly among its workers, in pieces that fit their budget."""
        corpus, cluster = self._corpus, self._job.cluster
        assert cluster

        def piece_size(total: int) -> int:
            workers, largest = len(cluster.places()), min(cluster.memory // 4, _LARGEST_PIECE)
            count = workers * max(1, math.ceil(total / (workers * max(largest, _SMALLEST_PIECE))))
            return max(math.ceil(total / count), _SMALLEST_PIECE)

        if isinstance(corpus, Files) and corpus.size is not None:
            cluster.require([SharedFile.of(path) for path in corpus.paths])
            size = piece_size(corpus.size)
            return pieces.gather(pieces.file_spans(corpus, self._options, size), size)
        self._copy = cluster.temporary_file()
        spans = pieces.copy_text(corpus, self._options, self._copy)
        cluster.require([SharedFile.of(self._copy.name, self._copy.fileno())])
        size = piece_size(self._copy.tell())
        return pieces.gather(pieces.copied_spans(spans, size), size)

    def scatter(
        self, name: str, cut: list[pieces.Piece], work: PieceWork, count: int
    ) -> tuple[list[list[Any]], int]:
        """Do `work` on each piece. Return the buffers of its `count` parts, and the sum of its counts."""
        assert self._job.cluster
        results = self._job.cluster.scatter(functools.partial(Scan._on_node, self._options, work), cut, count)
        parts: list[list[Any]] = [[] for _ in range(count)]
        digests: list[int] = []
        total = 0
        with self._job.progress.meter(name, sum(piece.size or 0 for piece in cut), "B") as meter:
            for piece in cut:
                # Only a piece's first span can begin within a file.
                before = 0 if piece.spans[0].first else self._line - 1
                try:
                    buffers, (counted, line, lines, invalid, skipped, sums) = next(results)
                except _BadText as error:
                    file, line, reason = error.args
                    raise _BadText(file, line + before * (file == piece.name), reason) from None
                self._line = line + (0 if any(span.first for span in piece.spans) else before)
                self.lines += lines
                self.invalid_bytes += invalid
                self.skipped_tokens += skipped
                total += counted
                for span, digest in zip(piece.spans, sums, strict=True):
                    digests.append(digest + (0 if span.first else digests.pop()))
                for part, buffer in zip(parts, buffers, strict=True):
                    part.append(buffer)
                meter.advance(piece.size or 0)
        if isinstance(self._corpus, Files) and not self._copy:
            self._corpus.fingerprints = []
            for digest in digests:
                self._corpus.add_digest(digest)
        return parts, total

    @staticmethod
    def _on_node(options: TextOptions, work: PieceWork, job: Job, piece: pieces.Piece) -> Iterator[Any]:
        scan = Scan(piece, options, job)
        counted = yield from work(scan, job)
        yield counted, scan._line, scan.lines, scan.invalid_bytes, scan.skipped_tokens, piece.digests

    def _explain(self, byte: int) -> str:
        if self._options.stanford:
            return "has a NUL byte; convert the text to UTF-8, or use `glove vocab --encoding NAME`"
        if not self._options.is_utf8:
            fault = f"has a NUL or a byte that is not {self._options.encoding}"
            return f"{fault}; pass another --encoding NAME, or --errors skip"
        fault = f"is not UTF-8 text (byte {byte:#04x})"
        return f"{fault}; pass --encoding NAME, such as latin-1 or utf-16, or --errors skip"

    def close(self) -> None:
        """Say that the last result has arrived, so that no piece will be read again."""
        if self._copy:
            self._copy.close()

    def note_skipped(self, stage: str) -> None:
        if self.invalid_bytes:
            self._job.progress.note(
                f"{stage}: skipped {self.skipped_tokens:,} tokens "
                f"that held {self.invalid_bytes:,} invalid bytes"
            )
