"""Time gensim on a file of vectors, and print the seconds as JSON. Runs in the peers' environment, not ours.

usage: gensim_vectors.py VECTORS.vec FOLDER STRIDE

Scores every STRIDE-th line of FOLDER/questions.txt. Leaves those lines there, and gensim's own saved format.
"""

import json
import sys
import time
from pathlib import Path

from gensim.models import KeyedVectors

path, folder, stride = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])


def timed(action):
    start = time.perf_counter()
    return action(), time.perf_counter() - start


vectors, load = timed(lambda: KeyedVectors.load_word2vec_format(path))
_, write = timed(lambda: vectors.save_word2vec_format(str(folder / "gensim.vec")))
(folder / "gensim.vec").unlink()
vectors.save(str(folder / "gensim.kv"), separately=["vectors"])
lines = (folder / "questions.txt").read_text().splitlines(keepends=True)
sample = folder / "sample.txt"
sample.write_text("".join(line for k, line in enumerate(lines) if line[0] == ":" or k % stride == 0))
vectors.fill_norms()
# With every word in lower case already, gensim can skip its own case folding.
(accuracy, sections), analogies = timed(
    lambda: vectors.evaluate_word_analogies(str(sample), len(vectors), case_insensitive=False)
)
asked = len(sections[-1]["correct"]) + len(sections[-1]["incorrect"])
print(
    json.dumps({"load": load, "write": write, "analogies": analogies, "asked": asked, "accuracy": accuracy})
)
