"""What only the GPU's back end does. tests/stages/test_trainer.py holds it to the CPU's contract."""

import json
import os
import sys
from dataclasses import replace

import numpy as np
import pytest
from matrices import random_matrix, to_counts

import glovetools
from glovetools.backends import gpu as back_end
from glovetools.models.objectives import TrainOptions
from glovetools.runtime import cuda
from glovetools.runtime.errors import OptionError, ResourceError
from glovetools.stages.train import Trainer


@pytest.mark.parametrize("card", ["sm_75", "sm_90"])  # The oldest that CUDA 13 knows, and an H100.
@pytest.mark.parametrize(("size", "shared"), [(1, False), (50, True), (300, True), (10_000, False)])
def test_the_kernels_compile(size, shared, card):
    nvrtc = pytest.importorskip("cupy.cuda", reason="needs the extra `cuda`, but no GPU").nvrtc
    source, options = cuda.compiler_input(back_end.SOURCE, **back_end.constants(size, shared))
    program = nvrtc.createProgram(source, "gpu.cu", (), ())
    # CuPy adds such options itself, but asks the driver first.
    nvrtc.compileProgram(program, [*options, "--device-as-default-execution-space", f"-arch={card}"])
    binary = nvrtc.getCUBIN(program)
    assert b"plan" in binary and b"train" in binary


@pytest.mark.parametrize("command", ["train", "run"])
def test_no_card_is_refused_before_any_work(glove, command):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    result = glove(command, "--device", "cuda", "-o", "out.bin", stdin=b"not read", code=1, env=hidden)
    assert result.stderr.startswith(f"glove {command}: error: --device cuda ")
    assert result.stderr.count("\n") == 1 and not os.listdir()  # noqa: PTH208


def test_no_cupy_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ResourceError, match=r"needs CuPy.*\[cuda\]"):
        glovetools.run("absent.txt", device="cuda")


def test_bad_choices_are_refused(monkeypatch):
    monkeypatch.setattr(cuda, "card_name", lambda: "a card")
    with pytest.raises(OptionError, match="cannot go with --cluster"):
        glovetools.run("absent.txt", device="cuda", cluster="local:2")
    with pytest.raises(OptionError, match="must be one of cpu, cuda"):
        glovetools.run("absent.txt", device="gpu")


def test_a_model_too_large_for_the_card_is_refused_with_its_size(monkeypatch, english):
    monkeypatch.setattr(cuda, "card_name", lambda: "a card")
    monkeypatch.setattr(cuda, "free_memory", lambda: 1 << 20)
    with pytest.raises(ResourceError, match=r"1000 dimensions needs [\d.]+M on the GPU .* but 1M is free"):
        glovetools.run(english, device="cuda", vector_size=1000)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("objective", ["glove", "sgns"])
def test_streaming_changes_no_byte(gpu, monkeypatch, symmetric, objective):
    matrix = random_matrix(1100, 1100 if symmetric else 300, symmetric=symmetric)
    options = TrainOptions.create(objective=objective, vector_size=8, iter=2)

    def train(job):
        trainer = Trainer(to_counts(matrix), options, job)
        list(trainer.epochs())
        return trainer._away, (trainer.costs, [rows.array.tobytes() for rows in trainer.rows])

    card, expected = train(gpu)
    monkeypatch.setattr(back_end, "_BATCH_BYTES", 0)  # A round in each.
    card, found = train(gpu)
    assert found == expected and len(card._resident) == 8
    monkeypatch.setattr(back_end, "require_room", lambda *_: 2 * int(card._batches.tile_bytes.max()))
    for job in (gpu, replace(gpu, memory=0)):
        other, found = train(job)
        assert found == expected and 0 < len(other._resident) < 8


@pytest.mark.parametrize("objective", ["glove", "sgns"])
def test_a_checkpoint_moves_between_devices(gpu, glove_here, english, tmp_path, objective):
    def run(*devices):
        """Train an equal part on each device in turn, and return the model."""
        (tmp_path / "state").unlink(missing_ok=True)
        for done, device in enumerate(devices, 1):
            epochs = 6 * done // len(devices)
            options = "--objective", objective, "--iter", epochs, "--device", device, "--checkpoint", "state"
            glove_here("run", english, *options, "-o", "model.bin", "--report", "report.json")
        report = json.loads((tmp_path / "report.json").read_text())["stages"]["train"]
        assert report.get("card") == (gpu.card if device == "cuda" else None)
        return report["costs"], (tmp_path / "model.bin").read_bytes()

    (cpu_costs, _), unbroken = run("cpu"), run("cuda")
    assert run("cuda", "cuda") == unbroken
    costs, _ = run("cpu", "cuda", "cpu")
    assert costs[:2] == cpu_costs[:2] and costs[2] != cpu_costs[2]
    np.testing.assert_allclose([costs[-1], unbroken[0][-1]], cpu_costs[-1], rtol=0.03)


def test_fine_tuning_follows_the_cpu(gpu, english):
    earlier = glovetools.run(english, iter=3, seed=2)
    cpu, card = (
        glovetools.run(english, init=earlier, anchor=100, iter=3, device=device).model
        for device in ("cpu", "cuda")
    )
    before = earlier.model.word + earlier.model.context
    drifts = [np.linalg.norm(model.word + model.context - before) for model in (cpu, card)]
    assert drifts[1] == pytest.approx(drifts[0], rel=0.1)
