import contextlib
import itertools
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from glovetools.runtime.errors import OptionError, ResourceError
from glovetools.vectors import figures, plots


def test_words_stay_text_and_bytes_repeat(make_vectors, tmp_path):
    vectors = make_vectors(["$x$", r"$\frac$", "<a&b>", "東京", "x\fy", "caf\udce9"])
    for name in ("a.svg", "b.svg"):
        plots.plot_words(tmp_path / name, vectors, ["$x$"], 9)
    texts = {node.text for node in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")}
    assert texts >= {"$x$", r"$\frac$", "<a&b>", "東京", r"x\x0cy", r"caf\xe9"}
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()


@pytest.mark.parametrize(("size", "top"), [(1, 0), (1, 15), (20, 15)])
def test_labels_are_apart_and_inside(make_vectors, tmp_path, monkeypatch, size, top):
    drawn = []

    @contextlib.contextmanager
    def watched(*arguments):
        with figures.picture(*arguments) as figure:
            drawn.append(figure)
            yield figure

    monkeypatch.setattr(plots, "picture", watched)
    plots.plot_words(tmp_path / "a.png", make_vectors(200, size), ["w1", "w2", "w3"][: top + 1], top)
    boxes = [label.get_window_extent() for label in drawn[0].axes[0].texts]
    assert len(boxes) > top
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(drawn[0].bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_flatten_keeps_groups_together():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(3, 30)), 5, axis=0) + rng.normal(0, 0.3, (15, 30))
    points = plots.flatten(np.float32(rows))
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, :5]
    assert (nearest // 5 == np.arange(15)[:, None] // 5).all()


def test_refusals(make_vectors, monkeypatch):
    with pytest.raises(OptionError, match="at most 300"):
        plots.plot_words("a.png", make_vectors(2), ["w0"], 300)
    with pytest.raises(OptionError, match=r"\.png or \.svg"):
        figures.check_picture("a.jpg")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ResourceError, match="pip install matplotlib"):
        figures.check_picture("a.png")
