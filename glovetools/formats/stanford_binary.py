"""Stanford's NAME.bin: float64 word rows, then context rows, each with its bias last. It holds no words."""

from typing import BinaryIO

import numpy as np

from glovetools.formats.model import Model
from glovetools.formats.records import begins_with_record
from glovetools.formats.vector_table import check_finite
from glovetools.formats.vocabulary import Vocabulary
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source

_CHUNK = 1 << 17  # Numbers.


def write_stanford_binary(file: BinaryIO, model: Model) -> None:
    """What the model lacks is written as zeros, so that word + context is still each word's vector."""
    words, size = model.word.shape
    step = _CHUNK // size + 1
    contexts = (model.context, model.context_bias) if model.contexts_are_words else (None, None)
    for vectors, biases in ((model.word, model.word_bias), contexts):
        for start in range(0, words, step):
            rows = np.zeros((min(step, words - start), size + 1), "<f8")
            if vectors is not None:
                rows[:, :size] = vectors[start : start + step]
            if biases is not None:
                rows[:, size] = biases[start : start + step]
            file.write(rows.data)


def read_stanford_binary(source: Source, vocabulary: Vocabulary, size: int | None = None) -> Model:
    """Read vectors of `size` dimensions, or of as many as the file's length implies."""
    if begins_with_record(source):
        raise DataError(f"{source.name}: holds Stanford's co-occurrence records, not vectors")
    numbers, length = bytearray(), 0
    while data := source.read(8 * _CHUNK):
        values = np.frombuffer(data, "<f8", len(data) // 8)
        with np.errstate(all="ignore"):
            numbers += values.astype(np.float32).data
        length += len(data)
    words = len(vocabulary)
    columns, spare = divmod(length, 16 * words)
    if spare or columns < 2 or size not in (None, columns - 1):
        wanted = f"{16 * words * (size + 1)} at {size} dimensions" if size else f"a multiple of {16 * words}"
        raise DataError(
            f"{source.name}: has {length} bytes, but Stanford's binary vectors for {words} words have "
            f"{wanted}; it is truncated, or was made with another vocabulary{' or size' if size else ''}"
        )
    rows = np.frombuffer(numbers, np.float32).reshape(2 * words, columns)
    check_finite(source.name, rows)
    word, context = (np.ascontiguousarray(half[:, :-1]) for half in (rows[:words], rows[words:]))
    return Model(vocabulary, word, context, rows[:words, -1].copy(), rows[words:, -1].copy())
