"""The contract of a kernel, on each instruction set of this machine and on its GPU."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import training as naive

from glovetools._native.trainer import INSTRUCTION_SETS, Kernel
from glovetools.backends.schedule import plan_epoch
from glovetools.backends.threads import instruction_set
from glovetools.formats.container import Reader
from glovetools.formats.counts import read_counts, write_counts
from glovetools.formats.records import DTYPE
from glovetools.formats.vocabulary import Vocabulary
from glovetools.models import objectives
from glovetools.models.objectives import ACCUMULATOR_KINDS, OBJECTIVES, WEIGHTINGS, TrainOptions
from glovetools.models.rows import ACCUMULATORS, VALUES
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import open_input
from glovetools.runtime.job import DEVICES, Job
from glovetools.stages.shuffle import shuffle_counts
from glovetools.stages.tiling import counts_from_records
from glovetools.stages.train import Trainer, train_model

JOB = Job.create(2)


@pytest.fixture(params=[*INSTRUCTION_SETS, "cuda"])
def job(request, monkeypatch):
    if request.param == "cuda":
        return request.getfixturevalue("gpu")
    monkeypatch.setenv("GLOVE_ISA", request.param)
    return JOB


@pytest.fixture
def fast(monkeypatch):
    """Send small counts down the path that large ones take."""
    monkeypatch.setattr(objectives, "EXACT_RECORDS", 0)


def random_matrix(size, density, symmetric, seed=0):
    random = np.random.default_rng(seed)
    matrix = np.float32(random.lognormal(1, 1.5, (size, size))) * (random.random((size, size)) < density)
    matrix[0, 0] = 3
    return np.float64(np.maximum(matrix, matrix.T) if symmetric else matrix)


def to_counts(matrix):
    rows, columns = matrix.nonzero()
    records = np.array(list(zip(rows + 1, columns + 1, matrix[rows, columns], strict=True)), DTYPE)
    vocabulary = Vocabulary.from_words(map(str, range(len(matrix))))
    return counts_from_records([records.view(np.uint8).data], vocabulary, JOB)


def scores(model):
    return model.word @ model.context.T + model.word_bias[:, None] + model.context_bias


def state(trainer, part=VALUES):
    return [np.column_stack(rows.take(part)) for rows in trainer.rows]


def check_against_reference(job, matrix, options, tolerance):
    counts = shuffle_counts(to_counts(matrix), 1, JOB)
    strips = list(counts.strips)
    trainer = Trainer(replace(counts, strips=iter(strips)), options, job)
    rule = options.rule(trainer.loaded.records)
    reference = naive.Reference(state(trainer), matrix, options, counts.layout.groups, rule["shared"])
    steps = (
        naive.gpu_steps
        if job.card
        else partial(naive.cpu_steps, streams=Kernel(instruction_set(), **rule).streams)
    )
    for epoch in trainer.epochs():
        order = naive.tasks(strips, counts.layout, options.seed, epoch - 1, steps)
        cost = sum(reference.train(*task, epoch - 1) for task in order)
        assert trainer.costs[-1] == pytest.approx(cost / np.count_nonzero(matrix), rel=tolerance, abs=1e-6)
    for part, expected in [(VALUES, reference.values), (ACCUMULATORS, reference.sums)]:
        np.testing.assert_allclose(state(trainer, part), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("objective", "tilt"), [("glove", 1), ("pmi", 1), ("sgns", 2)])
def test_a_model_is_the_trained_rows_tilted_to_the_words(objective, tilt):
    trainer = Trainer(to_counts(random_matrix(30, 0.3, True)), TrainOptions.create(objective=objective), JOB)
    list(trainer.epochs())
    model, (words, contexts) = trainer.model(), state(trainer)
    np.testing.assert_array_equal(np.column_stack([model.word / tilt, model.word_bias]), words)
    np.testing.assert_array_equal(np.column_stack([model.context * tilt, model.context_bias]), contexts)


@settings(max_examples=20)
@given(
    words=st.integers(1, 40),
    symmetric=st.booleans(),
    chosen=st.fixed_dictionaries(
        {
            "vector_size": st.sampled_from([1, 2, 14, 15, 50, 127, 300]),
            "objective": st.sampled_from(list(OBJECTIVES)),
            "weighting": st.sampled_from(list(WEIGHTINGS)),
            "grad_clip": st.sampled_from([100, 0.002]),
            "decay": st.sampled_from([0, 1, 9]),
            "shrink": st.sampled_from([0, 0.3]),
        }
    ),
)
def test_small_counts_follow_the_rule_exactly(job, words, symmetric, chosen):
    options = TrainOptions.create(iter=2, eta=0.05, unobserved=0, **chosen)
    check_against_reference(job, random_matrix(words, 0.2, symmetric), options, 3e-5)


@pytest.mark.parametrize(
    ("objective", "size", "symmetric", "grad_clip"),
    [
        ("glove", 50, True, 100),
        ("glove", 300, False, 0.001),
        ("pmi", 7, True, 100),
        ("sgns", 100, False, 100),
    ],
)
@pytest.mark.parametrize("accumulators", ACCUMULATOR_KINDS)
def test_the_fast_path_follows_the_rule(job, fast, objective, size, symmetric, grad_clip, accumulators):
    options = TrainOptions.create(
        objective=objective,
        vector_size=size,
        iter=2,
        unobserved=0,
        grad_clip=grad_clip,
        accumulators=accumulators,
    )
    check_against_reference(job, random_matrix(100, 0.35, symmetric), options, 3e-3)


@pytest.mark.parametrize("size", [1, 3, 18, 26, 46, 62, 63, 90, 126, 140, 700])
def test_the_fast_path_at_each_length_of_row(job, fast, size):
    check_against_reference(job, random_matrix(40, 0.3, True), TrainOptions(vector_size=size, iter=1), 3e-3)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("count", [0.01, 3.0, 5000.0])
def test_a_step_is_the_finite_difference_of_the_cost(job, objective, weighting, count):
    """Both the cost and the step are the kernel's own."""
    options = TrainOptions.create(
        objective=objective, weighting=weighting, vector_size=1, iter=1, unobserved=0, shrink=0
    )

    def step(word):
        trainer = Trainer(to_counts(np.array([[count, 0], [0, 1.0]])), options, job)
        trainer.rows[0].put(np.float32([[word], [0]]), None)
        trainer.rows[1].put(np.float32([[1.5], [0]]), None)
        list(trainer.epochs())
        return 2 * trainer.costs[0], (word - state(trainer)[0][0, 0]) / options.eta

    slope = (step(0.72)[0] - step(0.68)[0]) / 0.04
    assert step(0.7)[1] == pytest.approx(slope, rel=2e-3, abs=1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_unobserved_pairs_take_the_step_that_their_weight_says(job, objective):
    """With a tiny rate, a word's change is the sum of its gradients, and draws average out."""
    matrix = np.array([[4.0, 0], [0, 4]])
    options = TrainOptions.create(
        objective=objective, vector_size=2, iter=100, eta=1e-5, decay=0, shrink=0, unobserved=100
    )
    trainer = Trainer(to_counts(matrix), options, job)
    change = 0
    for _ in range(options.iter):  # Put everything back, so that each epoch starts from a score of 0.5.
        trainer.rows[0].put(np.float32([[0, 0], [0, 0]]), np.zeros(2))
        trainer.rows[1].put(np.float32([[1, 0], [0, 1]]), np.full(2, 0.5))
        for rows in trainer.rows:
            rows.put(None, np.full(2, 1e12), ACCUMULATORS)
        next(trainer.epochs())
        change += state(trainer)[0][0, 1] / options.iter
    expected = naive.expected_counts(matrix, options)[0, 1]
    # A symmetric tile is read twice, so there are 400 draws on 4 cells.
    weight = naive.weigh(options, expected) if objective == "sgns" else 0.1 * 100
    slope = weight * (np.logaddexp(0, 0.5001) - np.logaddexp(0, 0.4999)) / 0.0002
    assert -change / options.eta == pytest.approx(slope, rel=0.05)


@pytest.mark.parametrize("objective", ["pmi", "sgns"])
@pytest.mark.parametrize(
    ("seed", "most", "exact"), [(1, 50, True), (2, 8, True), (3, 500, True), (1, 50, False)]
)
@pytest.mark.parametrize("device", DEVICES)
def test_the_optimum_is_shifted_pmi(device, objective, seed, most, exact, request):
    if not exact:
        request.getfixturevalue("fast")
    job = request.getfixturevalue("gpu") if device == "cuda" else JOB
    matrix = np.random.default_rng(seed).integers(1, most, (12, 12)).astype(float)
    options = TrainOptions.create(
        objective=objective, negative=2, smoothing=1, vector_size=16, iter=5000, eta=0.2
    )
    model = train_model(to_counts(matrix), options, job)
    pmi = np.log(matrix * matrix.sum() / np.outer(matrix.sum(axis=1), matrix.sum(axis=0)))
    found = model.word @ model.context.T if objective == "pmi" else scores(model)
    np.testing.assert_allclose(found, pmi - np.log(2), atol=0.05)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_unobserved_pairs_lower_the_scores_of_empty_cells(job, fast, objective):
    matrix = random_matrix(80, 0.1, True)
    models = [
        train_model(
            to_counts(matrix), TrainOptions.create(objective=objective, unobserved=rate, iter=30), job
        )
        for rate in (0, 3)
    ]
    without, within = (scores(model)[matrix == 0].mean() for model in models)
    assert within < without - 0.1


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_threads_and_memory_change_no_byte(job, fast, objective):
    matrix, options = (
        random_matrix(600, 0.05, True),
        TrainOptions.create(objective=objective, unobserved=1, iter=2),
    )
    first, *rest = (
        train_model(to_counts(matrix), options, replace(job, **limits))
        for limits in ({"threads": 1}, {"threads": 3}, {"threads": 16, "memory": 0})
    )
    for model in rest:
        assert model.costs == first.costs
        assert (
            model.word.tobytes() + model.context.tobytes() == first.word.tobytes() + first.context.tobytes()
        )


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_counts_that_are_all_tiny_still_train(job, objective):
    clusters = np.arange(100) % 10
    same = clusters[:, None] == clusters
    matrix = np.where(same, 0.03, 0.001 * (np.random.default_rng(0).random(same.shape) < 0.3))
    model = train_model(to_counts(matrix), TrainOptions.create(objective=objective, iter=30), job)
    assert model.settings["train"]["x_max"] == pytest.approx(0.03)
    vectors = model.word + model.context
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - 2 * np.eye(100)).argmax(axis=1)
    assert (clusters[nearest] == clusters).mean() > 0.9


