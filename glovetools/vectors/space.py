"""Word vectors to look up, compare and save."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, overload, override

import numpy as np
from numpy.typing import NDArray

from glovetools.formats.extensions import choose_format
from glovetools.formats.model import Floats, Model
from glovetools.formats.vector_files import read_vectors, write_vectors
from glovetools.formats.vector_table import Table, default_which
from glovetools.formats.vector_text import UNKNOWN
from glovetools.runtime.errors import GloveError, OptionError
from glovetools.runtime.inputs import StrPath
from glovetools.runtime.job import Job
from glovetools.runtime.outputs import check_outputs
from glovetools.runtime.progress import Progress

type Key = str | NDArray[np.floating[Any]]
type Keys = Key | Iterable[Key | tuple[Key, float]] | None
type Ranking = list[tuple[str, float]]

EPSILON = 1e-6  # Keeps 3CosMul from dividing by zero. The value is gensim's.
_BLOCK = 1 << 17  # Numbers that stay in a core's cache.
_STRETCH = 16  # Blocks that a thread takes at once.


class UnknownWordError(GloveError, KeyError):
    """A word has no vector. `close` lists words that are spelled much like it."""

    def __init__(self, word: str, known: Iterable[str] = ()) -> None:
        super().__init__(word)
        self.word, self._known = word, known

    @cached_property
    def close(self) -> list[str]:
        """Found only when asked for, so that catching the error costs nothing."""
        from difflib import get_close_matches

        folded = self.word.casefold()
        spellings: dict[str, list[str]] = {}
        for word in self._known:
            if abs(len(word) - len(folded)) <= 2:
                spellings.setdefault(word.casefold(), []).append(word)
        matches = get_close_matches(folded, spellings, 5, 0.7)
        return [word for match in matches for word in spellings[match]][:5]

    @override
    def __str__(self) -> str:
        advice = f"; close spellings: {', '.join(map(repr, self.close))}" if self.close else ""
        return f"{self.word!r} is not in the vocabulary{advice}"


def lengths(rows: Floats) -> Floats:
    """Return each row's length, but never zero, so that a zero vector has cosine 0 with everything."""
    return np.asarray(np.maximum(np.sqrt(np.vecdot(rows, rows)), 1e-12))


def unit(rows: Floats) -> Floats:
    return rows / lengths(rows)[..., None]


