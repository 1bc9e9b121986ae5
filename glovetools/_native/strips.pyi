from array import array
from collections.abc import Buffer

class Strip:
    data: memoryview
    bounds: array[int]
    group: int
    records: int
    least: float
    greatest: float
    def __init__(
        self, data: memoryview, group: int, rows: int, columns: int, groups: int, symmetric: bool
    ) -> None: ...
    def shuffled(self, seed: int) -> Strip: ...
    def to_records(self) -> memoryview: ...
    def add_sums(self, row_sums: Buffer, column_sums: Buffer, count: bool = False) -> None: ...
