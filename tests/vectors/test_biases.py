import math

import numpy as np
import pytest
from matrices import random_matrix, to_counts

from glovetools.models.objectives import TrainOptions
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.job import Job
from glovetools.stages.train import train_model
from glovetools.vectors.biases import correlate, plan_runs, study_biases

JOB = Job.create(2)


@pytest.mark.parametrize("min_count", [0, 100])
def test_each_epoch_matches_a_training_of_that_length(min_count):
    dense = random_matrix(80, 80)
    dense[5] = dense[:, 7] = 0
    study = study_biases(to_counts(dense), plan_runs([10, 100, 10], 3, vector_size=4), JOB, min_count)
    rows, columns = dense.sum(axis=1), dense.sum(axis=0)
    ids = np.flatnonzero((rows >= max(min_count, 0.5)) & (columns > 0))
    assert study.words == [f"w{i}" for i in ids]
    assert [run.x_max for run in study.runs] == [10, 100]
    row_logs, column_logs = np.log(rows[ids]), np.log(columns[ids])
    for run in study.runs:
        for epochs, kept in ((1, run.first), (2, None), (3, run.last)):
            options = TrainOptions.create(x_max=run.x_max, iter=epochs, vector_size=4)
            model = train_model(to_counts(dense), options, JOB)
            words, contexts = model.word_bias[ids], model.context_bias[ids]
            sums = np.add.outer(words, contexts).ravel(), np.add.outer(row_logs, column_logs).ravel()
            wanted = [np.corrcoef(*pair)[0, 1] for pair in ((words, row_logs), (contexts, column_logs), sums)]
            assert np.allclose(run.correlations[epochs - 1], wanted, atol=1e-5)
            assert kept is None or np.array_equal(kept, (words, contexts))
        assert run.costs == model.costs


def test_equal_counts_have_no_correlation():
    biases, logs = np.arange(7, dtype=np.float32), np.full(7, math.log(3))
    assert all(map(math.isnan, correlate([biases, biases], [logs, logs])))


def test_refusals():
    plans = plan_runs([10], 1)
    with pytest.raises(DataError, match="documents"):
        study_biases(to_counts(np.ones((4, 5))), plans, JOB)
    with pytest.raises(DataError, match=r"lower --min-count \(the highest count is 4\)"):
        study_biases(to_counts(np.ones((4, 4))), plans, JOB, 5)
    with pytest.raises(OptionError, match="--iter must be from 1"):
        plan_runs([10], 0)
    with pytest.raises(OptionError, match="at most 8"):
        plan_runs(range(1, 10), 1)
