"""Train gensim's skip-gram with its defaults. Runs in the peers' environment, not ours.

usage: skipgram.py CORPUS OUTPUT.vec DIMENSIONS THREADS SEED
"""

import sys

from gensim.models import Word2Vec

corpus, output, *numbers = sys.argv[1:]
dimensions, threads, seed = map(int, numbers)
model = Word2Vec(corpus_file=corpus, sg=1, vector_size=dimensions, workers=threads, seed=seed)
model.wv.save_word2vec_format(output)
