"""`glove analogy`."""

import re
from typing import TYPE_CHECKING

import click

from glovetools.cli.options import PATH, check_files, job_options
from glovetools.cli.queries import (
    answer_each,
    answer_options,
    method_option,
    open_vectors,
    typed_lines,
    vector_options,
)
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.job import Job

if TYPE_CHECKING:
    from glovetools.vectors.space import Ranking


@click.command("analogy")
@click.argument("vectors", type=PATH)
@click.argument("words", nargs=-1, metavar="[A B C]")
@method_option
@answer_options
@vector_options
@job_options
def command(
    vectors: str,
    words: tuple[str, ...],
    method: str,
    top: int,
    as_json: bool,
    vocab: str | None,
    which: str | None,
    job: Job,
) -> None:
    """Complete "A is to B as C is to ...".

    With no words, each line of standard input holds three. The answers never include A, B or C.

    \b
    Examples:
      glove analogy vectors.txt man king woman
      glove analogy model.bin france paris italy --method 3cosmul --top 3
    """
    if len(words) not in (0, 3):
        raise OptionError(f"an analogy takes three words, as in `man king woman`, not {len(words)}")
    check_files([], [vectors, vocab])
    queries = [" ".join(words)] if words else typed_lines(vectors, "three words")
    space = open_vectors(vectors, vocab, which, job)
    rank = space.most_similar_cosmul if method == "3cosmul" else space.most_similar

    def search(query: str) -> tuple[str, Ranking]:
        match words or re.split("[ \t]+", query):
            case [a, b, c]:
                return f"{a} is to {b} as {c} is to", rank([b, c], [a], top)
        raise DataError(f"expected three words on a line, but found {query[:60]!r}")

    answer_each(queries, search, as_json)
