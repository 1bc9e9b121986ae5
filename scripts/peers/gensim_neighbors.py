"""Map gensim's own saved vectors, and print a word's neighbours. Runs in the peers' environment, not ours.

usage: gensim_neighbors.py VECTORS.kv WORD
"""

import json
import sys

from gensim.models import KeyedVectors

print(json.dumps(KeyedVectors.load(sys.argv[1], mmap="r").most_similar(sys.argv[2])))
