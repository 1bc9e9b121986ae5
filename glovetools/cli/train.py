from typing import Any

import click

from glovetools.cli.options import PATH, check_files, job_options, output_options
from glovetools.cli.stage_options import records_vocab_option
from glovetools.cli.train_options import train_options
from glovetools.formats.extensions import choose_format
from glovetools.formats.vector_files import FORMATS, is_binary, labels_path, read_vectors, write_vectors
from glovetools.runtime.inputs import STANDARD, open_input
from glovetools.runtime.job import Job
from glovetools.stages.checkpoints import hold_checkpoint
from glovetools.stages.tiling import open_counts
from glovetools.stages.train import take_train_options, train_model


@click.command("train")
@click.argument("counts", type=PATH, default=STANDARD)
@output_options(FORMATS)
@records_vocab_option
@train_options
@job_options
def command(
    counts: str,
    output: str,
    format_name: str | None,
    vocab: str | None,
    init: str | None,
    checkpoint: str | None,
    checkpoint_interval: float | None,
    job: Job,
    **keywords: Any,
) -> None:
    """Fit vectors to COUNTS, shuffled or not.

    \b
    Examples:
      glove train shuffled.bin -o vectors.txt
      glove train shuffled.bin --vector-size 300 --checkpoint night.ckpt -o model.bin
    """
    format_name = choose_format(output, format_name, "vectors")
    outputs = [output, labels_path(output, format_name), checkpoint]
    check_files(outputs, [counts, vocab, init], binary=is_binary(format_name))
    earlier = read_vectors(init, job) if init else None
    options = take_train_options(keywords, earlier)
    with hold_checkpoint(checkpoint, checkpoint_interval) as held, open_input(counts) as source:
        model = train_model(open_counts(source, vocab, job), options, job, held, earlier)
        write_vectors(output, model, format_name, job)
