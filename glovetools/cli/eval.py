"""`glove eval`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from glovetools.cli.options import PATH, check_files, job_options
from glovetools.cli.queries import echo_table, method_option, open_vectors, vector_options
from glovetools.runtime.job import Job

if TYPE_CHECKING:
    from glovetools.vectors.evaluation import Score


def _figure(score: float | None) -> str:
    return "n/a" if score is None else f"{score:.1f}"


def _row(name: str, measure: str, result: Score) -> list[str]:
    share = 1000 * result.covered // result.total / 10  # Rounded down, so that 100% means all.
    return [name, measure, _figure(result.score), f"{result.covered}/{result.total}", f"{share:.1f}%"]


@click.command("eval")
@click.argument("vectors", type=PATH)
@click.argument("sets", type=PATH, nargs=-1, required=True, metavar="SET...")
@click.option("--column", metavar="N|NAME", help="The score's column in the similarity sets, counted from 1.")
@click.option("--keep-case", is_flag=True, help="Look words up as the sets spell them, not lowercased.")
@method_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@vector_options
@job_options
def command(
    vectors: str,
    sets: tuple[str, ...],
    column: str | None,
    keep_case: bool,
    method: str,
    as_json: bool,
    vocab: str | None,
    which: str | None,
    job: Job,
) -> None:
    """Score vectors on analogy and similarity sets, as their authors publish them.

    Analogies get their accuracy in percent, and pairs of words Spearman's correlation times 100. Only
    questions and pairs whose words all have vectors are scored, so compare coverage as well as scores.

    \b
    Examples:
      glove eval vectors.txt questions-words.txt SimLex-999.txt
      glove eval model.bin ratings.csv --column 4 --json
    """
    from glovetools.formats.evaluation_sets import Analogies, read_set
    from glovetools.vectors.evaluation import score_analogies, score_similarities

    check_files([], [vectors, vocab, *sets])
    data = [read_set(path, column) for path in sets]
    space = open_vectors(vectors, vocab, which, job)
    results = [
        score_analogies(space, each, multiply=method == "3cosmul", keep_case=keep_case)
        if isinstance(each, Analogies)
        else score_similarities(space, each, keep_case=keep_case)
        for each in data
    ]
    scores = [result.score for result in results if result.score is not None]
    mean = sum(scores) / len(scores) if len(scores) == len(results) else None
    job.report["eval"] = summary = {"sets": [asdict(result) for result in results], "mean": mean}
    if as_json:
        click.echo(json.dumps(summary, indent=2))
        return
    rows = [["set", "measure", "score", "covered", ""]]
    for each, result in zip(data, results, strict=True):
        detail = method if isinstance(each, Analogies) else f"column {each.column}"
        rows.append(_row(result.name, f"{result.measure} ({detail})", result))
        rows += [_row(f"  {section.name or '(no section)'}", "", section) for section in result.sections]
    if len(results) > 1:
        rows.append(["mean", "", _figure(mean), "", ""])
    echo_table(rows, "<<>>>")
