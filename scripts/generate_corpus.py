"""Write generated text whose vocabulary grows as real text's does.

Ranks follow Zipf's law, with a steeper tail past the common words, and some tokens repeat one from
shortly before, as the words of a topic do. The text means nothing: it is for timing only.
"""

import argparse
import sys

import numpy as np

COMMON = 6000  # Ranks that follow 1 / (rank + 1).
TAIL = 1.65  # The exponent past them.
RANKS = 1 << 24
REPEATS, REACH = 0.3, 200
LINE = 1000
BLOCK = 1000 * LINE


def spellings():
    """Return each rank's word and a space, padded with zeros to 8 bytes. Rarer words are longer."""
    letters, rest = np.zeros((RANKS, 8), np.uint8), np.arange(RANKS, dtype=np.int32) + 26**2
    for place in range(6):
        letters[:, place] = np.where(rest > 0, ord("a") + rest % 26, 0)
        rest //= 26
    letters[:, 7] = ord(" ")
    return letters.view(np.uint64).ravel()


def draw(random, count):
    head, tail = np.log(COMMON), 1 / (TAIL - 1)
    point = random.random(count) * (head + tail)
    ranks = np.exp(np.minimum(point, head))
    rare = point > head
    ranks[rare] *= ((head + tail - point[rare]) / tail + 1e-9) ** -tail
    ranks = (ranks % RANKS).astype(np.int32)
    copies = np.flatnonzero(random.random(count, np.float32) < REPEATS)
    ranks[copies] = ranks[np.maximum(copies - random.integers(1, REACH, len(copies)), 0)]
    return ranks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokens", type=float)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    words, random, total = spellings(), np.random.default_rng(options.seed), int(options.tokens)
    for done in range(0, total, BLOCK):
        text = words[draw(random, min(BLOCK, total - done))].view(np.uint8)
        text[8 * LINE - 1 :: 8 * LINE] = ord("\n")
        sys.stdout.buffer.write(text.tobytes().translate(None, b"\0"))


if __name__ == "__main__":
    main()
