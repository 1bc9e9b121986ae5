"""`glove biases`."""

from pathlib import Path
from typing import Any

import click

from glovetools.cli.options import PATH, check_files, job_options
from glovetools.cli.queries import echo_table
from glovetools.cli.stage_options import records_vocab_option, seed_option
from glovetools.models.objectives import TrainOptions
from glovetools.runtime.errors import OptionError
from glovetools.runtime.inputs import STANDARD, open_input
from glovetools.runtime.job import Job
from glovetools.stages.tiling import open_counts
from glovetools.vectors.bias_files import open_folder, show, write_study
from glovetools.vectors.biases import EPOCHS, X_MAXES, plan_runs, study_biases


@click.command("biases")
@click.argument("counts", type=PATH, default=STANDARD)
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="The folder to write to.")
@records_vocab_option
@click.option("--iter", "epochs", default=EPOCHS, show_default=True, help="Epochs.")
@click.option(
    "--x-max",
    "x_maxes",
    type=float,
    multiple=True,
    default=X_MAXES,
    show_default=True,
    help="Train once for each.",
)
@click.option(
    "--min-count",
    type=click.IntRange(0),
    default=0,
    help="Compare only words seen this often. Training still uses them all.",
)
@click.option("--vector-size", default=TrainOptions.vector_size, show_default=True, help="Dimensions.")
@click.option("--eta", default=TrainOptions.eta, show_default=True, help="The first learning rate.")
@click.option(
    "--alpha", default=TrainOptions.alpha, show_default=True, help="The weighting function's exponent."
)
@seed_option
@job_options
def command(counts: str, output: str, vocab: str | None, min_count: int, job: Job, **keywords: Any) -> None:
    """Train GloVe on COUNTS, and correlate its biases with the words' log counts after each epoch.

    This is the experiment of Shi and Liu (2014). DIR gets their two figures, correlation.png and
    biases.png, and the numbers behind them, correlation.csv and biases.csv.

    \b
    Examples:
      glove biases counts.bin -o study
      glove biases counts.bin --x-max 5 --x-max 50 --iter 20 --min-count 100 -o study
    """
    plans = plan_runs(**keywords)
    if output == STANDARD:
        raise OptionError("-o must name a folder, since there are four files to write")
    with open_folder(Path(output)) as paths, open_input(counts) as source:
        check_files(paths, [counts, vocab])
        study = study_biases(open_counts(source, vocab, job), plans, job, min_count)
        write_study(paths, study, job.progress)
    rows = [
        [f"{run.x_max:g}", str(epoch), *map(show, run.correlations[epoch - 1])]
        for run in study.runs
        for epoch in sorted({1, len(run.costs)})
    ]
    echo_table([["x-max", "epoch", "R word", "R context", "R sum"], *rows], ">>>>>")
