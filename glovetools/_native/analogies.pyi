import numpy as np
from numpy.typing import NDArray

def improve(
    cosines: NDArray[np.float32],
    first: int,
    words: NDArray[np.int64],
    questions: NDArray[np.int64],
    multiply: bool,
    epsilon: float,
    best: NDArray[np.float32],
    answers: NDArray[np.int64],
) -> None: ...
