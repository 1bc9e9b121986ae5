"""`glove import`."""

import click

from glovetools.cli.export_counts import counts_format
from glovetools.cli.options import PATH, check_files, job_options, output_options
from glovetools.runtime.inputs import STANDARD, open_input
from glovetools.runtime.job import Job
from glovetools.stages.exchange import FORMATS, export_counts, import_counts


@click.command("import")
@click.argument("file", type=PATH, default=STANDARD)
@output_options(FORMATS)
@click.option("--vocab", type=PATH, help="The rows' words.  [default: those of the text, or else numbers]")
@click.option("--encoding", metavar="NAME", help="The encoding of text.  [default: utf-8]")
@job_options
def command(
    file: str, output: str, format_name: str | None, vocab: str | None, encoding: str | None, job: Job
) -> None:
    """Read counts from Stanford's records, SciPy's .npz, Matrix Market or `word context count` text.

    FILE's format is known by its content. Repeated pairs are summed, and a pair is not mirrored.

    \b
    Examples:
      glove import pairs.csv | glove train -o vectors.txt
      glove import matrix.npz --vocab vocab.txt -o counts.bin
    """
    chosen = counts_format(output, format_name)
    check_files([output], [file, vocab])
    with open_input(file) as source:
        export_counts(output, import_counts(source, vocab, job, encoding), chosen, job)
