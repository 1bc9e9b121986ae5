"""Every file of vectors: written by the format's name, and read by content."""

import contextlib
from pathlib import Path

from glovetools.formats.container import Reader, is_native
from glovetools.formats.model import Model, read_model, write_model
from glovetools.formats.stanford_binary import read_stanford_binary, write_stanford_binary
from glovetools.formats.vector_array import write_array
from glovetools.formats.vector_table import Table
from glovetools.formats.vector_text import read_head, read_text, write_rows, write_text
from glovetools.formats.word2vec_binary import read_word2vec_binary, write_word2vec_binary
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.inputs import STANDARD, Source, StrPath, open_input
from glovetools.runtime.job import Job
from glovetools.runtime.outputs import check_outputs, extension, is_stream, open_output

FORMATS = ("native", "glove", "word2vec", "word2vec-binary", "stanford", "npy", "projector")
_LABELS = {"npy": ".words.txt", "projector": ".metadata.tsv"}  # These keep their words in a second file.
_DEVICES = ("/dev", "/dev/fd")


def is_binary(format_name: str) -> bool:
    return format_name not in ("glove", "word2vec", "projector")


def labels_path(path: StrPath, format_name: str) -> Path | None:
    """Return the file beside `path` that its words go to, if they go to one."""
    if (
        format_name not in _LABELS
        or path == STANDARD
        or is_stream(path)
        or str(Path(path).parent) in _DEVICES
    ):
        return None
    name = Path(path).name
    return Path(path).with_name(name[: name.lower().rfind(extension(path))] + _LABELS[format_name])


def write_vectors(
    path: StrPath,
    model: Model,
    format_name: str,
    job: Job,
    *,
    which: str | None = None,
    biases: bool = False,
    header: bool = False,
    unk: bool | None = None,
) -> None:
    """Write the rows that `Table.choose` picks. Without `which`, native and stanford hold the whole model.

    `header` puts a `rows columns` line on Stanford's text. `unk` adds Stanford's last row to text, or
    leaves it out; by default only the words of Stanford's text get it.
    """
    if format_name not in FORMATS:
        raise OptionError(f"--format must be one of {', '.join(FORMATS)}, not {format_name!r}")
    table = Table.choose(model, which, biases=biases)
    if format_name in ("native", "stanford") and which:
        model = Model(table.vocabulary, table.rows(), settings=model.settings, costs=model.costs)
    if format_name in ("word2vec", "word2vec-binary", "projector"):
        table = table.with_plain_words(job)
    if unk is None:
        unk = format_name == "glove" and (model.contexts_are_words or which != "context")
    with contextlib.ExitStack() as stack:
        if labels := labels_path(path, format_name):
            check_outputs([path, labels])
            (words := stack.enter_context(open_output(labels))).write(table.vocabulary.text)
            words.flush()  # So that a full disk shows before either file is replaced.
        elif format_name in _LABELS:
            job.progress.note("writing the numbers alone; name a file with -o to get the words beside it")
        file = stack.enter_context(open_output(path))
        match format_name:
            case "native":
                write_model(file, model)
            case "glove" | "word2vec":
                write_text(file, table, job, header=header or format_name == "word2vec", unk=unk)
            case "word2vec-binary":
                write_word2vec_binary(file, table)
            case "stanford":
                write_stanford_binary(file, model)
            case "npy":
                write_array(file, table)
            case "projector":
                write_rows(file, table, job, labelled=False, separator="\t")


def read_source(source: Source, job: Job, *, vocab: StrPath | None = None) -> Model:
    """Read vectors from an open file. `vocab` names the words of Stanford's binary file."""
    if not source.peek(1) or is_native(source):
        return read_model(Reader(source, "model", mapped=True))
    head = read_head(source)
    if head.lacks_words or source.peek(6) == b"\x93NUMPY":
        raise DataError(
            f"{source.name}: holds rows of numbers without their words; use the model that it came from"
            + ("; if its words are such numbers, begin it with a line `ROWS COLUMNS`" if head.is_text else "")
        )
    if head.is_text:
        return read_text(source, head, job)
    if head.shape:
        source.read(head.size)
        return read_word2vec_binary(source, *head.shape, job)
    if vocab is None:
        raise DataError(
            f"{source.name}: is not a glove model, UTF-8 text vectors or word2vec's binary; if it is "
            "Stanford's binary, name its vocabulary with --vocab (for --init, in `glove export` first)"
        )
    from glovetools.formats.vocabulary_file import read_vocabulary

    job.require(source.size or 0, f"loading {source.name}")
    return read_stanford_binary(source, read_vocabulary(vocab))


def read_vectors(path: StrPath, job: Job, *, vocab: StrPath | None = None) -> Model:
    """Read a file of vectors. A native model on disk is mapped, so its arrays are read-only."""
    with open_input(path) as source:
        return read_source(source, job, vocab=vocab)
