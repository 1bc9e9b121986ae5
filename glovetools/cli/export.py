"""`glove export`."""

import click

from glovetools.cli import export_counts
from glovetools.cli.options import PATH, check_files, job_options, output_options
from glovetools.cli.queries import vector_options
from glovetools.formats.extensions import choose_format
from glovetools.formats.vector_files import (
    FORMATS,
    is_binary,
    labels_path,
    read_source,
    write_vectors,
)
from glovetools.runtime.errors import OptionError
from glovetools.runtime.inputs import STANDARD, open_input
from glovetools.runtime.job import Job


@click.command("export")
@click.argument("file", type=PATH, default=STANDARD)
@output_options(dict.fromkeys([*FORMATS, *export_counts.FORMATS]))
@vector_options
@click.option("--biases", is_flag=True, help="Put each vector's bias behind it.")
@click.option("--header", is_flag=True, help="Begin Stanford's text with a `rows columns` line.")
@click.option(
    "--unk/--no-unk", default=None, help="End text with Stanford's <unk> row.  [default: in glove only]"
)
@job_options
def command(
    file: str,
    output: str,
    format_name: str | None,
    vocab: str | None,
    which: str | None,
    biases: bool,
    header: bool,
    unk: bool | None,
    job: Job,
) -> None:
    """Write vectors, counts or a vocabulary in another format.

    \b
    Formats of vectors:
      glove            .txt  Stanford's text
      word2vec         .vec  word2vec's text, for gensim and spaCy
      word2vec-binary        word2vec's binary
      stanford               Stanford's binary
      npy              .npy  NumPy, with the words in NAME.words.txt
      projector        .tsv  TensorFlow's projector, with NAME.metadata.tsv

    \b
    Formats of counts:
      stanford               Stanford's records
      npz, mtx               SciPy's sparse matrix, Matrix Market
      text, tsv, csv         a word, a context and a count on each line

    --format vocabulary writes the words of any native file as `word count` lines.

    \b
    Examples:
      glove export model.bin -o vectors.vec
      glove export model.bin --which both --biases -o everything.txt
      glove export glove.6B.300d.txt.gz -o model.bin
      glove export counts.bin -o counts.npz
    """
    check_files([output], [file, vocab])
    with open_input(file) as source:
        if export_counts.handles(source, format_name):
            if which or biases or header or unk is not None:
                raise OptionError("--which, --biases, --header and --unk apply only to vectors; drop them")
            return export_counts.export(source, output, format_name, vocab, job)
        format_name = choose_format(output, format_name, "vectors")
        if format_name not in FORMATS and source.peek(1):
            raise OptionError(
                f"{format_name} is a format of counts, which `glove import` reads from other tools; "
                f"vectors go to {', '.join(FORMATS)}, of which glove and word2vec are text"
            )
        check_files([output, labels_path(output, format_name)], [file, vocab], binary=is_binary(format_name))
        model = read_source(source, job, vocab=vocab)
    write_vectors(output, model, format_name, job, which=which, biases=biases, header=header, unk=unk)
