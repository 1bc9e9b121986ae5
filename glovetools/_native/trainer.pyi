from collections.abc import Buffer
from enum import IntEnum

INSTRUCTION_SETS: tuple[str, ...]
BIAS_LANES: int

class Loss(IntEnum):
    SQUARED = 0
    LOGISTIC = 1

class Weighting(IntEnum):
    POWER = 0
    SATURATING = 1
    LOGARITHMIC = 2

def stride(size: int) -> int: ...
def row_size(size: int, shared: bool) -> int: ...

class Kernel:
    streams: int
    def __init__(
        self,
        instruction_set: str,
        *,
        size: int,
        loss: int,
        weighting: int,
        x_max: float,
        alpha: float,
        eta: float,
        bias_rate: float,
        clip: float,
        unobserved: float,
        keep: list[float],
        shared: bool,
        exact: bool,
    ) -> None: ...
    def __bytes__(self) -> bytes: ...

class Tiles:
    groups: int
    symmetric: bool
    descriptor: int
    def __init__(self, groups: int, symmetric: bool) -> None: ...
    def place(self, group: int, bounds: Buffer, data: Buffer | None, offset: int) -> None: ...
    def read(self, row: int, first: int, stop: int, rows: int, columns: int) -> memoryview: ...

class Side:
    def __init__(self, first: int, rows: Buffer, mass: Buffer, share: Buffer, draws: Buffer) -> None: ...

class Sweep:
    costs: memoryview[float]
    def __init__(
        self, kernel: Kernel, tiles: Tiles, words: Side, contexts: Side, epoch: tuple[int, Buffer, int]
    ) -> None: ...
    def scratch(self) -> memoryview: ...
    def work(self, scratch: Buffer, quota: int) -> int | None: ...
    def cancel(self) -> None: ...
