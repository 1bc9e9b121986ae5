"""The four stages in one process, passing strips in memory or keeping files in a work folder."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, Self

from glovetools.formats.container import Reader, Settings, is_native
from glovetools.formats.corpus import Corpus, Files
from glovetools.formats.counts import Counts, Layout, read_counts, write_counts
from glovetools.formats.model import Model
from glovetools.formats.tokens import TextOptions
from glovetools.formats.vocabulary_file import Origin, VocabularyFile, read_native, write_vocabulary
from glovetools.models.objectives import TrainOptions
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.inputs import StrPath, open_input
from glovetools.runtime.job import Job
from glovetools.runtime.locks import exclusive
from glovetools.runtime.outputs import open_output
from glovetools.stages.checkpoints import hold_checkpoint
from glovetools.stages.cooccur import CooccurOptions, count_pairs, own_corpus
from glovetools.stages.options import take
from glovetools.stages.shuffle import shuffle_counts
from glovetools.stages.train import require_memory, take_train_options, train_model
from glovetools.stages.vocab import VocabOptions, count_words, vocab_settings

STAGE_FILES = ("vocab.bin", "counts.bin", "shuffled.bin")
CHECKPOINT_FILE = "checkpoint.bin"


@dataclass(frozen=True)
class Recipe:
    text: TextOptions
    vocab: VocabOptions
    cooccur: CooccurOptions
    train: TrainOptions

    @classmethod
    def take(cls, keywords: dict[str, Any], init: Model | None) -> Self:
        """Remove every stage's options from `keywords`."""
        train = take_train_options(keywords, init)
        text, vocab = take(TextOptions, keywords), take(VocabOptions, keywords)
        return cls(text, vocab, take(CooccurOptions, keywords), train)


def run_pipeline(
    corpus: Corpus,
    recipe: Recipe,
    job: Job,
    *,
    work_dir: StrPath | None = None,
    checkpoint: StrPath | None = None,
    checkpoint_interval: float | None = None,
    init: Model | None = None,
) -> Model:
    with contextlib.ExitStack() as stack:
        own = None
        if work_dir is not None:
            (folder := Path(work_dir)).mkdir(parents=True, exist_ok=True)
            stack.enter_context(exclusive(folder / ".lock", folder))
            own = folder / CHECKPOINT_FILE
        held = stack.enter_context(
            hold_checkpoint(checkpoint or own, checkpoint_interval, disposable=not checkpoint)
        )
        if job.cluster:  # Training will need a shared folder, and should not be the first to find out.
            job.cluster.temporary_file(None if work_dir is None else folder).close()
        if work_dir is None:
            words = _count_words(corpus, recipe, job)
            counts = _count_pairs(words, recipe, job.share(0.5), recipe.train.seed)
        else:
            shuffled = _WorkFolder(folder, recipe, job).update(corpus)
            counts = read_counts(Reader(stack.enter_context(open_input(shuffled)), "counts"), job)
        return train_model(counts, recipe.train, job, held, init)


def _count_words(corpus: Corpus, recipe: Recipe, job: Job) -> VocabularyFile:
    words = count_words(corpus, recipe.vocab, recipe.text, job, keep_stream=True)
    return replace(words, parts=[words.vocabulary()])


def _count_pairs(words: VocabularyFile, recipe: Recipe, job: Job, seed: int | None = None) -> Counts:
    size = sum(map(len, words.parts))
    require_memory(
        Layout.choose(size, size if recipe.cooccur.context == "window" else 1, False), recipe.train, job
    )
    return count_pairs(words, own_corpus(words), recipe.cooccur, recipe.text, job, seed=seed)


class _WorkFolder:
    """Later files are removed before an earlier one is replaced, so each comes from the one before it."""

    def __init__(self, folder: Path, recipe: Recipe, job: Job) -> None:
        self._paths = [folder / name for name in STAGE_FILES]
        self._recipe, self._job = recipe, job

    def update(self, corpus: Corpus) -> Path:
        """Redo the stages whose inputs or options changed, and return the last one's file."""
        recipe, job = self._recipe, self._job
        _, counts_path, shuffled_path = self._paths
        for path in [*self._paths, counts_path.with_name(CHECKPOINT_FILE)]:
            if path.exists():
                with open_input(path, decompress=False) as source:
                    if source.peek(1) and not is_native(source):
                        raise OptionError(
                            f"{path}: was not written by glove; move it, or pass another --work-dir"
                        )
        if (words := self._kept_words(corpus)) is None:
            words = _count_words(corpus, recipe, job)
            self._replace(0, lambda file: write_vocabulary(file, replace(words, corpus=None)))
        settings = {**words.settings, "cooccur": recipe.cooccur.settings()}
        if not self._keeps(counts_path, "cooccur", settings):
            self._replace(1, lambda file: write_counts(file, _count_pairs(words, recipe, job)))
        if not self._keeps(shuffled_path, "shuffle", {**settings, "shuffle": {"seed": recipe.train.seed}}):
            with open_input(counts_path) as source:
                counts = shuffle_counts(read_counts(Reader(source, "counts"), job), recipe.train.seed, job)
                self._replace(2, lambda file: write_counts(file, counts))
        return shuffled_path

    def _replace(self, stage: int, write: Callable[[BinaryIO], None]) -> None:
        with open_output(self._paths[stage]) as file:
            write(file)
            for later in reversed(self._paths[stage + 1 :]):
                later.unlink(missing_ok=True)

    def _kept(self, stage: str, path: Path) -> None:
        self._job.report[stage] = {"reused": True}
        self._job.progress.note(f"{stage}: {path} is up to date")

    def _keeps(self, path: Path, stage: str, settings: Settings) -> bool:
        with contextlib.suppress(FileNotFoundError, DataError), open_input(path) as source:
            if (reader := Reader(source, "counts")).settings == settings:
                reader.verify()
                self._kept(stage, path)
                return True
        return False

    def _kept_words(self, corpus: Corpus) -> VocabularyFile | None:
        recipe = self._recipe
        if not (isinstance(corpus, Files) and corpus.rereadable):
            return None
        try:
            with open_input(self._paths[0]) as source:
                words = read_native(Reader(source, "vocabulary"))
        except FileNotFoundError, DataError:
            return None
        if (words.text, words.settings) != (
            recipe.text,
            {"vocab": vocab_settings(recipe.vocab, recipe.text)},
        ):
            return None
        for _ in corpus.blocks(recipe.text):  # By content, since times lie after a copy or a checkout.
            pass
        if words.origin != Origin.of(corpus):
            return None
        self._kept("vocab", self._paths[0])
        return words
