"""`glove svd`."""

from typing import Any

import click

from glovetools.cli.options import PATH, Decorator, check_files, job_options, output_options
from glovetools.cli.stage_options import records_vocab_option, seed_option
from glovetools.formats.extensions import choose_format
from glovetools.formats.vector_files import FORMATS, is_binary, labels_path, write_vectors
from glovetools.runtime.inputs import STANDARD, open_input
from glovetools.runtime.job import Job
from glovetools.stages.svd import TRANSFORMS, SvdOptions, factorize
from glovetools.stages.tiling import open_counts


def _option(name: str, kind: type | click.Choice[str], text: str) -> Decorator:
    default = getattr(SvdOptions, name.replace("-", "_"))
    return click.option(f"--{name}", type=kind, help=f"{text}  [default: {default}]")


@click.command("svd")
@click.argument("counts", type=PATH, default=STANDARD)
@output_options(FORMATS)
@records_vocab_option
@_option("transform", click.Choice(TRANSFORMS), "Factorise x, log(1 + x), or max(PMI - log k, 0).")
@_option("vector-size", int, "Dimensions.")
@_option("negative", float, "The shift k, under ppmi.")
@_option("smoothing", float, "The exponent on the contexts' counts, under ppmi.")
@_option("power", float, "Words get U S^power, and contexts V S^(1 - power).")
@seed_option
@job_options
def command(
    counts: str, output: str, format_name: str | None, vocab: str | None, job: Job, **keywords: Any
) -> None:
    """Make vectors from a truncated SVD of COUNTS. The matrix must fit in memory, at 8 bytes a cell.

    Formats with one vector for each word get the word vectors alone, not word + context.

    \b
    Examples:
      glove svd counts.bin --vector-size 100 -o vectors.txt
      glove vocab corpus.txt | glove cooccur --context document | glove svd -o lsa.bin
    """
    options, format_name = SvdOptions.create(**keywords), choose_format(output, format_name, "vectors")
    check_files([output, labels_path(output, format_name)], [counts, vocab], binary=is_binary(format_name))
    with open_input(counts) as source:
        model = factorize(open_counts(source, vocab, job), options, job)
    write_vectors(output, model, format_name, job)
