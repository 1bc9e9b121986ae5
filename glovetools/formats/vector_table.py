"""A labelled row for each word: what a file of vectors holds, chosen from a model's arrays."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from glovetools._native.words import skip_lines
from glovetools.formats.model import Floats, Model
from glovetools.formats.vocabulary import MAX_WORDS, Vocabulary
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.job import Job

WHICH = ("word", "context", "sum", "both")
MAX_COLUMNS = 1 << 17
_CHUNK = 1 << 17  # Numbers.


def default_which(model: Model) -> str:
    """Say what users take as a word's vector."""
    paired = model.context is not None and model.contexts_are_words
    # In an SVD of a symmetric matrix, word + context cancels each dimension with a negative eigenvalue.
    return "sum" if paired and "svd" not in model.settings else "word"


@dataclass(frozen=True)
class Table:
    """Rows are put together only when asked for, so a table takes no memory of its own."""

    vocabulary: Vocabulary
    blocks: list[list[Floats]]  # Side by side. Each is the sum of its arrays.

    @classmethod
    def choose(cls, model: Model, which: str | None = None, *, biases: bool = False) -> Self:
        """Pick one of WHICH, with each vector's bias behind it if `biases`."""
        which = which or default_which(model)
        if which not in WHICH:
            raise OptionError(f"--which must be one of {', '.join(WHICH)}, not {which!r}")
        vocabulary, sides = model.vocabulary, [(model.word, model.word_bias)]
        if which != "word":
            if model.context is None:
                raise OptionError(f"--which {which} needs context vectors, and there are none; drop it")
            if not model.contexts_are_words:
                if which != "context":
                    raise OptionError(f"--which {which}: these contexts are not words; pick word or context")
                vocabulary = Vocabulary.from_words(map(str, range(1, len(model.context) + 1)))
            sides = [*([] if which == "context" else sides), (model.context, model.context_bias)]
        blocks = []
        for group in [sides] if which == "sum" else [[side] for side in sides]:
            blocks.append([vectors for vectors, _ in group])
            if biases:
                blocks.append([bias[:, None] for _, bias in group if bias is not None])
                if len(blocks[-1]) < len(group):
                    raise OptionError("--biases needs a model that has biases, and this has none; drop it")
        return cls(vocabulary, blocks)

    def __len__(self) -> int:
        return len(self.vocabulary)

    @property
    def columns(self) -> int:
        return sum(int(block[0].shape[1]) for block in self.blocks)

    def rows(self, span: slice | list[int] = slice(None)) -> Floats:
        """Return some rows. They may be a view of the model."""
        parts = [sum((other[span] for other in rest), first[span]) for first, *rest in self.blocks]
        return np.ascontiguousarray(np.hstack(parts) if len(parts) > 1 else parts[0], np.float32)

    def chunks(self) -> Iterator[tuple[slice, bytes]]:
        """Yield spans of about half a megabyte of numbers, with their lines of the vocabulary."""
        step, at = max(_CHUNK // self.columns, 1), 0
        for start in range(0, len(self), step):
            begin, at = at, skip_lines(self.vocabulary.text, at, step)
            yield slice(start, start + step), self.vocabulary.text[begin:at]

    def with_plain_words(self, job: Job) -> Self:
        """Respell the words that other tools cannot load: those with a blank in them, or not in UTF-8."""
        if all(_is_plain(labels) for _, labels in self.chunks()):
            return self
        lines = self.vocabulary.text.split(b"\n")[:-1]
        taken, changed = set(lines), []
        for row, line in enumerate(lines):
            if not _is_plain(line + b"\n"):
                plain = line.decode("utf-8", "backslashreplace").encode().translate(_UNDERSCORES) or b"_"
                while plain in taken:
                    plain += b"_"
                taken.add(plain)
                lines[row] = plain
                changed.append((line.decode("utf-8", "replace"), plain.decode()))
        job.progress.note(
            f"respelled {len(changed):,} of the words, since this format allows only UTF-8 without blanks: "
            "{!r} is now {!r}".format(*changed[0])
        )
        return replace(self, vocabulary=Vocabulary(b"\n".join(lines) + b"\n", self.vocabulary.counts))


_UNDERSCORES = bytes.maketrans(b" \t\r", b"___")


def _is_plain(lines: bytes) -> bool:
    clean = lines.decode("utf-8", "ignore").encode().translate(_UNDERSCORES)
    return clean == lines and b"\n\n" not in b"\n" + lines


def check_shape(name: str, rows: int, columns: int, job: Job) -> None:
    """Refuse a file of vectors as soon as it is known to be too large."""
    if rows > MAX_WORDS or not 0 < columns <= MAX_COLUMNS:
        raise DataError(
            f"{name}: has {rows:,} rows of {columns:,} numbers; "
            f"the limits are {MAX_WORDS:,} rows, of 1 to {MAX_COLUMNS:,} numbers"
        )
    job.require(4 * rows * columns, f"loading {name}")


def check_finite(name: str, rows: Floats) -> None:
    # The extremes carry any NaN, and need no array of flags.
    if not np.isfinite([rows.min(), rows.max()]).all():
        row = np.isfinite(rows).all(axis=1).argmin() + 1
        raise DataError(f"{name}: row {row} holds a number that is not finite; make the file again")


def gather(name: str, words: bytes, numbers: bytearray, job: Job) -> Model:
    """Make a model of lines of words and their rows. Of a word that is there twice, the first row counts."""
    lines = words.split(b"\n")[:-1]
    if not lines:
        raise DataError(f"{name}: holds no vectors")
    rows = np.frombuffer(numbers, "<f4").reshape(len(lines), -1)
    if len(set(lines)) < len(lines):
        first: dict[bytes, int] = {}
        repeats = [row for row, line in enumerate(lines) if first.setdefault(line, row) != row]
        word = lines[repeats[0]]
        job.progress.note(
            f"{name}: the word {word.decode('utf-8', 'replace')!r} is in row {first[word] + 1} and again in "
            f"row {repeats[0] + 1}; kept the first (repeated rows in all: {len(repeats):,})"
        )
        words, rows = b"\n".join(first) + b"\n", np.delete(rows, repeats, axis=0)
    return Model(Vocabulary(words, array("q", bytes(8 * len(rows)))), rows)
