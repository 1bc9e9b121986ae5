"""Training between the files of Stanford's `glove` program."""

from collections.abc import Iterator
from dataclasses import dataclass

from glovetools._native.records import to_single_tile
from glovetools.formats.counts import MAX_GROUP_SIZE, Counts, Layout
from glovetools.formats.model import Model
from glovetools.formats.records import RECORD
from glovetools.formats.stanford_binary import read_stanford_binary
from glovetools.formats.vector_files import write_vectors
from glovetools.formats.vocabulary import Vocabulary
from glovetools.formats.vocabulary_file import read_vocabulary
from glovetools.models.objectives import EXACT_RECORDS, TrainOptions
from glovetools.models.rows import ACCUMULATORS, VALUES
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source, open_input
from glovetools.runtime.job import Job
from glovetools.runtime.outputs import check_outputs
from glovetools.stages.tiling import counts_from_records, metered_records
from glovetools.stages.train import Trainer, require_memory


@dataclass(frozen=True)
class Inputs:
    records: str
    vocabulary: str
    parameters: str | None = None  # To start from.
    accumulators: str | None = None


@dataclass(frozen=True)
class Outputs:
    parameters: str  # A name, to which the epoch and the extension are added.
    accumulators: str | None
    text: bool
    binary: bool
    which: str  # This and the next two shape the parameters' text.
    biases: bool
    header: bool
    initial: bool  # Save before the first epoch too.
    every: int  # And after this many epochs, if it is above 0.

    def files(self, epoch: int | None) -> Iterator[tuple[int, str]]:
        """Yield each part with its path. The start is always saved as binary, which can be loaded."""
        number = "" if epoch is None else f".{epoch:03d}"
        extensions = [".bin"] * (self.binary or epoch == 0) + [".txt"] * self.text
        for part, name in ((VALUES, self.parameters), (ACCUMULATORS, self.accumulators)):
            yield from ((part, f"{name}{number}{extension}") for extension in extensions if name)

    def save(self, trainer: Trainer, epoch: int | None) -> None:
        for part, path in self.files(epoch):
            model, job = trainer.model(part), trainer.job
            if path.endswith(".bin"):
                write_vectors(path, model, "stanford", job)
            elif part == VALUES:
                write_vectors(
                    path, model, "glove", job, which=self.which, biases=self.biases, header=self.header
                )
            else:
                write_vectors(path, model, "glove", job, which="both", biases=True, unk=False)
            del model  # Before the next is copied out.


def _read_counts(source: Source, vocabulary: Vocabulary, job: Job) -> Counts:
    """Keep few records in the file's own order, in which Stanford's trainer takes them on one thread."""
    words, most = len(vocabulary), EXACT_RECORDS * RECORD.size
    is_small = words <= MAX_GROUP_SIZE and (source.size or len(source.peek(most + 1))) <= most
    batches = metered_records(source, words, "reading", job)
    if not is_small:
        return counts_from_records(batches, vocabulary, job)
    layout = Layout(words, words, 1, False)
    strip = layout.strip(to_single_tile(b"".join(batches)), 0)
    return Counts(vocabulary, layout, {"shuffle": {}}, iter([strip]))


def _read_start(path: str, part: int, vocabulary: Vocabulary, size: int) -> Model:
    with open_input(path, decompress=False) as source:
        model = read_stanford_binary(source, vocabulary, size)
    arrays = (model.word, model.context, model.word_bias, model.context_bias)
    if part == ACCUMULATORS and any(array is not None and array.min() <= 0 for array in arrays):
        raise DataError(f"{path}: holds a number that is not above 0, so these are not accumulators")
    return model


def train_records(
    inputs: Inputs, outputs: Outputs, options: TrainOptions, job: Job
) -> Iterator[tuple[int, float]]:
    """Train and save. Yields each epoch's number and cost."""
    check_outputs([path for _, path in outputs.files(None)], [inputs.records, inputs.vocabulary])
    vocabulary = read_vocabulary(inputs.vocabulary)
    require_memory(Layout.choose(len(vocabulary), len(vocabulary), False), options, job)
    paths = {VALUES: inputs.parameters, ACCUMULATORS: inputs.accumulators}
    starts = {
        part: _read_start(path, part, vocabulary, options.vector_size) for part, path in paths.items() if path
    }
    with open_input(inputs.records, decompress=False) as source:
        trainer = Trainer(_read_counts(source, vocabulary, job), options, job)
    while starts:
        part, model = starts.popitem()
        words, contexts = trainer.rows
        words.put(model.word, model.word_bias, part)
        contexts.put(model.context, model.context_bias, part)
        del model
    if outputs.initial:
        outputs.save(trainer, 0)
    for epoch in trainer.epochs():
        yield epoch, trainer.costs[-1]
        if outputs.every > 0 and epoch % outputs.every == 0:
            outputs.save(trainer, epoch)
    outputs.save(trainer, None)
