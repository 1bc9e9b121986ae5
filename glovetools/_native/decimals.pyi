from collections.abc import Buffer

import numpy as np
from numpy.typing import NDArray

def format_rows(rows: NDArray[np.float32], labels: bytes | None, separator: int) -> memoryview: ...
def parse_rows(text: Buffer, start: int, rows: NDArray[np.float32]) -> tuple[int, int, int, bytes]: ...
