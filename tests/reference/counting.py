"""The vocabulary and the windowed counts, by their definitions."""

from collections import Counter, defaultdict


def vocabulary(lines, min_count=1, max_vocab=0):
    """Return (word, count) by falling count, then as C strings of signed chars."""
    counts = Counter(token for line in lines for token in line)
    kept = [item for item in counts.items() if item[1] >= min_count]
    kept.sort(key=lambda item: (-item[1], memoryview(item[0] + b"\0").cast("b").tolist()))
    return kept[: max_vocab or None]


def cooccurrences(lines, words, window_size=15, symmetric=True, distance_weighting="harmonic"):
    """Return {(row, column): value}, with ids from 0."""
    index = {word: number for number, word in enumerate(words)}
    cells = defaultdict(float)
    for line in lines:
        ids = [index[token] for token in line if token in index]
        for at, right in enumerate(ids):
            for distance in range(1, min(window_size, at) + 1):
                weight = 1 / distance if distance_weighting == "harmonic" else 1
                cells[ids[at - distance], right] += weight
                if symmetric:
                    cells[right, ids[at - distance]] += weight
    return dict(cells)
