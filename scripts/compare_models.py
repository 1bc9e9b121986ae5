"""Train every model on one corpus with several seeds, and print one table of scores and times.

Times are of the whole process, from text to vectors. Vectors and times stay in --work, so a run can be
stopped and taken up again, and a model is trained anew only when its command changes.
"""

import argparse
import hashlib
import re
import statistics
from pathlib import Path

from timing import GLOVE, heading, machine, quoted, row, timed

from glovetools import load
from glovetools.formats.evaluation_sets import Analogies, read_set
from glovetools.vectors.evaluation import score_analogies, score_similarities

RUNS = [
    "glove",
    "glove --weighting saturating",
    "glove --weighting log",
    "glove --unobserved 1.5",
    "pmi --unobserved 0",
    "pmi",
    "sgns",
    "sgns --iter 3",
    "sgns --iter 3 --unobserved 0",
    "sgns --iter 3 --weighting saturating",
    "sgns --iter 3 --weighting log",
]


def commands(options, seed):
    """Yield each model's name, and a command that writes it to out.vec."""
    corpus, size, threads = quoted(options.corpus), options.vector_size, options.threads
    ours = f"--threads {threads} --vector-size {size} --seed {seed} -o out.vec"
    for run in RUNS:
        yield f"`{run}`", f"{GLOVE} run {corpus} --objective {run} {ours}"
    counts = f"{GLOVE} vocab {corpus} --threads {threads} | {GLOVE} cooccur --threads {threads}"
    yield "`svd`", f"{counts} | {GLOVE} svd {ours}"
    if options.peers:
        script = quoted(Path(__file__).parent / "peers/skipgram.py")
        python = Path(options.peers).absolute()  # Resolving its link would leave its environment.
        yield "gensim", f"{python} {script} {corpus} out.vec {size} {threads} {seed}"
    if options.fasttext:
        flags = f"-input {corpus} -output out -dim {size} -thread {threads} -seed {seed} -verbose 0"
        yield "fastText", f"{quoted(options.fasttext)} skipgram {flags} && rm out.bin"


def trained(command, folder):
    """Return the vectors that `command` makes, and its seconds."""
    name = hashlib.sha256(command.encode()).hexdigest()[:16]
    vectors, seconds = folder / f"{name}.vec", folder / f"{name}.seconds"
    if not seconds.exists():
        timing = timed(command, folder)
        (folder / "out.vec").replace(vectors)
        seconds.write_text(str(timing.seconds))
    return load(vectors), float(seconds.read_text())


def scores(vectors, sets):
    """Return each set's score, and apart from them that of any sections on grammar."""
    found, grammar = {}, []
    for data in sets:
        score = (score_analogies if isinstance(data, Analogies) else score_similarities)(vectors, data)
        found[Path(data.name).stem] = score.score
        grammar += [section for section in score.sections if section.name.startswith("gram")]
    weights = [section.covered for section in grammar]
    syntax = {"Syntax": statistics.fmean([part.score or 0 for part in grammar], weights)} if grammar else {}
    return found, syntax


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sets", nargs="+", help="the sets whose mean is taken")
    parser.add_argument("--others", nargs="*", default=[], help="sets to show beside the mean")
    parser.add_argument("--work", type=Path, required=True, metavar="DIR")
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has gensim")
    parser.add_argument("--fasttext", metavar="PROGRAM")
    parser.add_argument("--only", default="", metavar="REGEX", help="the models to compare")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--vector-size", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    sets, others = ([read_set(path) for path in paths] for paths in (options.sets, options.others))
    print(f"{options.corpus.name}, {options.seeds} seeds, {options.threads} threads; {machine()}")
    seeds = [dict(commands(options, seed + 1)) for seed in range(options.seeds)]
    for number, name in enumerate(filter(re.compile(options.only).search, seeds[0])):
        runs = []
        for seed in seeds:
            vectors, seconds = trained(seed[name], options.work)
            (main_scores, syntax), (other_scores, _) = scores(vectors, sets), scores(vectors, others)
            mean = statistics.fmean(main_scores.values())
            runs.append({"Seconds": seconds, "Mean": mean} | main_scores | syntax | other_scores)
        if not number:
            heading("Model", *runs[0])
        cells = {key: f"{statistics.fmean(run[key] for run in runs):.1f}" for key in runs[0]}
        means = [run["Mean"] for run in runs]
        cells["Mean"] += f" ± {(max(means) - min(means)) / 2:.1f}"
        row(name, *cells.values())


if __name__ == "__main__":
    main()
