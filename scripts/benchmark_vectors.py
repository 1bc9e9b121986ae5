"""Time loading, writing, scoring and querying vectors beside gensim, and print a Markdown table.

The vectors are random, with the analogies' words among them: no time here depends on what they mean.
Exits with 1 if a target is missed. The large model needs about 5 GB of memory and 5 GB in $TMPDIR.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from glovetools.formats.evaluation_sets import read_set
from glovetools.formats.model import Model
from glovetools.formats.vocabulary import Vocabulary
from glovetools.vectors import Vectors, load
from glovetools.vectors.evaluation import score_analogies

PEERS = Path(__file__).parent / "peers"
GLOVE = [sys.executable, "-m", "glovetools"]
# Words, dimensions, and the share of the questions that gensim answers: all would take it many minutes.
SIZES = {"small": (30_000, 50, 1), "large": (400_000, 300, 20)}


def run(*command):
    return subprocess.run([*map(str, command)], check=True, stdout=subprocess.PIPE, text=True).stdout


def fastest(action, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - start)
    return result, min(times)


def make_model(questions, words, dimensions):
    """Make a model with both word and context vectors, as training does. Some analogies hold in it."""
    rng = np.random.default_rng(1)
    rows = [line.split() for line in questions.splitlines() if line[0] != ":"]
    asked = sorted({word for row in rows for word in row})
    names = rng.permutation([*asked, *(f"word{k}" for k in range(words - len(asked)))]).tolist()
    vocabulary = Vocabulary.from_words(names)
    word, context = (0.3 * rng.standard_normal((words, dimensions), np.float32) for _ in range(2))
    for a, b, *_ in rows:
        word[vocabulary.index[b]] = word[vocabulary.index[a]]
    return Model(vocabulary, word, context)


def measure(peers, folder, questions, words, dimensions, stride):
    """Yield each task's name, gensim's seconds, ours, and the ratio to reach."""
    text, native = folder / "vectors.vec", folder / "model.bin"
    (folder / "questions.txt").write_text(questions)
    made = Vectors(make_model(questions, words, dimensions))
    made.save(native)
    made.save(text)
    del made
    theirs = json.loads(run(peers, PEERS / "gensim_vectors.py", text, folder, stride))

    vectors, seconds = fastest(lambda: load(text), 1)
    yield "Load text", theirs["load"], seconds, 10
    _, seconds = fastest(lambda: vectors.save(folder / "ours.vec"), 1)
    yield "Write text", theirs["write"], seconds, 10
    score, seconds = fastest(lambda: score_analogies(vectors, read_set(folder / "questions.txt")), 1)
    sample = score_analogies(vectors, read_set(folder / "sample.txt"))
    if sample.covered != theirs["asked"] or abs(sample.score - 100 * theirs["accuracy"]) > 0.2:
        sys.exit(f"the accuracies differ: {sample.score} and gensim's {100 * theirs['accuracy']}")
    scaled = f" (gensim's time scaled from {sample.covered:,})" * (stride > 1)
    whole = theirs["analogies"] * score.covered / sample.covered
    yield f"Score {score.covered:,} analogies{scaled}", whole, seconds, 5

    near, other = fastest(lambda: run(peers, PEERS / "gensim_neighbors.py", folder / "gensim.kv", "king"), 5)
    ours, seconds = fastest(lambda: run(*GLOVE, "neighbors", native, "king", "--json"), 5)
    if [word for word, _ in json.loads(near)] != [found["word"] for found in json.loads(ours)["results"]]:
        sys.exit(f"the neighbours differ: {ours} and gensim's {near}")
    yield "One `neighbors` process", other, seconds, 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, metavar="PYTHON", help="an interpreter that has gensim")
    parser.add_argument("--size", choices=SIZES, action="append", help="the default is both")
    parser.add_argument("--all-questions", action="store_true", help="have gensim answer every analogy")
    options = parser.parse_args()
    find = "from gensim.test.utils import datapath; print(datapath('questions-words.txt'))"
    questions = Path(run(options.peers, "-c", find).strip()).read_text().lower()

    print("| Model | Task | gensim, s | glove, s | Times as fast | Target |\n|---|---|--:|--:|--:|--:|")
    missed = False
    for size in options.size or SIZES:
        words, dimensions, stride = SIZES[size]
        stride = 1 if options.all_questions else stride
        with tempfile.TemporaryDirectory() as folder:
            for task, theirs, ours, target in measure(
                options.peers, Path(folder), questions, words, dimensions, stride
            ):
                missed |= theirs < target * ours
                figures = f"{theirs:.3f} | {ours:.3f} | {theirs / ours:.1f} | {target}"
                print(f"| {words:,} x {dimensions} | {task} | {figures} |", flush=True)
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
