"""The four stages and `run`, over the same code as the commands."""

import contextlib
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Unpack, override

from glovetools.api.keywords import (
    CooccurKeywords,
    JobKeywords,
    RunKeywords,
    ShuffleKeywords,
    TrainKeywords,
    VocabKeywords,
)
from glovetools.api.results import Counts, Words
from glovetools.formats import counts as streams
from glovetools.formats.corpus import Corpus, Files, from_token_lists
from glovetools.formats.model import Model
from glovetools.formats.tokens import TextOptions
from glovetools.formats.vector_files import read_vectors
from glovetools.formats.vector_table import default_which
from glovetools.formats.vocabulary_file import drain, read_vocabulary_file
from glovetools.runtime.connection import on_cluster
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import StrPath, open_input
from glovetools.runtime.job import Job
from glovetools.runtime.outputs import check_outputs
from glovetools.runtime.progress import Progress
from glovetools.runtime.resources import parse_size
from glovetools.stages.checkpoints import hold_checkpoint
from glovetools.stages.cooccur import CooccurOptions, choose_text, count_pairs, own_corpus
from glovetools.stages.options import take, take_given
from glovetools.stages.run import Recipe, run_pipeline
from glovetools.stages.shuffle import DEFAULT_SEED, shuffle_counts
from glovetools.stages.tiling import open_counts
from glovetools.stages.train import take_train_options, train_model
from glovetools.stages.vocab import VocabOptions, count_words
from glovetools.vectors import Vectors

# A file or folder, several of them, or a list of tokens for each line.
type Text = StrPath | Iterable[StrPath] | Iterable[Iterable[str]]


class _Printed(Progress):
    @override
    def note(self, message: str) -> None:
        print(message, file=sys.stderr)


@contextlib.contextmanager
def _start(keywords: Mapping[str, Any], allowed: Any) -> Iterator[tuple[Job, dict[str, Any]]]:
    """Yield the job, and the keywords that are the stage's own."""
    if unknown := keywords.keys() - allowed.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    rest = dict(keywords)
    threads, memory = rest.pop("threads", None), rest.pop("memory", None)
    memory = parse_size(memory) if isinstance(memory, str) else memory
    progress = _Printed() if rest.pop("verbose", False) else None
    job = Job.create(threads, memory, rest.pop("temp_dir", None), progress, rest.pop("device", "cpu"))
    with on_cluster(job, rest.pop("cluster", None), threads) as job:
        yield job, rest


def _corpus(text: Text) -> Corpus:
    items: Iterator[Any] = iter([text] if isinstance(text, str | os.PathLike) else text)
    if (first := next(items, None)) is None:
        raise DataError("the corpus is empty: it has no files or token lists")
    items = itertools.chain([first], items)
    if not isinstance(first, str | os.PathLike):
        return from_token_lists(items)
    if not os.path.exists(first):  # noqa: PTH110 (Path.exists takes "" for the current folder.)
        advice = "no such file; pass text itself as lists of tokens"
        raise FileNotFoundError(2, advice, os.fspath(first)[:200])
    return Files(list(items))


def _init(keywords: dict[str, Any], job: Job) -> Model | None:
    init = keywords.pop("init", None)
    if not isinstance(init, Vectors):
        return None if init is None else read_vectors(init, job)
    if init.which == default_which(init.model):
        return init.model
    return Model(init.table.vocabulary, init.matrix, settings=init.model.settings)


def _vectors(model: Model, job: Job) -> Vectors:
    return Vectors(model, job=Job.create(job.threads))


def vocab(corpus: Text, **options: Unpack[VocabKeywords]) -> Words:
    """Count the words of a corpus. Token lists are read once and kept, so a generator will do."""
    with _start(options, VocabKeywords) as (job, rest):
        wanted, text = take(VocabOptions, rest), take(TextOptions, rest)
        return Words(count_words(_corpus(corpus), wanted, text, job, keep_stream=True))


def cooccur(words: Words | StrPath, corpus: Text | None = None, **options: Unpack[CooccurKeywords]) -> Counts:
    """Count which words stand near each other in `corpus`, or else in the text that `words` came from."""
    with _start(options, CooccurKeywords) as (job, rest), contextlib.ExitStack() as stack:
        if isinstance(words, Words):
            content = words.content
        else:
            content = read_vocabulary_file(stack.enter_context(open_input(words)))
            if corpus is not None:
                drain(content)
        text = own_corpus(content) if corpus is None else _corpus(corpus)
        wanted, reading = take(CooccurOptions, rest), choose_text(content, **take_given(TextOptions, rest))
        return Counts(count_pairs(content, text, wanted, reading, job.share(0.5)), job)


def load_counts(path: StrPath, *, vocab: StrPath | None = None, **options: Unpack[JobKeywords]) -> Counts:
    """Read native counts, or any that `glove import` does. `vocab` names the rows where a file cannot."""
    from glovetools.stages.exchange import import_counts

    with _start(options, JobKeywords) as (job, _), open_input(path) as source:
        return Counts(import_counts(source, vocab, job.share(0.5)), job)


@contextlib.contextmanager
def _stream(counts: Counts | StrPath, job: Job) -> Iterator[streams.Counts]:
    if isinstance(counts, Counts):
        yield counts.stream()
    elif isinstance(counts, str | os.PathLike):
        with open_input(counts) as source:
            yield open_counts(source, None, job)
    else:
        raise TypeError(
            f"expected a path, or Counts from cooccur or load_counts, not {type(counts).__name__}"
        )


def shuffle(counts: Counts | StrPath, **options: Unpack[ShuffleKeywords]) -> Counts:
    """Put counts in random order. `train` does this itself if it has not been done."""
    with _start(options, ShuffleKeywords) as (job, rest), _stream(counts, job) as stream:
        return Counts(shuffle_counts(stream, rest.get("seed", DEFAULT_SEED), job.share(0.5)), job)


def train(counts: Counts | StrPath, **options: Unpack[TrainKeywords]) -> Vectors:
    """Fit vectors to counts."""
    with _start(options, TrainKeywords) as (job, rest):
        wanted = take_train_options(rest, init := _init(rest, job))
        check_outputs([rest.get("checkpoint")], [counts] if isinstance(counts, str | os.PathLike) else [])
        with (
            hold_checkpoint(rest.get("checkpoint"), rest.get("checkpoint_interval")) as held,
            _stream(counts, job) as stream,
        ):
            return _vectors(train_model(stream, wanted, job, held, init), job)


def run(corpus: Text, **options: Unpack[RunKeywords]) -> Vectors:
    """Turn a corpus into vectors: the four stages in one."""
    with _start(options, RunKeywords) as (job, rest):
        recipe = Recipe.take(rest, init := _init(rest, job))
        text = _corpus(corpus)
        if isinstance(text, Files):
            text.refuse_inside(rest.get("checkpoint"), rest.get("work_dir"))
        check_outputs([rest.get("checkpoint")], text.paths if isinstance(text, Files) else [])
        return _vectors(run_pipeline(text, recipe, job, init=init, **rest), job)
