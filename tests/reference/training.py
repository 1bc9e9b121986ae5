"""Training one record at a time in float64, straight from the formulas."""

from collections import deque

import numpy as np

from glovetools.backends.schedule import plan_epoch
from glovetools.models.objectives import MAX_DECAY, OBJECTIVES, SHRINK_EPOCHS, WORD_SHRINK


def weigh(options, x):
    base = {
        "power": min(x / options.x_max, 1),
        "saturating": x / (x + options.x_max),
        "log": min(np.log1p(x) / np.log1p(options.x_max), 1),
    }
    return base[options.weighting] ** options.alpha


def cell_cost(options, score, x, n):
    if options.objective != "sgns":
        return weigh(options, x) * (score - np.log(x)) ** 2 / 2
    return weigh(options, x + n) * (np.logaddexp(0, score) - x / (x + n) * score)


def cell_gradient(options, score, x, n):
    if options.objective != "sgns":
        return weigh(options, x) * (score - np.log(x))
    return weigh(options, x + n) * (1 / (1 + np.exp(-score)) - x / (x + n))


def expected_counts(matrix, options):
    contexts = matrix.sum(axis=0) ** options.smoothing
    return options.negative * np.outer(matrix.sum(axis=1), contexts / contexts.sum())


def tile_records(strip, groups, column_group):
    """Decode a tile by the layout in docs/formats.md."""
    data = bytes(strip.data[strip.bounds[column_group] :])
    runs, cells = np.frombuffer(data, "<u4", 2).tolist()
    values = np.frombuffer(data, "<f4", cells, 8)
    rows, lengths = np.frombuffer(data, "<u2", 2 * runs, 8 + 4 * cells).reshape(-1, 2).T.astype(int)
    columns = np.frombuffer(data, "<u2", cells, 8 + 4 * cells + 4 * runs).astype(int)
    words, contexts = np.repeat(rows, lengths) * groups + strip.group, columns * groups + column_group
    return list(zip(words.tolist(), contexts.tolist(), values.tolist(), strict=True))


def cpu_steps(tiles, streams):
    """Cut each tile into streams, and take a record from each at every step."""
    for tile in tiles:
        length = -(-len(tile) // streams)
        yield from ([record for record in tile[step::length] if record] for step in range(length))


def gpu_steps(tiles):
    """Cut the task into 32 streams. One waits while a stream ahead of it offers the same word or context."""
    cells = [record for tile in tiles for record in tile]
    streams = deque(
        deque(filter(None, cells[len(cells) * k // 32 : len(cells) * (k + 1) // 32])) for k in range(32)
    )
    while any(streams):
        words, contexts = set(), set()
        for stream in filter(None, streams):
            word, context, _ = stream[0]
            if word not in words and context not in contexts:
                yield [stream.popleft()]
            words.add(word)
            contexts.add(context)
        streams.rotate(-1)


def tasks(strips, layout, seed, epoch, steps):
    """Yield an epoch's tasks on one thread: two groups, whether it is their first, and its steps."""
    for number, mask in enumerate(plan_epoch(layout.groups, seed, epoch).masks):
        for a in range(layout.groups):
            tiles = [tile_records(strips[a], layout.groups, a ^ mask)]
            if layout.symmetric:
                mirrored = tile_records(strips[a ^ mask], layout.groups, a)
                tiles.append([(j, i, x) if i != j else None for i, j, x in mirrored])
            yield (a, a ^ mask), number == 0, steps(tiles)


class Reference:
    def __init__(self, values, matrix, options, groups, shared):
        self.options, self.expected = options, expected_counts(matrix, options)
        self.groups, self.shared = groups, shared
        self.values = [side.astype(float) for side in values]  # Of the words and the contexts, biases last.
        self.sums = [np.ones_like(side) for side in self.values]

    def train(self, groups, is_first, steps, epoch):
        """Do a task, and return its cost."""
        options = self.options
        words, contexts = (
            side[group :: self.groups, :-1] for side, group in zip(self.values, groups, strict=True)
        )
        if is_first:
            shrink = options.shrink * max(1 - epoch / SHRINK_EPOCHS, 0)
            words *= 1 - WORD_SHRINK * shrink
            contexts *= 1 - shrink
        sampled = np.clip(-(-len(self.expected) // self.groups) - 1, 1, 16)
        sizes = [np.sqrt(np.mean(side[:sampled] ** 2)) for side in (contexts, words)]
        eta = options.eta / min(1 + options.decay * epoch, MAX_DECAY)
        return sum(self.step(records, eta, sizes) for records in steps)

    def step(self, records, eta, sizes):
        """Score all of `records`, then update for each. `sizes` are typical of each side's partners."""
        options, (words, contexts) = self.options, self.values
        scores = [words[i, :-1] @ contexts[j, :-1] + words[i, -1] + contexts[j, -1] for i, j, _ in records]
        cost, clip = 0, options.grad_clip
        for (i, j, x), score in zip(records, scores, strict=True):
            slope = cell_gradient(options, score, x, self.expected[i, j])
            cost += cell_cost(options, score, x, self.expected[i, j])
            bias = OBJECTIVES[options.objective].bias_rate * slope
            others = contexts[j, :-1].copy(), words[i, :-1].copy()
            for values, sums, row, other, size in zip(
                self.values, self.sums, (i, j), others, sizes, strict=True
            ):
                change = fed = eta * np.clip(slope * other, -clip, clip)
                if self.shared:
                    limit = min(eta * clip, size)
                    fed = np.full_like(other, np.clip(eta * slope * size, -limit, limit))
                    change = fed / size * other
                values[row] -= np.append(change, bias) / np.sqrt(sums[row])
                sums[row] += np.append(fed, bias) ** 2
        return cost
