"""What the commands that read vectors share."""

import json
import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from glovetools.cli.options import PATH, stack
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.inputs import STANDARD
from glovetools.runtime.job import Job

if TYPE_CHECKING:
    from glovetools.vectors.space import Ranking, Vectors

vector_options = stack(
    click.option(
        "--vocab", type=PATH, help="The vocabulary, for Stanford's binary files, which hold no words."
    ),
    click.option(
        "--which",
        type=click.Choice(["word", "context", "sum", "both"]),
        help="A model's vectors to use; both puts them side by side.  "
        "[default: sum; word for an SVD or without contexts]",
    ),
)
method_option = click.option(
    "--method",
    type=click.Choice(["3cosadd", "3cosmul"], case_sensitive=False),
    default="3cosadd",
    show_default=True,
    help="Answer analogies by adding cosines or by multiplying them.",
)
answer_options = stack(
    click.option("-n", "--top", type=click.IntRange(1), default=10, show_default=True, help="Words to list."),
    click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each query."),
)


def open_vectors(path: str, vocab: str | None, which: str | None, job: Job) -> Vectors:
    from glovetools.formats.vector_files import read_vectors
    from glovetools.vectors.space import Vectors

    return Vectors(read_vectors(path, job, vocab=vocab), which, job)


def _width(text: str) -> int:
    """Count a terminal's cells."""
    return sum((unicodedata.east_asian_width(c) in "WF") + (not unicodedata.combining(c)) for c in text)


def echo_table(rows: Sequence[Sequence[str]], alignments: str) -> None:
    """Print columns, each aligned by its `<` or `>`."""
    from glovetools.vectors.figures import printable

    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, alignments, widths, strict=True)
        click.echo("  ".join(f"{c:{side}{width + len(c) - _width(c)}}" for c, side, width in cells).rstrip())


def typed_lines(vectors: str, what: str) -> Iterator[str]:
    """Return the lines of standard input, each as soon as it is whole."""
    if vectors == STANDARD:
        raise OptionError(f"standard input holds the vectors, so name {what} on the command line")

    def lines() -> Iterator[str]:
        if os.isatty(0):
            click.echo(f"Type {what} on each line. Ctrl-D ends.", err=True)
        with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="surrogateescape", closefd=False) as file:
            yield from (word for line in file if (word := line.strip(" \t\n")))

    return lines()


def answer_each(queries: Iterable[str], search: Callable[[str], tuple[str, Ranking]], as_json: bool) -> None:
    """Print the title and the words that `search` finds. A query that fails ends no others."""
    from glovetools.vectors.space import UnknownWordError

    context, failed, shown = click.get_current_context(), False, False
    for query in queries:
        try:
            title, ranking = search(query)
        except (UnknownWordError, DataError) as error:
            failed = True
            click.echo(f"{context.command_path}: error: {context.params['vectors']}: {error}", err=True)
            if as_json:
                close = error.close if isinstance(error, UnknownWordError) else []
                click.echo(json.dumps({"query": query, "error": str(error), "close": close}))
            continue
        if as_json:
            results = [{"word": word, "score": round(score, 6)} for word, score in ranking]
            click.echo(json.dumps({"query": query, "results": results}))
        else:
            echo_table([[""]] * shown + [[title]], "<")
            echo_table([["", word, f"{score:.4f}"] for word, score in ranking], "<<>")
            shown = True
    if failed:
        context.exit(1)
