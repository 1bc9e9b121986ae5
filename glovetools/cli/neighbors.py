"""`glove neighbors`."""

import click

from glovetools.cli.options import PATH, check_files, job_options
from glovetools.cli.queries import answer_each, answer_options, open_vectors, typed_lines, vector_options
from glovetools.runtime.job import Job


@click.command("neighbors")
@click.argument("vectors", type=PATH)
@click.argument("words", nargs=-1, metavar="[WORD]...")
@answer_options
@vector_options
@job_options
def command(
    vectors: str,
    words: tuple[str, ...],
    top: int,
    as_json: bool,
    vocab: str | None,
    which: str | None,
    job: Job,
) -> None:
    """List the words nearest to each WORD, by cosine.

    With no WORD, each line of standard input is one. VECTORS is a model, or Stanford's or word2vec's
    text or binary file, compressed or not.

    \b
    Examples:
      glove neighbors vectors.txt frog toad
      glove neighbors model.bin --top 3 --json < words.txt
    """
    check_files([], [vectors, vocab])
    queries = words or typed_lines(vectors, "a word")
    space = open_vectors(vectors, vocab, which, job)
    answer_each(queries, lambda word: (word, space.most_similar(word, topn=top)), as_json)
