"""`glove ratios`."""

import json
import math

import click

from glovetools.cli.options import PATH, check_files, job_options
from glovetools.cli.queries import echo_table
from glovetools.cli.stage_options import records_vocab_option
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import open_input
from glovetools.runtime.job import Job
from glovetools.stages.tiling import open_counts
from glovetools.vectors.ratios import Ratio, compare
from glovetools.vectors.space import UnknownWordError


def _cells(item: Ratio) -> list[str]:
    return [
        item.context,
        *(f"{probability:.2e}" if probability else "0" for probability in item.probabilities),
        "n/a" if math.isnan(item.ratio) else f"{item.ratio:.3g}",
        *(f"{count:.2f}" if count else "0" for count in item.counts),
    ]


@click.command("ratios")
@click.argument("counts", type=PATH)
@click.argument("first")
@click.argument("second")
@click.argument("probes", nargs=-1, metavar="[PROBE]...")
@click.option(
    "-n",
    "--top",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    help="Contexts to list for each word.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@records_vocab_option
@job_options
def command(
    counts: str,
    first: str,
    second: str,
    probes: tuple[str, ...],
    top: int,
    as_json: bool,
    vocab: str | None,
    job: Job,
) -> None:
    """Print P(k | FIRST), P(k | SECOND) and their ratio for each PROBE k.

    With no PROBE, list the contexts that best tell the two words apart: those of FIRST, then those of
    SECOND. They are ranked by a confidence bound on the ratio, so small counts prove little.

    \b
    Examples:
      glove ratios counts.bin ice steam solid gas water fashion
      glove ratios counts.bin ice steam --top 5 --json
    """
    check_files([], [counts, vocab])
    with open_input(counts) as source:
        try:
            found = compare(open_counts(source, vocab, job), first, second, job, probes, top)
        except UnknownWordError as error:
            raise DataError(f"{source.name}: {error}") from None
    if not found.ratios:
        job.progress.note("ratios: no context is frequent enough to tell these words apart; name some probes")
    if as_json:
        results = [
            vars(item) | {"ratio": item.ratio if math.isfinite(item.ratio) else None} for item in found.ratios
        ]
        click.echo(json.dumps({"words": [first, second], "totals": found.totals, "results": results}))
    else:
        head = ["k", f"P(k|{first})", f"P(k|{second})", "ratio", f"X({first},k)", f"X({second},k)"]
        echo_table([head, *map(_cells, found.ratios)], "<>>>>>")
