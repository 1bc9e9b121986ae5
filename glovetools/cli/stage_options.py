"""The options of `vocab` and `cooccur`, which `run` takes too."""

import click

from glovetools.cli.options import PATH, stack
from glovetools.formats.tokens import ERRORS

corpus_argument = click.argument("corpus", nargs=-1, type=PATH)

text_options = stack(
    click.option("--lowercase", is_flag=True, help="Fold letters to lower case."),
    click.option("--tokenize", is_flag=True, help="Read raw prose: a token is a run of letters and digits."),
    click.option("--encoding", metavar="NAME", help="The text's encoding.  [default: utf-8]"),
    click.option(
        "--errors",
        type=click.Choice(ERRORS),
        help="Refuse invalid bytes, or skip the tokens that hold them.  [default: strict]",
    ),
)

vocab_options = stack(
    click.option("--min-count", type=int, help="Drop words rarer than this.  [default: 5]"),
    click.option("--max-vocab", type=int, help="Keep only this many words.  [default: no limit]"),
)

cooccur_options = stack(
    click.option("--window-size", type=int, help="Words of context on each side.  [default: 15]"),
    click.option(
        "--symmetric/--no-symmetric",
        default=None,
        help="Count both (left, right) and (right, left).  [default: both]",
    ),
    click.option(
        "--distance-weighting",
        type=click.Choice(["harmonic", "flat"]),
        help="A pair at distance d adds 1/d, or 1.  [default: harmonic]",
    ),
    click.option(
        "--context",
        type=click.Choice(["window", "document"]),
        help="A word's contexts: its neighbours, or its line.  [default: window]",
    ),
)

records_vocab_option = click.option(
    "--vocab", type=PATH, help="The vocabulary of Stanford's records, which hold no words."
)
seed_option = click.option("--seed", type=int, help="The same seed gives the same bytes.  [default: 1]")
