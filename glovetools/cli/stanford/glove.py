import os
import time
from typing import Any

import click

from glovetools.cli.main import run_program
from glovetools.cli.options import PATH
from glovetools.cli.stanford.flags import choose_seed, flag, make_job, program, say, seed_flag
from glovetools.models.objectives import TrainOptions


@program(
    flag("input-file", "cooccurrence.shuf.bin", "The co-occurrence records.", PATH),
    flag("vocab-file", "vocab.txt", "Their vocabulary.", PATH),
    flag("save-file", "vectors", "The output's name, without .txt or .bin.", PATH),
    flag("vector-size", 50, "Dimensions."),
    flag("iter", 25, "Epochs."),
    flag("eta", 0.05, "The first learning rate."),
    flag("alpha", 0.75, "The weighting function's exponent."),
    flag("x-max", 100.0, "The count at which the weighting function levels off."),
    flag("grad-clip", 100.0, "The largest component of a gradient."),
    flag("threads", 8, "The most threads to use.", click.IntRange(1)),
    seed_flag,
    flag("binary", 0, "Write 0: text, 1: binary, 2: both.", click.IntRange(0, 2)),
    flag(
        "model",
        2,
        "Text holds 0: everything, 1: words, 2: words + contexts, 3: both side by side.",
        click.IntRange(0, 3),
    ),
    flag("write-header", 0, "1 begins text with a `rows columns` line."),
    flag("checkpoint-every", 0, "Write NAME.003.txt and so on, after this many epochs."),
    flag("save-gradsq", 0, "1 writes the accumulators too."),
    flag("gradsq-file", None, "Their name. It turns -save-gradsq on.  [default: gradsq]", PATH),
    flag("save-init-param", 0, "1 writes the initial parameters, as NAME.000.bin."),
    flag("load-init-param", 0, "1 starts from -init-param-file."),
    flag("init-param-file", "vectors.000.bin", "Binary parameters.", PATH),
    flag("load-init-gradsq", 0, "1 starts from -init-gradsq-file."),
    flag("init-gradsq-file", "gradsq.000.bin", "Binary accumulators.", PATH),
    needs_flags=True,
)
def command(**flags: Any) -> None:
    """Fit vectors to co-occurrence records.

    \b
    Example:
      glove -input-file cooccurrence.shuf.bin -vocab-file vocab.txt -x-max 10 -save-file vectors
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Before NumPy starts a pool that would idle.
    from glovetools.stages.stanford_training import Inputs, Outputs, train_records

    shared = {name: flags[name] for name in ("vector_size", "iter", "eta", "alpha", "x_max", "grad_clip")}
    options = TrainOptions.create(**shared, accumulators="full", seed=choose_seed(flags["seed"]))
    inputs = Inputs(
        records=flags["input_file"],
        vocabulary=flags["vocab_file"],
        parameters=flags["init_param_file"] if flags["load_init_param"] else None,
        accumulators=flags["init_gradsq_file"] if flags["load_init_gradsq"] else None,
    )
    outputs = Outputs(
        parameters=flags["save_file"],
        accumulators=flags["gradsq_file"] or ("gradsq" if flags["save_gradsq"] > 0 else None),
        text=flags["binary"] != 1,
        binary=flags["binary"] > 0,
        which=("both", "word", "sum", "both")[flags["model"]],
        biases=flags["model"] == 0,
        header=bool(flags["write_header"]),
        initial=bool(flags["save_init_param"]),
        every=flags["checkpoint_every"],
    )
    job = make_job(flags["verbose"], threads=flags["threads"])
    for epoch, cost in train_records(inputs, outputs, options, job):
        say(f"{time.strftime('%x - %I:%M.%S%p')}, iter: {epoch:03d}, cost: {cost:f}")


if __name__ == "__main__":
    run_program(command, "glove")
