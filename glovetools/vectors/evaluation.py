"""Scores on analogy and similarity sets."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from glovetools._native.analogies import improve
from glovetools.formats.evaluation_sets import Analogies, Similarities
from glovetools.formats.model import Floats
from glovetools.formats.vector_text import UNKNOWN
from glovetools.vectors.space import EPSILON, Vectors, unit

type Ids = NDArray[np.int64]

_BATCH = 1 << 15  # Questions.
_BLOCK = 256  # Candidates whose cosines with a set's words stay in a core's cache.
_STRETCH = 16 * _BLOCK  # Candidates that a thread takes at once.
_TAGGED = re.compile(r".+-[nvjar]")  # As in MEN's lemma form.


@dataclass(frozen=True)
class Score:
    name: str
    measure: str  # accuracy or spearman
    score: float | None  # Times 100. None where too little is covered to give one.
    covered: int  # The questions or pairs whose words all have vectors. Only these are scored.
    total: int
    sections: list[Score] = field(default_factory=list)


def _answer_batch(vectors: Vectors, questions: Ids, multiply: bool) -> Ids:
    # Sets ask about a few words over and over, so each word's cosines are found once and shared.
    words, places = np.unique(questions, return_inverse=True)
    targets = unit(vectors.table.rows(words.tolist()))
    unknown = vectors.table.vocabulary.find(UNKNOWN)
    best = np.full(len(questions), -np.inf, np.float32)
    answers = np.full(len(questions), -1, np.int64)

    def search(task: tuple[int, Floats]) -> tuple[Floats, Ids]:
        first, scores = task
        found = np.full(len(questions), -1, np.int64)
        for start in range(first, min(first + _STRETCH, len(vectors)), _BLOCK):
            cosines = targets @ unit(vectors.table.rows(slice(start, start + _BLOCK))).T
            if unknown is not None and start <= unknown < start + _BLOCK:
                cosines[:, unknown - start] = np.nan
            improve(cosines, start, words, places, multiply, EPSILON, scores, found)
        return scores, found

    # Each stretch starts from the best of those merged so far, which spares work and changes no answer.
    tasks = ((first, best.copy()) for first in range(0, len(vectors), _STRETCH))
    with vectors.job.progress.meter("analogies", len(vectors), " words") as meter:
        for scores, found in vectors.job.map(search, tasks):
            better = scores > best
            best[better], answers[better] = scores[better], found[better]
            meter.advance(_STRETCH)
    return answers


def answer(vectors: Vectors, questions: Ids, *, multiply: bool = False) -> Ids:
    """Complete each row "a is to b as c is to", by 3CosAdd or 3CosMul. -1 means that no word is left."""
    batches = [questions[start : start + _BATCH] for start in range(0, len(questions), _BATCH)]
    return np.concatenate([np.empty(0, np.int64), *(_answer_batch(vectors, b, multiply) for b in batches)])


def _look_up(vectors: Vectors, items: Sequence[Sequence[str]], keep_case: bool) -> Ids:
    """Return the rows of each item's words, and -1 for those that have none."""
    index, words = vectors.table.vocabulary.index, {word for item in items for word in item}
    tagged = all(map(_TAGGED.fullmatch, words))

    def find(word: str) -> int:
        row = index.get(word, index.get(word[:-2], -1) if tagged else -1)
        return -1 if word == UNKNOWN else row

    rows = {word: find(word if keep_case else word.lower()) for word in words}
    return np.array([[rows[word] for word in item] for item in items], np.int64)


def _cover(
    vectors: Vectors, name: str, items: Sequence[Sequence[str]], keep_case: bool
) -> tuple[Ids, NDArray[np.bool_]]:
    rows = _look_up(vectors, items, keep_case)
    covered = np.asarray((rows >= 0).all(axis=1))
    if not keep_case and (cased := (_look_up(vectors, items, True) >= 0).all(axis=1).sum()) > covered.sum():
        vectors.job.progress.note(f"{name}: --keep-case would cover {cased:,}, not {covered.sum():,}")
    return rows[covered], covered


def _accuracy(
    name: str, right: NDArray[np.bool_], covered: NDArray[np.bool_], sections: Iterable[Score] = ()
) -> Score:
    count = int(covered.sum())
    return Score(
        name, "accuracy", 100 * int(right.sum()) / count if count else None, count, len(right), [*sections]
    )


def score_analogies(
    vectors: Vectors, data: Analogies, *, multiply: bool = False, keep_case: bool = False
) -> Score:
    questions = [question for section in data.sections.values() for question in section]
    rows, covered = _cover(vectors, data.name, questions, keep_case)
    right = np.zeros_like(covered)
    right[covered] = answer(vectors, rows[:, :3], multiply=multiply) == rows[:, 3]
    cuts = np.cumsum([len(section) for section in data.sections.values()])[:-1]
    sections = map(_accuracy, data.sections, np.split(right, cuts), np.split(covered, cuts), strict=True)
    return _accuracy(data.name, right, covered, sections if any(data.sections) else ())


def score_similarities(vectors: Vectors, data: Similarities, *, keep_case: bool = False) -> Score:
    rows, covered = _cover(vectors, data.name, data.pairs, keep_case)
    cosines = np.vecdot(*(unit(vectors.table.rows(column.tolist())) for column in rows.T))
    scores, correlation = np.array(data.scores)[covered], None
    if len(rows) and np.ptp(cosines) and np.ptp(scores):
        from scipy.stats import spearmanr

        correlation = 100 * float(spearmanr(cosines, scores).statistic)
    return Score(data.name, "spearman", correlation, len(rows), len(covered))
