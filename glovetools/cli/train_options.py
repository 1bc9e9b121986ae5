"""The options of `train`, which `run` takes too."""

import click

from glovetools.cli.options import PATH, Decorator, stack
from glovetools.cli.stage_options import seed_option
from glovetools.models.objectives import (
    ACCUMULATOR_KINDS,
    EXACT_RECORDS,
    MAX_DECAY,
    OBJECTIVES,
    WEIGHTINGS,
    TrainOptions,
)


def _option(name: str, kind: type | click.Choice[str], text: str) -> Decorator:
    """Leave the default to the objective, and show each one's."""
    field = name.replace("-", "_")
    own = [f"{key}: {value.defaults[field]}" for key, value in OBJECTIVES.items() if field in value.defaults]
    shown = "; ".join([f"default: {getattr(TrainOptions, field)}", *own])
    return click.option(f"--{name}", type=kind, help=f"{text}  [{shown}]")


train_options = stack(
    _option("objective", click.Choice(list(OBJECTIVES)), "What to fit. sgns gives the best vectors."),
    _option("vector-size", int, "Dimensions."),
    _option("iter", int, "Epochs."),
    _option("eta", float, "The first learning rate."),
    _option("decay", float, f"After n epochs the rate is eta / min(1 + decay * n, {MAX_DECAY})."),
    _option("shrink", float, "The share of each context vector that an early epoch forgets; 0 with --init."),
    _option("weighting", click.Choice(list(WEIGHTINGS)), "How a cell's weight grows with its count."),
    _option("alpha", float, "The weighting function's exponent."),
    _option("x-max", float, "The count at which the weighting function levels off."),
    _option("grad-clip", float, "The limit on a gradient's components."),
    _option(
        "accumulators",
        click.Choice(ACCUMULATOR_KINDS),
        "AdaGrad's sums: one for each vector, or, as in Stanford's trainer, one for each number. "
        f"Up to {EXACT_RECORDS:,} records, they are always full.",
    ),
    _option("negative", float, "Negative samples for each pair, under pmi and sgns."),
    _option("smoothing", float, "The exponent on the contexts' counts, under pmi and sgns."),
    _option("unobserved", float, "Draws of pairs that never occurred, for each record."),
    _option("tolerance", float, "Stop once an epoch lowers the cost by less than this fraction."),
    seed_option,
    click.option(
        "--init",
        type=PATH,
        metavar="VECTORS",
        help="Start from these vectors, matched by word. Their size and objective become the defaults.",
    ),
    _option("anchor", float, "How hard to pull words toward their --init vectors."),
    click.option("--checkpoint", type=PATH, metavar="FILE", help="Save progress here, and resume from it."),
    click.option(
        "--checkpoint-interval",
        type=float,
        metavar="SECONDS",
        help="Save at the first end of an epoch after this long.  [default: 300, or more for a slow disk]",
    ),
)
