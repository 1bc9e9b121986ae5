"""The two figures and the two tables of a study of biases."""

import contextlib
import csv
import errno
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from glovetools.runtime.outputs import open_output
from glovetools.runtime.progress import Progress
from glovetools.vectors.biases import Study
from glovetools.vectors.figures import check_picture, picture, printable

_NAMES = ("correlation.csv", "biases.csv", "correlation.png", "biases.png")
_SIDES = (
    "Word bias against log #(w)",
    "Context bias against log #(c)",
    "Their sum against log #(w) + log #(c)",
)


@contextlib.contextmanager
def open_folder(folder: Path) -> Iterator[list[Path]]:
    """Yield the paths of the files, once it is known that the pictures can be drawn.

    A folder made for them is removed again if the block fails before it holds any.
    """
    paths = [folder / name for name in _NAMES]
    check_picture(paths[-1])
    if (existed := folder.exists()) and not folder.is_dir():
        raise OSError(errno.ENOTDIR, "is a file; name a folder", str(folder))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield paths
    finally:
        if not existed and not any(folder.iterdir()):
            folder.rmdir()


def _as_text(word: str) -> str:
    """Put an apostrophe before a word that a spreadsheet would run as a formula."""
    word = printable(word)
    return f"'{word}" if word.startswith(("=", "+", "-", "@", "'")) else word


def _write_table(path: Path, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> object:
        return value if not isinstance(value, float) else None if math.isnan(value) else round(value, 6)

    with open_output(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text, quoting=csv.QUOTE_STRINGS, lineterminator="\n")
        writer.writerow(head)
        writer.writerows(map(cell, row) for row in rows)
        text.detach()


def _write_correlations(path: Path, study: Study) -> None:
    rows = (
        (run.x_max, epoch, cost, *correlations)
        for run in study.runs
        for epoch, (cost, correlations) in enumerate(zip(run.costs, run.correlations, strict=True), 1)
    )
    _write_table(path, ("x_max", "epoch", "cost", "r_word", "r_context", "r_sum"), rows)


def _write_biases(path: Path, study: Study) -> None:
    head = ["x_max", "word", "count", "log_row_sum", "log_column_sum"]
    head += [f"{side}_bias_{when}" for when in ("first", "last") for side in ("word", "context")]
    rows = (
        (run.x_max, _as_text(word), count, *map(float, numbers))
        for run in study.runs
        for word, count, *numbers in zip(
            study.words, study.counts, *study.logs, *run.first, *run.last, strict=True
        )
    )
    _write_table(path, head, rows)


def _draw_correlations(path: Path, study: Study, progress: Progress) -> None:
    """The paper's Figure 1."""
    with picture(path, (12, 4.2), progress) as figure:
        from matplotlib.ticker import MaxNLocator

        panels = figure.subplots(1, len(_SIDES), sharey=True)
        for side, (axes, title) in enumerate(zip(panels, _SIDES, strict=True)):
            for run in study.runs:
                values = [correlations[side] for correlations in run.correlations]
                axes.plot(range(1, len(values) + 1), values, marker=".", label=f"x-max {run.x_max:g}")
            axes.set(title=title, xlabel="Epoch")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
            axes.grid(alpha=0.3)
        panels[0].set(ylabel="Pearson's R", ylim=(min(panels[0].get_ylim()[0], 0), 1.02))
        figure.legend(
            handles=panels[0].lines, loc="outside lower center", ncols=len(study.runs), frameon=False
        )
        figure.suptitle(f"Correlation of the biases with the log counts, over {len(study.words):,} words")


def _draw_biases(path: Path, study: Study, progress: Progress) -> None:
    """The paper's Figure 2."""
    # Rare words crowd together, so their dots are smaller and fainter.
    crowd = np.sqrt(np.argsort(np.argsort(-study.logs[0])) + 1)
    sizes, opacities = np.clip(300 / crowd, 2, 12), np.clip(20 / crowd, 0.1, 0.8)
    with picture(path, (10, 0.5 + 3.6 * len(study.runs)), progress) as figure:
        grid = figure.subplots(len(study.runs), 2, sharex=True, sharey="row", squeeze=False)
        for k, (panels, run) in enumerate(zip(grid, study.runs, strict=True)):
            for axes, epoch, biases in zip(panels, (1, len(run.costs)), (run.first, run.last), strict=True):
                axes.scatter(study.logs[0], biases[0], sizes, f"C{k}", alpha=opacities, linewidths=0)
                axes.set_title(
                    f"x-max {run.x_max:g}, epoch {epoch}: R = {show(run.correlations[epoch - 1][0])}"
                )
                axes.grid(alpha=0.3)
            panels[0].set_ylabel("Word bias")
        for axes in grid[-1]:
            axes.set_xlabel("log #(w), the logarithm of the word's row sum")
        figure.suptitle(f"The biases of {len(study.words):,} words, after the first epoch and the last")


def show(correlation: float) -> str:
    return "n/a" if math.isnan(correlation) else f"{correlation:.3f}"


def write_study(paths: Sequence[Path], study: Study, progress: Progress) -> None:
    """Write to the paths that `open_folder` gave."""
    _write_correlations(paths[0], study)
    _write_biases(paths[1], study)
    _draw_correlations(paths[2], study, progress)
    _draw_biases(paths[3], study, progress)