@pytest.mark.parametrize("kept", [0.5, 0.999])
def test_counts_that_are_written_over_during_training_are_refused(job, tmp_path, kept):
    path = tmp_path / "counts.bin"
    with path.open("wb") as file:
        write_counts(file, shuffle_counts(to_counts(random_matrix(300, 0.2, False)), 1, JOB))
    with open_input(path) as source:
        trainer = Trainer(read_counts(Reader(source, "counts"), JOB), TrainOptions(), replace(job, memory=0))
        next(epochs := trainer.epochs())
        data = path.read_bytes()
        path.write_bytes(data[: int(kept * len(data))].ljust(len(data), b"\x7f"))
        with pytest.raises((DataError, OSError), match=r"have changed|written over"):
            next(epochs)


def test_long_runs_stay_stable_at_a_rate_that_one_record_at_a_time_bears(job, monkeypatch):
    rank = np.arange(1, 401)
    matrix = np.random.default_rng(0).poisson(3e5 / np.outer(rank, rank)).astype(float)
    options, costs = TrainOptions(eta=0.1, iter=4), []
    for threshold in (0, matrix.size):
        monkeypatch.setattr(objectives, "EXACT_RECORDS", threshold)
        costs.append(train_model(to_counts(matrix), options, job).costs[-1])
    assert costs[0] == pytest.approx(costs[1], rel=0.05)


@pytest.mark.parametrize("objective", ["glove", "pmi"])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_the_counts_of_a_huge_corpus_do_not_diverge(job, objective, weighting):
    rank = np.arange(1, 401)
    matrix = np.random.default_rng(0).poisson(1e10 / np.outer(rank, rank)).astype(float)
    options = TrainOptions.create(objective=objective, weighting=weighting, iter=4)
    assert train_model(to_counts(matrix), options, job).costs[-1] < 0.01


@given(bits=st.integers(0, 10), seed=st.integers(0, 2**64 - 1), epoch=st.integers(0, 1000))
def test_aligned_rounds_pair_aligned_groups(bits, seed, epoch):
    masks = np.array(plan_epoch(2**bits, seed, epoch).masks)
    assert sorted(masks) == list(range(2**bits))
    for level in range(bits):
        assert not np.ptp(masks.reshape(-1, 2**level) >> level, axis=1).any()
