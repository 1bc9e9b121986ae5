"""The objectives, their defaults, and the options of training. csrc/objective.h has their arithmetic."""

from dataclasses import dataclass, replace
from typing import Any, Self

from glovetools._native.trainer import Loss, Weighting
from glovetools.runtime.errors import OptionError, check_choice, check_range

MAX_VECTOR_SIZE = 10_000
WEIGHTINGS = {"power": Weighting.POWER, "saturating": Weighting.SATURATING, "log": Weighting.LOGARITHMIC}
ACCUMULATOR_KINDS = ("shared", "full")
# Up to this many records, speed gains nothing, so updates are exactly Stanford's: in turn, with exact roots.
EXACT_RECORDS = 100_000
# Decay stops and shrinking fades out, so that a long run still reaches the objective's optimum.
MAX_DECAY = 4
SHRINK_EPOCHS = 60
# Words shrink less than contexts. In their sum, the directions in which the two are opposed then
# survive, and those carry much of the syntax.
WORD_SHRINK = 0.2


@dataclass(frozen=True)
class Objective:
    loss: Loss
    bias_rate: float  # With 0, the biases stay at the log marginals.
    spread: float  # Parameters start within half of this, over the vector size, of zero.
    defaults: dict[str, Any]  # Where they differ from those of TrainOptions.
    # A model has the trained words times this, and the contexts over it. No score changes, but their
    # sum leans to the words, which hold more of the syntax. A power of two, so that nothing is rounded.
    tilt: float = 1.0


_SGNS_DEFAULTS = {
    "eta": 0.3,
    "decay": 0.25,
    "shrink": 0.15,
    "alpha": 0.55,
    "x_max": 20.0,
    "negative": 15.0,
    "unobserved": 1.5,
}
OBJECTIVES = {
    "glove": Objective(Loss.SQUARED, 1.0, 1.0, {}),
    "pmi": Objective(Loss.SQUARED, 0.0, 1.0, {"eta": 0.1, "negative": 15.0, "unobserved": 1.5}),
    "sgns": Objective(Loss.LOGISTIC, 0.15, 5.0, _SGNS_DEFAULTS, tilt=2.0),
}


@dataclass(frozen=True)
class TrainOptions:
    objective: str = "glove"
    vector_size: int = 50
    iter: int = 15
    eta: float = 0.05
    decay: float = 0.0
    shrink: float = 0.0
    alpha: float = 0.75
    x_max: float = 10.0
    grad_clip: float = 100.0
    accumulators: str = "shared"
    weighting: str = "power"
    negative: float = 1.0
    smoothing: float = 0.75
    unobserved: float = 0.0
    anchor: float = 0.0
    tolerance: float = 0.0
    seed: int = 1
    x_max_given: bool = True

    @classmethod
    def create(cls, **given: Any) -> Self:
        """Take the objective's own default for each option that is absent or None."""
        given = {name: value for name, value in given.items() if value is not None}
        objective = given.get("objective", cls.objective)
        check_choice("objective", objective, OBJECTIVES)
        for name in ("negative", "smoothing"):
            if objective == "glove" and name in given:
                raise OptionError(f"--{name} applies to --objective pmi and sgns, not to glove")
        return cls(**OBJECTIVES[objective].defaults | given, x_max_given="x_max" in given)

    def __post_init__(self) -> None:
        check_choice("objective", self.objective, OBJECTIVES)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_choice("accumulators", self.accumulators, ACCUMULATOR_KINDS)
        check_range("vector-size", self.vector_size, 1, MAX_VECTOR_SIZE)
        check_range("iter", self.iter, 0, 1_000_000)
        check_range("eta", self.eta, 1e-30, 1e30)
        check_range("decay", self.decay, 0, 1000)
        check_range("shrink", self.shrink, 0, 0.5)
        check_range("alpha", self.alpha, 0, 10)
        check_range("x-max", self.x_max, 1e-30, 1e30)
        check_range("grad-clip", self.grad_clip, 1e-30, 1e30)
        check_range("negative", self.negative, 1e-6, 1e6)
        check_range("smoothing", self.smoothing, 0, 1)
        check_range("unobserved", self.unobserved, 0, 100)
        check_range("anchor", self.anchor, 0, 1e30)
        check_range("tolerance", self.tolerance, 0, 1)
        check_range("seed", self.seed, 0, 2**64 - 1)

    @property
    def needs_marginals(self) -> bool:
        return self.objective != "glove" or self.unobserved > 0

    @property
    def tilt(self) -> float:
        return OBJECTIVES[self.objective].tilt

    def shares(self, records: int | None = None) -> bool:
        """Tell whether a vector has one accumulator. Until the records are counted, suppose many."""
        return self.accumulators == "shared" and (records is None or records > EXACT_RECORDS)

    def scaled_to(self, greatest: float) -> Self:
        """Fit a default x-max to counts that are all below 1, which it would give next to no weight."""
        return self if self.x_max_given or greatest >= 1 else replace(self, x_max=greatest)

    def settings(self) -> dict[str, Any]:
        unused = ["x_max_given", *(["negative", "smoothing"] if self.objective == "glove" else [])]
        return {name: value for name, value in vars(self).items() if name not in unused}

    def rule(self, records: int, epoch: int = 0) -> dict[str, Any]:
        """Return the kernel's arguments after `epoch` epochs. None depends on `iter`, so a run can go on."""
        objective = OBJECTIVES[self.objective]
        shrink = self.shrink * max(1 - epoch / SHRINK_EPOCHS, 0)
        return {
            "keep": [1 - shrink * WORD_SHRINK, 1 - shrink],
            "size": self.vector_size,
            "loss": int(objective.loss),
            "weighting": int(WEIGHTINGS[self.weighting]),
            "x_max": self.x_max,
            "alpha": self.alpha,
            "eta": self.eta / min(1 + self.decay * epoch, MAX_DECAY),
            "bias_rate": objective.bias_rate,
            "clip": self.grad_clip,
            "unobserved": self.unobserved,
            "shared": self.shares(records),
            "exact": records <= EXACT_RECORDS,
        }
