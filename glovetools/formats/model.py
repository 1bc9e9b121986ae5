"""Trained vectors, and their native file."""

from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from glovetools.formats.container import Reader, Settings, Writer
from glovetools.formats.vocabulary import Vocabulary, read_sections, write_sections

type Floats = NDArray[np.float32]

_ARRAYS = {"word": "word", "context": "context", "word_bias": "wbias", "context_bias": "cbias"}


@dataclass(frozen=True)
class Model:
    """Files of other tools may hold no more than `word`."""

    vocabulary: Vocabulary
    word: Floats
    context: Floats | None = None
    word_bias: Floats | None = None
    context_bias: Floats | None = None
    contexts_are_words: bool = True  # False where they are numbered, as documents are.
    settings: Settings = field(default_factory=dict)
    costs: list[float] = field(default_factory=list)  # One for each epoch.


def write_model(file: BinaryIO, model: Model) -> None:
    arrays = {tag: values for name, tag in _ARRAYS.items() if (values := getattr(model, name)) is not None}
    writer = Writer(
        file,
        "model",
        model.settings,
        vector_size=model.word.shape[1],
        contexts=0 if model.context is None else len(model.context),
        contexts_are_words=model.contexts_are_words,
        costs=model.costs,
    )
    write_sections(writer, [model.vocabulary])
    for tag, values in arrays.items():
        writer.write(tag, np.ascontiguousarray(values, "<f4").data)
    writer.finish()


def read_model(reader: Reader) -> Model:
    """Read the rest of a model's file. A mapped reader gives read-only arrays."""
    vocabulary = read_sections(reader)
    size, contexts = reader.field("vector_size", int), reader.field("contexts", int)
    square, costs = reader.field("contexts_are_words", bool), reader.field("costs", list)
    words = len(vocabulary)
    if size < 1 or contexts < 0 or (square and contexts not in (0, words)):
        raise reader.damaged("its shape is impossible")
    if not all(isinstance(cost, float) for cost in costs):
        raise reader.damaged("its costs are not numbers")

    def array(tag: str, rows: int, *width: int) -> Floats:
        return np.frombuffer(reader.read(tag, 4 * rows * max(width, default=1)), "<f4").reshape(rows, *width)

    word = array("word", words, size)
    context = array("context", contexts, size) if contexts else None
    word_bias = array("wbias", words) if reader.peek() == "wbias" else None
    context_bias = array("cbias", contexts) if reader.peek() == "cbias" else None
    reader.finish()
    return Model(vocabulary, word, context, word_bias, context_bias, square, reader.settings, costs)
