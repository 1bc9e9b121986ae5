"""Training one record at a time in float64, straight from the formulas."""

import numpy as np

from glovetools.backends.schedule import plan_epoch
from glovetools.models.objectives import OBJECTIVES


def weigh(options, x):
    base = {
        "power": min(x / options.x_max, 1),
        "saturating": x / (x + options.x_max),
        "log": np.log1p(x / options.x_max),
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


def steps(strips, layout, seed, epoch, streams):
    """Yield the records of each step of an epoch, on one thread."""
    for mask in plan_epoch(layout.groups, seed, epoch).masks:
        for a in range(layout.groups):
            tiles = [tile_records(strips[a], layout.groups, a ^ mask)]
            if layout.symmetric:
                mirrored = tile_records(strips[a ^ mask], layout.groups, a)
                tiles.append([(j, i, x) if i != j else None for i, j, x in mirrored])
            for tile in tiles:
                length = -(-len(tile) // streams)
                for step in range(length):
                    yield [record for record in tile[step::length] if record]


class Reference:
    def __init__(self, model, matrix, options):
        self.options, self.expected = options, expected_counts(matrix, options)
        sides = [(model.word, model.word_bias), (model.context, model.context_bias)]
        self.values = [np.column_stack(side).astype(float) for side in sides]  # Each bias is last.
        self.sums = [np.ones_like(side) for side in self.values]

    def train(self, records, epoch):
        """Score all of `records`, then update for each. Returns their cost."""
        options, (words, contexts) = self.options, self.values
        eta, clip = options.eta / (1 + options.decay * epoch), options.grad_clip
        scores = [words[i, :-1] @ contexts[j, :-1] + words[i, -1] + contexts[j, -1] for i, j, _ in records]
        cost = 0
        for (i, j, x), score in zip(records, scores, strict=True):
            slope = cell_gradient(options, score, x, self.expected[i, j])
            cost += cell_cost(options, score, x, self.expected[i, j])
            bias = OBJECTIVES[options.objective].bias_rate * slope
            changes = [
                np.append(eta * np.clip(slope * o[:-1], -clip, clip), bias) for o in (contexts[j], words[i])
            ]
            for values, sums, row, change in zip(self.values, self.sums, (i, j), changes, strict=True):
                values[row] -= change / np.sqrt(sums[row])
                sums[row] += change**2
        return cost
