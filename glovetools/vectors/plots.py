"""Pictures of words among their neighbours, and of the cost of training."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from glovetools.formats.container import Reader, is_native
from glovetools.formats.model import Floats, read_model
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.inputs import StrPath, open_input
from glovetools.runtime.progress import Progress
from glovetools.vectors.figures import picture, printable
from glovetools.vectors.space import Vectors, unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

type Points = NDArray[np.float64]

MAX_LABELS = 300
_LONGEST = 40  # Letters of a label.
_MAX_REPORT = 1 << 26
# Dark enough for text on white.
_COLOURS = ("#1f5fa8", "#c44e00", "#1a7f37", "#b3236b", "#6f42c1", "#7a5c00", "#007c85", "#444444")


def flatten(rows: Floats) -> Points:
    """Place points in a plane, about one minus their cosine apart (multidimensional scaling by SMACOF).

    Principal components alone, where this starts, would pile each word's neighbours on one spot.
    """
    units = unit(rows).astype(np.float64)
    wanted = 1 - units @ units.T
    left, values, _ = np.linalg.svd(units - units.mean(axis=0), full_matrices=False)
    points = np.random.default_rng(0).normal(0, 1e-3, (len(rows), 2))  # Parts words that coincide.
    points[:, : len(values)] += (left * values)[:, :2]
    for _round in range(200):
        offsets = points[:, None] - points
        pull = wanted / np.maximum(np.linalg.norm(offsets, axis=2), 1e-9)
        points = (pull[:, :, None] * offsets).mean(axis=1)
    return points


def _place(axes: Axes, labels: Sequence[Annotation], points: Points) -> None:
    """Move each label to the nearest spot where it covers no point and no earlier label."""
    figure: Any = axes.figure
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    scale = figure.dpi / 72  # Pixels to a typographic point.
    frame, centres = axes.get_window_extent(), axes.transData.transform(points)
    taken = np.hstack([centres, np.full_like(centres, 3 * scale)])  # Boxes: x, y, half width, half height.
    angles = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250])
    gaps = np.repeat(np.arange(3.5, 200, 4), len(angles))
    ways = np.tile(np.column_stack([np.cos(angles), np.sin(angles)]), (len(gaps) // len(angles), 1))
    for label, centre in zip(labels, centres, strict=True):
        half = np.array(label.get_window_extent().size) / 2 + scale
        spots = centre + ways / np.abs(ways).max(axis=1, keepdims=True) * (half + gaps[:, None] * scale)
        clashes = (np.abs(spots[:, None] - taken[:, :2]) < half + taken[:, 2:]).all(axis=2).sum(axis=1)
        outside = ((spots - half < frame.min) | (spots + half > frame.max)).any(axis=1)
        choice = (clashes + len(taken) * outside).argmin()
        label.set_position(tuple((spots[choice] - centre) / scale))
        taken = np.vstack([taken, [*spots[choice], *half]])
        if gaps[choice] > 8:
            edge = np.clip(centre, spots[choice] - half, spots[choice] + half)
            line = axes.transData.inverted().transform([centre, edge])
            axes.plot(*line.T, color=label.get_color(), linewidth=0.5, alpha=0.5, scalex=False, scaley=False)


def plot_words(
    path: StrPath, vectors: Vectors, words: Sequence[str], top: int, format_name: str | None = None
) -> None:
    """Draw `words` in bold, and the `top` nearest to each in its colour."""
    words = list(dict.fromkeys(words))
    if len(words) * (top + 1) > MAX_LABELS:
        raise OptionError(f"a picture holds at most {MAX_LABELS} words; name fewer, or lower --top")
    groups = {word: k for k, word in enumerate(words)}
    near = [
        (score, other, k)
        for k, word in enumerate(words)
        for other, score in vectors.most_similar(word, topn=top)
    ]
    for _, other, k in sorted(near, reverse=True):
        groups.setdefault(other, k)
    points = flatten(vectors[groups])
    texts = [
        text if len(text := printable(word)) <= _LONGEST else f"{text[: _LONGEST - 1]}…" for word in groups
    ]
    side = max(6.0, 0.36 * sum(len(text) + 3 for text in texts) ** 0.5)
    with picture(path, (1.25 * side, side), vectors.job.progress, format_name) as figure:
        axes = figure.add_subplot()
        axes.set_axis_off()
        axes.set_aspect("equal", adjustable="datalim")
        axes.margins(0.08)
        axes.set_title("Words that are alike lie close together", fontsize=10, color="#555555")
        colours = [_COLOURS[k % len(_COLOURS)] for k in groups.values()]
        sizes = [36 if word in words else 12 for word in groups]
        axes.scatter(points[:, 0], points[:, 1], sizes, colours, linewidths=0)
        labels = [
            axes.annotate(
                text,
                tuple(point),
                (0, 0),
                textcoords="offset points",
                ha="center",
                va="center",
                color=colour,
                fontsize=12 if k < len(words) else 10,
                fontweight="bold" if k < len(words) else "normal",
                in_layout=False,
            )
            for k, (text, point, colour) in enumerate(zip(texts, points, colours, strict=True))
        ]
        _place(axes, labels, points)


def read_costs(path: StrPath) -> list[float]:
    """Read each epoch's cost from a native model or from a --report file."""
    with open_input(path) as source:
        if is_native(source):
            costs = read_model(Reader(source, "model", mapped=True)).costs
        else:
            try:
                costs = [float(c) for c in json.loads(source.read(_MAX_REPORT))["stages"]["train"]["costs"]]
            except ValueError, LookupError, TypeError, OverflowError, RecursionError:
                costs = []
    if not costs:
        raise DataError(
            f"{source.name}: holds no costs, as a trained native model or the --report of a run does; "
            "to draw words, name some"
        )
    return costs


def plot_costs(
    path: StrPath, runs: Mapping[str, Sequence[float]], progress: Progress, format_name: str | None = None
) -> None:
    """Draw a line for each named run."""
    with picture(path, (7, 4.5), progress, format_name) as figure:
        from matplotlib.ticker import MaxNLocator

        axes = figure.add_subplot(title="Cost by epoch", xlabel="Epoch", ylabel="Cost")
        lines = [
            axes.plot(range(1, len(costs) + 1), costs, marker="o", markersize=4 if len(costs) <= 50 else 0)[0]
            for costs in runs.values()
        ]
        axes.legend(
            lines, [f"{printable(name)[-60:]} (last: {costs[-1]:.5g})" for name, costs in runs.items()]
        )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
