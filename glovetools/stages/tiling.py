"""Records in any order to tiles, with repeats summed."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace

from glovetools._native import records as native
from glovetools._native.strips import Strip
from glovetools.formats.container import Reader, is_native
from glovetools.formats.counts import Counts, Layout, read_counts
from glovetools.formats.records import batch_size, highest_id, read_records
from glovetools.formats.vocabulary import Vocabulary
from glovetools.formats.vocabulary_file import read_vocabulary
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source, StrPath
from glovetools.runtime.job import Job
from glovetools.runtime.spool import Buckets, Spool

_USED_WORDS = 0.9  # Nearly every word of a corpus has a neighbour, so its records reach this far.


def tile_records(
    batches: Iterable[memoryview], rows: int, columns: int, job: Job, *, square: bool = True
) -> tuple[Layout, Iterator[Strip], Spool]:
    """Read checked records now, and make their strips as they are asked for.

    `square` says that rows and columns are the same words; only then can the matrix be symmetric.
    """
    layout = Layout.choose(rows, columns, False)
    groups = layout.groups
    group_of_row = (array("H", range(groups)) * (rows // groups + 1))[:rows]
    buckets, asymmetry = Buckets(groups, Spool(job.memory // 2, job.temp_dir)), 0

    def scatter(batch: memoryview) -> tuple[int, tuple[memoryview, array[int]]]:
        return native.asymmetry(batch), native.scatter_by_row(batch, group_of_row, groups)

    for hashed, scattered in job.map(scatter, batches):
        buckets.add(*scattered)
        asymmetry += hashed
    layout = replace(layout, symmetric=square and asymmetry % 2**64 == 0)

    def make_strip(group: int) -> Strip:
        try:
            data = native.to_strip(buckets.get(group), group, rows, groups, layout.symmetric)
        except OverflowError as error:
            raise DataError(
                f"the values of the cell {error.args} add up to more than float32 holds"
            ) from None
        return layout.strip(data, group)

    threads = job.width(3 * buckets.largest(), job.memory // 2)
    return layout, job.map(make_strip, range(groups), threads), buckets.spool


def counts_from_records(batches: Iterable[memoryview], vocabulary: Vocabulary, job: Job) -> Counts:
    layout, strips, _ = tile_records(batches, len(vocabulary), len(vocabulary), job)
    return Counts(vocabulary, layout, {}, strips)


def metered_records(source: Source, words: int | None, name: str, job: Job) -> Iterator[memoryview]:
    """Yield Stanford's records, and say so if a vocabulary of `words` words seems not to be theirs."""
    highest, expected = 0, int((words or 0) * _USED_WORDS)
    with job.progress.meter(name, source.size, "B") as meter:
        for batch in read_records(source, words, batch_size(job)):
            if highest < expected:
                highest = max(highest, highest_id(batch))
            meter.advance(len(batch))
            yield batch
    if highest < expected:
        job.progress.note(
            f"{source.name}: uses only the first {highest:,} of the vocabulary's {words:,} words; "
            "is this the vocabulary that it was counted with?"
        )


def open_counts(source: Source, vocab: StrPath | None, job: Job) -> Counts:
    """Read native counts, or Stanford's records with their vocabulary."""
    vocabulary = None if vocab is None else read_vocabulary(vocab)
    if is_native(source) or not source.peek(1):
        counts = read_counts(Reader(source, "counts"), job)
        if vocabulary is not None and vocabulary.text != counts.vocabulary.text:
            raise DataError(
                f"{vocab}: is not the vocabulary that {source.name} was made with; leave out --vocab"
            )
        return counts
    if vocabulary is None:
        next(read_records(source, None, 1024))
        raise DataError(
            f"{source.name}: Stanford's records hold no words; pass their vocabulary with --vocab"
        )
    return counts_from_records(metered_records(source, len(vocabulary), "reading", job), vocabulary, job)
