"""Counting words.

Each thread counts into its own table. Tables are emptied into buckets by hash, when they outgrow
the budget and at the end, so a bucket holds every count of its words and can be summed alone.
"""

import functools
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

from glovetools._native.words import Ranking, Table
from glovetools.formats.corpus import Corpus, Files, Recording
from glovetools.formats.tokens import TextOptions
from glovetools.formats.vocabulary import MAX_WORDS, Vocabulary
from glovetools.formats.vocabulary_file import Origin, VocabularyFile
from glovetools.runtime.errors import DataError, check_range
from glovetools.runtime.job import Job
from glovetools.runtime.spool import Buckets, Spool
from glovetools.stages.scanning import Scan, scan_threads

_BUCKETS = 256
_SORT_OVERHEAD = 6  # A ranking and its columns, against the entries' bytes.


@dataclass(frozen=True)
class VocabOptions:
    min_count: int = 5
    max_vocab: int = 0  # No limit.

    def __post_init__(self) -> None:
        check_range("min-count", self.min_count, 0, 2**62)
        check_range("max-vocab", self.max_vocab, 0, 2**62)


def vocab_settings(options: VocabOptions, text: TextOptions) -> dict[str, object]:
    """Return what shapes the words. The encoding does not, so later files do not record it."""
    return {**vars(options), "lowercase": text.lowercase, "tokenize": text.tokenize}


def count_words(
    corpus: Corpus, options: VocabOptions, text: TextOptions, job: Job, *, keep_stream: bool = False
) -> VocabularyFile:
    """Make a vocabulary. With `keep_stream`, text that cannot be read twice comes along in a spool."""
    start = time.monotonic()
    files = corpus if isinstance(corpus, Files) and corpus.rereadable else None
    kept = Recording(corpus, Spool(job.memory // 8, job.temp_dir)) if keep_stream and not files else None
    scan = Scan(kept or corpus, text, job)
    sums, tokens, spilled = (_sum_on_cluster if job.cluster else _sum_here)(scan, options.min_count, job)
    scan.note_skipped("vocab")
    if not tokens:
        raise DataError(f"{corpus.name}: the corpus is empty: it has no words")

    survivors, distinct = Buckets(1, Spool(job.memory // 8, job.temp_dir)), 0
    sample = memoryview(b"")
    for words, entries in sums:
        survivors.add(entries, [0, len(entries)])
        sample, distinct = max(sample, entries, key=len), distinct + words
    scan.close()
    if not sample:
        raise DataError(
            f"{corpus.name}: no word reaches the minimum count of {options.min_count}; lower --min-count"
        )

    def parts() -> Iterator[Vocabulary]:
        size = 0
        for part in _first(options.max_vocab, _rank(survivors, sample, job)):
            if (size := size + len(part)) > MAX_WORDS:
                raise DataError(f"{corpus.name}: has over {MAX_WORDS:,} words; raise --min-count")
            yield part
        job.finished(
            "vocab",
            start,
            f"{size:,} words from {tokens:,} tokens",
            words=size,
            tokens=tokens,
            distinct=distinct,
            lines=scan.lines,
            skipped_tokens=scan.skipped_tokens,
            temporary_bytes=spilled + survivors.spool.spilled,
        )

    settings = {"vocab": vocab_settings(options, text)}
    return VocabularyFile(parts(), settings, text, Origin.of(files) if files else None, kept)


def _sum_bucket(batches: Iterable[memoryview], min_count: int) -> tuple[int, memoryview]:
    """Return a bucket's number of distinct words, and the entries that reach `min_count`."""
    table = Table()
    for entries in batches:
        table.merge(entries)
    return table.words, table.pack(1, min_count)[0]


def _sum_here(scan: Scan, min_count: int, job: Job) -> tuple[Iterator[tuple[int, memoryview]], int, int]:
    """Return each bucket's sums, the number of tokens, and the bytes spilled."""
    buckets, tokens = _tally(scan, job)
    batches = (buckets.stream(k, job.memory // (16 * job.threads)) for k in range(buckets.count))
    sums = job.map(lambda bucket: _sum_bucket(bucket, min_count), batches, scan_threads(job))
    return sums, tokens, buckets.spool.spilled


def _sum_on_cluster(
    scan: Scan, min_count: int, job: Job
) -> tuple[Iterator[tuple[int, memoryview]], int, int]:
    assert job.cluster
    pieces = scan.cut()
    count = max(1, min(len(pieces), _BUCKETS))
    parts, tokens = scan.scatter("vocab", pieces, functools.partial(_tally_piece, count), count)
    return job.cluster.reduce(functools.partial(_merge_buckets, min_count), parts), tokens, 0


def _tally_piece(count: int, scan: Scan, job: Job) -> Generator[memoryview, None, int]:
    buckets, tokens = _tally(scan, job, count)
    yield from map(buckets.get, range(count))
    return tokens


def _merge_buckets(min_count: int, job: Job, bucket: int, final: bool, *batches: memoryview) -> object:
    return _sum_bucket(batches, min_count) if final else _sum_bucket(batches, 1)[1]


def _tally(scan: Scan, job: Job, fixed: int | None = None) -> tuple[Buckets, int]:
    """Return every word's counts in buckets by hash, a `fixed` number of them if given, and the tokens."""
    buckets = Buckets(fixed or _BUCKETS, Spool(job.memory // 8, job.temp_dir))
    tables: dict[int, Table] = {}
    # A table doubles as it grows, and its old slots live until the new ones are filled.
    limit = job.memory // (6 * scan_threads(job))

    def count(text: memoryview) -> int:
        table = tables.pop(threading.get_ident(), None) or Table()
        before = table.tokens
        table.count(text)
        if table.nbytes > limit:
            buckets.add(*table.pack(buckets.count, 1))
        else:
            tables[threading.get_ident()] = table
        return table.tokens - before

    tokens = sum(scan.map("vocab", count))
    if not (fixed or buckets) and sum(table.nbytes for table in tables.values()) < job.memory // 8:
        buckets.count = min(job.threads, _BUCKETS)
    for packed in job.map(lambda table: table.pack(buckets.count, 1), tables.values()):
        buckets.add(*packed)
    return buckets, tokens


def _rank(survivors: Buckets, sample: memoryview, job: Job) -> Iterator[Vocabulary]:
    """Sort entries, in ranges that fit the budget. A bucket by hash is a fair `sample` of them."""
    room = max(job.memory // (2 * _SORT_OVERHEAD), 1 << 16)
    ranges = survivors
    if (count := survivors.size(0) // room + 1) > 1:
        ranking = Ranking(sample)
        splitters = [ranking.entry(len(ranking) * k // count) for k in range(1, count)]
        ranges = Buckets(count, survivors.spool)
        batches = survivors.stream(0, room // job.threads)
        for packed in job.map(lambda entries: Ranking(entries).split(splitters), batches):
            ranges.add(*packed)
    for bucket in range(count):
        yield Vocabulary(*Ranking(ranges.get(bucket)).columns())


def _first(limit: int, parts: Iterable[Vocabulary]) -> Iterator[Vocabulary]:
    for part in parts:
        if 0 < limit <= len(part):
            yield part.split(limit)[0]
            return
        limit -= len(part) if limit else 0
        yield part