class Vectors:
    """A vector for each word of a model: word + context where it has both, unless `which` says otherwise."""

    def __init__(self, model: Model, which: str | None = None, job: Job | None = None) -> None:
        self.model = model
        self.job = job or Job.create()
        self._which = which
        self.table = Table.choose(model, which)
        self._lookups = 0
        self._searched = False
        self._lengths: Floats | None = None

    @property
    def which(self) -> str:
        return self._which or default_which(self.model)

    @property
    def words(self) -> list[str]:
        return self.table.vocabulary.words

    @property
    def vector_size(self) -> int:
        return self.table.columns

    @cached_property
    def matrix(self) -> Floats:
        """A read-only row for each of `words`."""
        rows = self.table.rows().view()
        rows.flags.writeable = False
        return rows

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._find(word) is not None

    @override
    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, {self.vector_size} dimensions>"

    def _find(self, word: str) -> int | None:
        # A few scans of the vocabulary's text cost less than its index.
        self._lookups += 1
        vocabulary = self.table.vocabulary
        return vocabulary.find(word) if self._lookups <= 16 else vocabulary.index.get(word)

    def index(self, word: str) -> int:
        """Return the word's row, or raise UnknownWordError, which is a KeyError."""
        if not isinstance(word, str):
            raise TypeError(f"a word is a str, not {type(word).__name__}")
        if (row := self._find(word)) is None:
            raise UnknownWordError(word, self.words)
        return row

    def __getitem__(self, key: str | Iterable[str]) -> Floats:
        """Return a copy of a word's vector, or a row for each of several words."""
        if isinstance(key, str):
            return self[[key]].reshape(-1)
        return self.table.rows([self.index(word) for word in key])

    def similarity(self, w1: str, w2: str) -> float:
        """Return the cosine of two words."""
        return float(np.vecdot(*unit(self[[w1, w2]])))

    def _cosines(self, targets: Floats) -> Floats:
        """Return a column of every word's cosine for each of some unit vectors."""
        if self._searched:
            if self._lengths is None:
                self._lengths = lengths(self.matrix)
            return np.stack([self.matrix @ target / self._lengths for target in targets], axis=1)
        # The first search may be the only one, so it passes over the model once and keeps no copy.
        self._searched = True
        step = _BLOCK // self.vector_size + 1

        def search(first: int) -> Floats:
            starts = range(first, min(first + step * _STRETCH, len(self)), step)
            blocks = (self.table.rows(slice(start, start + step)) for start in starts)
            return np.vstack([rows @ targets.T / lengths(rows)[:, None] for rows in blocks])

        return np.vstack(list(self.job.map(search, range(0, len(self), step * _STRETCH))))

    def _terms(self, positive: Keys, negative: Keys) -> tuple[Floats, Floats, list[int]]:
        """Return the keys' vectors, their weights, and the rows of those that are words."""
        vectors, weights, rows = [], [], []
        for keys, sign in ((positive, 1.0), (negative, -1.0)):
            if isinstance(keys, int):
                raise TypeError("expected words or vectors; pass the number of results as topn=")
            single = isinstance(keys, str) or (isinstance(keys, np.ndarray) and keys.ndim == 1)
            items: Any = [] if keys is None else [keys] if single else keys
            for item in items:
                key, weight = item if isinstance(item, tuple) else (item, sign)
                if isinstance(key, np.ndarray):
                    if key.shape != (self.vector_size,) or not np.isfinite(key).all():
                        raise OptionError(f"a vector here is {self.vector_size} finite numbers")
                    vectors.append(key)
                else:
                    rows.append(self.index(key))
                    vectors.append(unit(self.table.rows(rows[-1:]))[0])
                weights.append(weight)
        if not vectors:
            raise OptionError("name at least one word or vector")
        return np.array(vectors, np.float32), np.array(weights, np.float32), rows

    def _rank(self, scores: Floats, asked: list[int], topn: int) -> Ranking:
        """Return the best words but those asked about and `<unk>`. Ties go to the earlier word."""
        vocabulary = self.table.vocabulary
        barred = {*asked, vocabulary.find(UNKNOWN)}
        if topn < 1 or not len(scores):
            return []
        floor = np.partition(scores, cut := max(len(scores) - topn - len(barred), 0))[cut]
        rows = np.flatnonzero(scores >= floor)
        rows = rows[np.argsort(-scores[rows], kind="stable")][: topn + len(barred)]
        return [(self.words[row], float(scores[row])) for row in rows.tolist() if row not in barred][:topn]

    @overload
    def most_similar(
        self,
        positive: Keys = None,
        negative: Keys = None,
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Ranking: ...

    @overload
    def most_similar(
        self, positive: Keys = None, negative: Keys = None, *, topn: None, restrict_vocab: int | None = None
    ) -> Floats: ...

    def most_similar(
        self,
        positive: Keys = None,
        negative: Keys = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Ranking | Floats:
        """Rank words by their cosine with the sum of `positive` less the sum of `negative` (3CosAdd).

        Each is a word, a vector, or a list of these or of (key, weight) pairs. `restrict_vocab` searches only
        that many first words. With `topn=None` the result is every word's cosine.
        """
        vectors, weights, asked = self._terms(positive, negative)
        scores = self._cosines(unit(weights @ vectors)[None])[:restrict_vocab, 0]
        return scores if topn is None else self._rank(scores, asked, topn)

    def most_similar_cosmul(
        self,
        positive: Keys = None,
        negative: Keys = None,
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Ranking:
        """Rank words by a product of cosines over a product of cosines (Levy and Goldberg's 3CosMul)."""
        vectors, weights, asked = self._terms(positive, negative)
        shifted = (1 + self._cosines(unit(vectors))[:restrict_vocab]) / 2
        scores = shifted[:, weights > 0].prod(axis=1) / (shifted[:, weights < 0].prod(axis=1) + EPSILON)
        return self._rank(np.asarray(scores, np.float32), asked, topn)

    def save(
        self,
        path: StrPath,
        format: str | None = None,
        *,
        which: str | None = None,
        biases: bool = False,
        header: bool = False,
        unk: bool | None = None,
    ) -> None:
        """Write what `glove export` would. Without `format`, the extension picks one."""
        check_outputs([path])
        format = choose_format(path, format, "vectors")
        which = which or self._which
        write_vectors(path, self.model, format, self.job, which=which, biases=biases, header=header, unk=unk)


class _Warnings(Progress):
    @override
    def note(self, message: str) -> None:
        warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parents[1]),), stacklevel=2)


def load(
    path: StrPath, *, vocab: StrPath | None = None, which: str | None = None, threads: int | None = None
) -> Vectors:
    """Read a model, or Stanford's or word2vec's text or binary file. Stanford's binary needs its `vocab`.

    A word that a file holds twice is reported as a warning.
    """
    job = Job.create(threads)
    model = read_vectors(path, replace(job, progress=_Warnings()), vocab=vocab)
    return Vectors(model, which, job)
