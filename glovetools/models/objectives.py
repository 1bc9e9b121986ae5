"""The objectives, their defaults, and the options of training. csrc/objective.h has their arithmetic."""

from dataclasses import dataclass
from typing import Any, Self

from glovetools._native.trainer import Loss, Weighting
from glovetools.runtime.errors import OptionError, check_choice, check_range

MAX_VECTOR_SIZE = 10_000
WEIGHTINGS = {"power": Weighting.POWER, "saturating": Weighting.SATURATING, "log": Weighting.LOGARITHMIC}
# Up to this many records, speed gains nothing, so updates are exactly Stanford's: in turn, with exact roots.
EXACT_RECORDS = 100_000


@dataclass(frozen=True)
class Objective:
    loss: Loss
    bias_rate: float  # With 0, the biases stay at the log marginals.
    spread: float  # Parameters start within half of this, over the vector size, of zero.
    window_size: int  # For `run`.
    defaults: dict[str, Any]  # Where they differ from those of TrainOptions.


OBJECTIVES = {
    "glove": Objective(Loss.SQUARED, 1.0, 1.0, 15, {}),
    "pmi": Objective(Loss.SQUARED, 0.0, 1.0, 15, {}),
    "sgns": Objective(Loss.LOGISTIC, 0.3, 5.0, 15, {"eta": 0.15, "negative": 15.0, "unobserved": 1.5}),
}


@dataclass(frozen=True)
class TrainOptions:
    objective: str = "glove"
    vector_size: int = 50
    iter: int = 15
    eta: float = 0.05
    decay: float = 0.0
    alpha: float = 0.75
    x_max: float = 10.0
    grad_clip: float = 100.0
    weighting: str = "power"
    negative: float = 1.0
    smoothing: float = 0.75
    unobserved: float = 0.0
    anchor: float = 0.0
    tolerance: float = 0.0
    seed: int = 1

    @classmethod
    def create(cls, **given: Any) -> Self:
        """Take the objective's own default for each option that is absent or None."""
        given = {name: value for name, value in given.items() if value is not None}
        objective = given.get("objective", cls.objective)
        check_choice("objective", objective, OBJECTIVES)
        for name in ("negative", "smoothing"):
            if objective == "glove" and name in given:
                raise OptionError(f"--{name} applies to --objective pmi and sgns, not to glove")
        return cls(**OBJECTIVES[objective].defaults | given)

    def __post_init__(self) -> None:
        check_choice("objective", self.objective, OBJECTIVES)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_range("vector-size", self.vector_size, 1, MAX_VECTOR_SIZE)
        check_range("iter", self.iter, 0, 1_000_000)
        check_range("eta", self.eta, 1e-30, 1e30)
        check_range("decay", self.decay, 0, 1000)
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

    def settings(self) -> dict[str, Any]:
        unused = ("negative", "smoothing") if self.objective == "glove" else ()
        return {name: value for name, value in vars(self).items() if name not in unused}

    def rule(self, records: int, epoch: int = 0) -> dict[str, Any]:
        """Return the kernel's arguments after `epoch` epochs. None depends on `iter`, so a run can go on."""
        objective = OBJECTIVES[self.objective]
        return {
            "size": self.vector_size,
            "loss": int(objective.loss),
            "weighting": int(WEIGHTINGS[self.weighting]),
            "x_max": self.x_max,
            "alpha": self.alpha,
            "eta": self.eta / (1 + self.decay * epoch),
            "bias_rate": objective.bias_rate,
            "clip": self.grad_clip,
            "unobserved": self.unobserved,
            "exact": records <= EXACT_RECORDS,
        }
