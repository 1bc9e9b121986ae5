from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import glovetools
from glovetools.formats.model import Model
from glovetools.formats.vocabulary import Vocabulary
from glovetools.vectors.space import unit


@pytest.fixture(scope="module")
def halves(english):
    lines = [line.split() for line in english.read_text().splitlines()]
    return lines[: len(lines) // 2], lines[len(lines) // 2 :]


@pytest.fixture(scope="module")
def earlier(halves):
    return glovetools.run(halves[0], vector_size=20, iter=10)


def drift(earlier, later, scale=np.asarray):
    shared = [word for word in later if word in earlier]
    return np.linalg.norm(scale(later[shared]) - scale(earlier[shared]), axis=1).mean()


@pytest.mark.parametrize("objective", ["glove", "sgns"])
@pytest.mark.parametrize("name", ["earlier.bin", "earlier.txt", "earlier.vec.gz"])
def test_known_words_start_where_they_were_and_new_ones_start_fresh(
    tmp_path, halves, earlier, name, objective
):
    earlier.save(tmp_path / name)
    start = glovetools.run(halves[1], objective=objective, init=tmp_path / name, iter=0)
    fresh = glovetools.run(halves[1], objective=objective, vector_size=20, iter=0)
    new = [word for word in start if word not in earlier]
    assert new
    assert drift(earlier, start) < 1e-5
    np.testing.assert_array_equal(start[new], fresh[new])


@pytest.mark.parametrize("objective", ["glove", "sgns"])
def test_a_heavier_anchor_holds_words_closer(halves, objective):
    run = partial(glovetools.run, objective=objective, vector_size=20)
    earlier = run(halves[0], iter=10)
    drifts = [drift(earlier, run(halves[1], init=earlier, anchor=weight)) for weight in (0, 1, 10, 1e9)]
    assert drifts == sorted(drifts, reverse=True)
    assert drifts[-1] < 1e-4 < drifts[-2]
    assert drifts[2] < drifts[0] / 2
    # By direction, since `sgns` shrinks its vectors only when it starts afresh.
    tuned, fresh = run(halves[1], init=earlier), run(halves[1], seed=2)
    assert drift(earlier, tuned, unit) < 0.8 * drift(earlier, fresh, unit)
    if objective == "glove":
        assert drifts[0] < drift(earlier, fresh)


def test_sgns_keeps_the_vectors_of_words_that_the_new_text_hardly_uses(halves):
    earlier = glovetools.run(halves[0], objective="sgns", vector_size=20)
    later = glovetools.run(halves[1], objective="sgns", init=earlier, eta=1e-9)
    assert drift(earlier, later) < 1e-4
    shared = [word for word in later if word in earlier]
    contexts = (glovetools.Vectors(vectors.model, "context")[shared] for vectors in (earlier, later))
    np.testing.assert_allclose(*contexts, atol=1e-4)


def test_the_objective_follows_a_native_model(halves):
    earlier = glovetools.run(halves[0], objective="sgns", iter=1)
    for given, expected in [({}, "sgns"), ({"objective": "glove"}, "glove")]:
        later = glovetools.run(halves[1], init=earlier, iter=1, **given)
        assert later.model.settings["train"]["objective"] == expected


@pytest.mark.parametrize(("settings", "which"), [({"svd": {}}, None), ({}, "word"), ({}, "context")])
def test_the_start_is_the_vectors_that_the_user_sees(halves, earlier, settings, which):
    seen = glovetools.Vectors(replace(earlier.model, settings=settings), which)
    assert drift(seen, glovetools.run(halves[1], init=seen, iter=0)) < 1e-5 < drift(seen, earlier)


def test_the_sum_of_an_svd_is_the_start_if_it_is_asked_for(halves, earlier):
    seen = glovetools.Vectors(replace(earlier.model, settings={"svd": {}}), "sum")
    assert drift(seen, glovetools.run(halves[1], init=seen, iter=0)) < 1e-5


def test_anchored_training_resumes_to_the_same_bytes(tmp_path, halves, earlier):
    options = {"init": earlier, "anchor": 2}
    glovetools.run(halves[1], iter=2, checkpoint=tmp_path / "c", **options)
    resumed = glovetools.run(halves[1], iter=4, checkpoint=tmp_path / "c", **options)
    assert resumed.matrix.tobytes() == glovetools.run(halves[1], iter=4, **options).matrix.tobytes()


def test_vectors_that_do_not_fit_are_refused(halves, earlier):
    with pytest.raises(glovetools.OptionError, match="20 dimensions, but --vector-size is 30"):
        glovetools.run(halves[1], init=earlier, vector_size=30)
    with pytest.raises(glovetools.OptionError, match="--anchor needs --init"):
        glovetools.run(halves[1], anchor=1)
    foreign = glovetools.Vectors(Model(Vocabulary.from_words(["Żaba"]), np.ones((1, 5), np.float32)))
    with pytest.raises(glovetools.DataError, match="no word of this vocabulary"):
        glovetools.run(halves[1], init=foreign)
