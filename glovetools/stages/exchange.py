"""Counts from and to the formats of other tools."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import replace

from glovetools._native.strips import Strip
from glovetools.formats.container import is_native
from glovetools.formats.counts import Counts, write_counts
from glovetools.formats.matrix import Matrix
from glovetools.formats.matrix_market import is_matrix_market, read_matrix_market, write_matrix_market
from glovetools.formats.records import RECORD, highest_id, looks_like_records
from glovetools.formats.sparse_npz import is_npz, read_npz, write_npz
from glovetools.formats.triple_text import SEPARATORS, read_triples, write_triples
from glovetools.formats.vocabulary import Vocabulary
from glovetools.formats.vocabulary_file import read_vocabulary
from glovetools.runtime.errors import DataError, check_choice
from glovetools.runtime.inputs import Source, StrPath
from glovetools.runtime.job import Job
from glovetools.runtime.outputs import open_output
from glovetools.runtime.spool import Spool
from glovetools.stages.ordering import sorted_records
from glovetools.stages.tiling import metered_records, open_counts, tile_records

FORMATS = ("native", "stanford", "npz", "mtx", *SEPARATORS)


def _read_records(source: Source, vocabulary: Vocabulary | None, job: Job) -> Matrix:
    if vocabulary is not None:
        words = len(vocabulary)
        return Matrix(words, words, metered_records(source, words, "import", job), vocabulary)
    spool, kept, words = Spool(job.memory // 4, job.temp_dir), [], 0
    for batch in metered_records(source, None, "import", job):
        kept.append(spool.put(batch))
        words = max(words, highest_id(batch))
    return Matrix(words, words, map(spool.get, kept))


def import_counts(source: Source, vocab: StrPath | None, job: Job, encoding: str | None = None) -> Counts:
    """Read counts in any format, known by content. `encoding` says that they are text."""
    if is_native(source) or not source.peek(1):
        return open_counts(source, vocab, job)
    start, first = time.monotonic(), 1
    vocabulary = None if vocab is None else read_vocabulary(vocab)
    if is_npz(source):
        matrix, first = read_npz(source, job), 0
    elif is_matrix_market(source):
        matrix = read_matrix_market(source, job)
    elif not encoding and looks_like_records(source):
        matrix = _read_records(source, vocabulary, job)
    else:
        matrix = read_triples(source, vocabulary, encoding or "utf-8", job)
    rows, columns, cells = matrix.rows, matrix.columns, 0
    if (vocabulary := matrix.vocabulary or vocabulary) is None:
        job.require(100 * rows, f"a vocabulary of {rows:,} words")
        job.progress.note(f"{source.name}: holds no words, so rows are named by number, from {first}")
        vocabulary = Vocabulary.from_words(map(str, range(first, first + rows)))
    elif len(vocabulary) != rows:
        raise DataError(
            f"{source.name}: has {rows:,} rows, but {vocab} has {len(vocabulary):,} words; "
            "pass the vocabulary that it was made with"
        )

    def batches() -> Iterator[memoryview]:
        nonlocal cells
        for batch in matrix.batches:
            cells += len(batch) // RECORD.size
            yield batch

    layout, strips, _ = tile_records(batches(), rows, columns, job.share(0.5), square=rows == columns)
    if not cells:
        raise DataError(f"{source.name}: holds no counts: every cell is 0")
    summary = f"{cells:,} records of a {rows:,} by {columns:,} matrix"
    job.finished("import", start, summary, records=cells, words=rows, columns=columns)
    return Counts(vocabulary, layout, {}, strips, rows == columns)


def _sorted_matrix(counts: Counts, job: Job) -> Matrix:
    cells = 0

    def strips() -> Iterator[Strip]:
        nonlocal cells
        for strip in counts.strips:
            cells += strip.records
            yield strip

    batches = sorted_records(replace(counts, strips=strips()), job)
    first = next(batches)  # By now every strip has been read.
    layout = counts.layout
    return Matrix(layout.rows, layout.columns, itertools.chain([first], batches), counts.vocabulary, cells)


def export_counts(path: StrPath, counts: Counts, format_name: str, job: Job) -> None:
    """Write one of FORMATS. All but native go by word and then by context, with both halves."""
    check_choice("format", format_name, FORMATS)
    with open_output(path) as file:
        if format_name == "native":
            return write_counts(file, counts)
        matrix = _sorted_matrix(counts, job.share(0.75))
        with job.progress.meter("export", matrix.cells, " records") as meter:

            def metered(batch: memoryview) -> memoryview:
                meter.advance(len(batch) // RECORD.size)
                return batch

            matrix = replace(matrix, batches=map(metered, matrix.batches))
            if format_name == "stanford":
                file.writelines(matrix.batches)
            elif format_name == "npz":
                write_npz(file, matrix, job)
            elif format_name == "mtx":
                write_matrix_market(file, matrix, job)
            else:
                write_triples(
                    file, matrix, SEPARATORS[format_name], job, numbered=not counts.contexts_are_words
                )
