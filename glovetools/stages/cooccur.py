"""Counting which words stand near each other, or in which documents."""

import functools
import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

from glovetools._native.buffers import allocate
from glovetools._native.strips import Strip
from glovetools._native.words import Table
from glovetools.formats.corpus import Corpus
from glovetools.formats.counts import Counts, Layout
from glovetools.formats.tokens import TextOptions
from glovetools.formats.vocabulary import Vocabulary
from glovetools.formats.vocabulary_file import VocabularyFile
from glovetools.runtime.errors import DataError, OptionError, check_choice, check_range
from glovetools.runtime.job import Job
from glovetools.runtime.spool import Spool
from glovetools.stages.scanning import Scan
from glovetools.stages.windows import WindowSums

MAX_WINDOW = 1000
DISTANCE_WEIGHTINGS = ("harmonic", "flat")
CONTEXTS = ("window", "document")
_BYTES_A_WORD = 128  # In the vocabulary, its table and one thread's sums.


@dataclass(frozen=True)
class CooccurOptions:
    window_size: int = 15
    symmetric: bool = True
    distance_weighting: str = "harmonic"
    context: str = "window"

    def __post_init__(self) -> None:
        check_range("window-size", self.window_size, 1, MAX_WINDOW)
        check_choice("distance-weighting", self.distance_weighting, DISTANCE_WEIGHTINGS)
        check_choice("context", self.context, CONTEXTS)

    def settings(self) -> dict[str, object]:
        return dict(vars(self)) if self.context == "window" else {"context": self.context}


def choose_text(words: VocabularyFile, **asked: bool | str | None) -> TextOptions:
    """Read text as the vocabulary's was read. Only Stanford's vocabulary leaves the tokens open."""
    given = {name: value for name, value in asked.items() if value}
    for name in ("lowercase", "tokenize"):
        if words.text and name in given and not getattr(words.text, name):
            raise OptionError(f"the vocabulary was made without --{name}; pass it to `glove vocab`")
    return replace(words.text or TextOptions(), **given)  # type: ignore[arg-type]


def own_corpus(words: VocabularyFile) -> Corpus:
    """Return the text that a vocabulary was counted from."""
    if words.corpus:
        return words.corpus
    if words.origin:
        return words.origin.reopen()
    raise OptionError("this vocabulary does not say where its corpus is; name the corpus")


class _Ids:
    """The corpus as blocks of ids. Words outside the vocabulary are gone, so windows close over them."""

    def __init__(self, scan: Scan, vocabulary: Vocabulary) -> None:
        self._scan, self._vocabulary = scan, vocabulary
        self.count = 0  # With a break for each line.

    def __iter__(self) -> Iterator[memoryview]:
        table = Table(len(self._vocabulary))
        table.number(self._vocabulary.text)
        local = threading.local()

        def encode(text: memoryview) -> memoryview:
            if len(getattr(local, "ids", "")) < len(text):
                local.ids = allocate(4 * len(text) + 16384).cast("I")
            return memoryview(bytes(local.ids[: table.encode(text, local.ids)])).cast("I")

        for block in self._scan.map("cooccur", encode):
            self.count += len(block)
            yield block


@dataclass(frozen=True)
class _Windows:
    """Counting windows, here or as a cluster's two kinds of task."""

    layout: Layout
    options: CooccurOptions

    def sums(self, job: Job) -> WindowSums:
        return WindowSums(self.layout, self.options.window_size, self.options.distance_weighting, job)

    def count_piece(self, vocabulary: Vocabulary, scan: Scan, job: Job) -> Generator[memoryview, None, int]:
        (sums := self.sums(job)).add(ids := _Ids(scan, vocabulary))
        yield from sums.partial_strips()
        return ids.count

    def merge(self, seed: int | None, job: Job, group: int, final: bool, *partials: memoryview) -> memoryview:
        data = self.sums(job).sum_strip(group, None, list(partials), final=final)
        return self.layout.strip(data, group).shuffled(seed).data if final and seed is not None else data


def count_pairs(
    words: VocabularyFile,
    corpus: Corpus,
    options: CooccurOptions,
    text: TextOptions,
    job: Job,
    *,
    seed: int | None = None,
) -> Counts:
    """Read the corpus now. The strips are summed as they are asked for.

    If they are to be shuffled next, pass the `seed`: a cluster then does that before they leave its nodes.
    """
    vocabulary = words.vocabulary()
    start = time.monotonic()
    job.require(_BYTES_A_WORD * len(vocabulary), f"a vocabulary of {len(vocabulary):,} words")
    ids = _Ids(scan := Scan(corpus, text, job), vocabulary)
    settings = {**words.settings, "cooccur": options.settings()}
    if options.context == "document":
        from glovetools.stages.documents import count_documents

        layout, strips, spool = count_documents(ids, len(vocabulary), job)
    else:
        layout = Layout.choose(len(vocabulary), len(vocabulary), options.symmetric)
        windows = _Windows(layout, options)
        if job.cluster:
            work = functools.partial(windows.count_piece, Vocabulary(vocabulary.text, vocabulary.counts))
            parts, ids.count = scan.scatter("cooccur", scan.cut(), work, layout.groups)
            summed, spool = job.cluster.reduce(functools.partial(windows.merge, seed), parts), Spool(0, None)
            strips = map(layout.strip, summed, range(layout.groups), strict=True)
            settings |= {} if seed is None else {"shuffle": {"seed": seed}}
        else:
            (sums := windows.sums(job)).add(ids)
            strips, spool = sums.strips(), sums.spool
    scan.note_skipped("cooccur")
    if not (tokens := ids.count - scan.lines):
        raise DataError(f"{corpus.name}: the corpus is empty, or has no word of the vocabulary")
    if words.text is None and not text.stanford and (counted := sum(vocabulary.counts)) not in (0, tokens):
        job.progress.note(
            f"cooccur: the vocabulary counts {counted:,} tokens, but this corpus has {tokens:,} of them; "
            "if it was made with --lowercase or --tokenize, pass those here too"
        )

    def checked() -> Iterator[Strip]:
        records = 0
        with job.progress.meter("cooccur", layout.groups, " strips") as meter:
            for strip in strips:
                records += strip.records
                if not records and strip.group == layout.groups - 1:
                    raise DataError(
                        f"{corpus.name}: no line has two words of the vocabulary; a line ends a window"
                    )
                meter.advance(1)
                yield strip
        scan.close()
        summary = f"{records:,} records from {tokens:,} tokens"
        job.finished("cooccur", start, summary, records=records, tokens=tokens, temporary_bytes=spool.spilled)

    return Counts(vocabulary, layout, settings, checked(), options.context == "window")
