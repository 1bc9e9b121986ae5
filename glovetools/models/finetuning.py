"""Starting from earlier vectors, and staying near them as in Dingwall and Potts's Mittens (2018)."""

import numpy as np
from xxhash import xxh3_64

from glovetools.formats.model import Model
from glovetools.formats.vector_table import default_which
from glovetools.formats.vocabulary import Vocabulary
from glovetools.models.objectives import OBJECTIVES, TrainOptions
from glovetools.models.rows import ACCUMULATORS, Rows
from glovetools.runtime.errors import DataError, OptionError


def objective_of(model: Model) -> str:
    """Return what a model was trained for. Other tools' files do not say, and get the default."""
    return str(model.settings.get("train", {}).get("objective", TrainOptions.objective))


class Start:
    """Earlier vectors, matched to a vocabulary by word."""

    def __init__(self, earlier: Model, vocabulary: Vocabulary, options: TrainOptions) -> None:
        if (size := earlier.word.shape[1]) != options.vector_size:
            raise OptionError(f"--init has {size} dimensions, but --vector-size is {options.vector_size}")
        index = earlier.vocabulary.index
        self._earlier, self._options = earlier, options
        self._sources = np.array([index.get(word, -1) for word in vocabulary.words])
        self._has_contexts = default_which(earlier) == "sum"
        self.known = int(np.count_nonzero(self._sources >= 0))
        if not self.known:
            raise DataError("--init has no word of this vocabulary; check the letter case of both")

    def _vectors(self, sources: np.ndarray) -> np.ndarray:
        """Return what users took as these words' vectors: word plus context."""
        vectors: np.ndarray = self._earlier.word[sources]
        context = self._earlier.context
        return vectors + context[sources] if self._has_contexts and context is not None else vectors

    def digest(self) -> str:
        digest = xxh3_64(self._sources >= 0)
        for sources in np.array_split(self._sources, len(self._sources) // 4096 + 1):
            digest.update(np.ascontiguousarray(self._vectors(sources[sources >= 0])))
        return digest.hexdigest()

    def apply(self, words: Rows, contexts: Rows) -> None:
        """Move known words to their earlier vectors. New words keep their random start."""
        earlier, tilt = self._earlier, self._options.tilt
        objective = self._options.objective
        learned = self._has_contexts and OBJECTIVES[objective].bias_rate > 0
        same_biases = learned and objective_of(earlier) == objective
        for (ids, word, word_bias), (_, context, context_bias) in zip(
            words.views(), contexts.views(), strict=True
        ):
            known = self._sources[ids] >= 0
            sources = self._sources[ids][known]
            # A single vector is shared between the two sides, with the random start to tell them apart.
            part = earlier.word[sources]
            if not self._has_contexts:
                part = part / (1 + tilt**-2) + word[known]
            word[known], context[known] = part / tilt, (self._vectors(sources) - part) * tilt
            if same_biases and earlier.word_bias is not None and earlier.context_bias is not None:
                word_bias[known], context_bias[known] = (
                    earlier.word_bias[sources],
                    earlier.context_bias[sources],
                )

    def pull(self, eta: float, words: Rows, contexts: Rows) -> None:
        """Take an epoch's AdaGrad step on anchor * |word + context - earlier|^2 / 2.

        The step is implicit, so no weight can overshoot.
        """
        rate, tilt = self._options.anchor * eta, self._options.tilt
        parts = zip(
            words.views(),
            contexts.views(),
            words.views(ACCUMULATORS),
            contexts.views(ACCUMULATORS),
            strict=True,
        )
        for (ids, word, _), (_, context, _), (_, word_sums, _), (_, context_sums, _) in parts:
            known = self._sources[ids] >= 0
            word_rate = rate * tilt / np.sqrt(word_sums[known], dtype=np.float64)
            context_rate = rate / tilt / np.sqrt(context_sums[known], dtype=np.float64)
            gap = word[known] * tilt + context[known] / tilt - self._vectors(self._sources[ids][known])
            gap = gap / (1 + word_rate * tilt + context_rate / tilt)
            word[known] -= word_rate * gap
            context[known] -= context_rate * gap
