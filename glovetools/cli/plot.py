"""`glove plot`."""

import click

from glovetools.cli.options import PATH, check_files, job_options
from glovetools.cli.queries import open_vectors, vector_options
from glovetools.runtime.inputs import STANDARD
from glovetools.runtime.job import Job


@click.command("plot")
@click.argument("vectors", type=PATH)
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option(
    "-o", "--output", type=PATH, default=STANDARD, help="A .png or .svg file.  [default: standard output]"
)
@click.option(
    "--format", "format_name", type=click.Choice(["png", "svg"]), help="[default: by the extension, or png]"
)
@click.option(
    "-n", "--top", type=click.IntRange(0), default=8, show_default=True, help="Neighbours of each word."
)
@click.option(
    "--cost", is_flag=True, help="Every argument is a native model or a --report: compare their costs."
)
@vector_options
@job_options
def command(
    vectors: str,
    words: tuple[str, ...],
    output: str,
    format_name: str | None,
    top: int,
    cost: bool,
    vocab: str | None,
    which: str | None,
    job: Job,
) -> None:
    """Draw each WORD and its neighbours in two dimensions or, with no WORD, a run's cost by epoch.

    \b
    Examples:
      glove plot vectors.txt frog piano paris -o words.png
      glove plot model.bin -o cost.svg
      glove plot --cost model.bin report.json -o costs.png
    """
    from glovetools.vectors.figures import check_picture
    from glovetools.vectors.plots import plot_costs, plot_words, read_costs

    format_name = check_picture(output, format_name)
    check_files([output], [vectors, vocab, *(words if cost else ())], binary=format_name == "png")
    if cost or not words:
        plot_costs(output, {path: read_costs(path) for path in (vectors, *words)}, job.progress, format_name)
    else:
        plot_words(output, open_vectors(vectors, vocab, which, job), words, top, format_name)
