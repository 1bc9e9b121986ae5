from collections.abc import Buffer, Iterator, Sequence

class Labels:
    def __init__(self, labels: list[bytes]) -> None: ...

class Spellings:
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[tuple[bytes, int, float]]: ...

class Parser:
    line: int
    entries: int
    def __init__(
        self,
        separator: int,
        fields: int,
        places: Sequence[int],
        line: int,
        spellings: Spellings | None,
        rows: int = 0,
        columns: int = 0,
    ) -> None: ...
    def parse(self, text: bytes) -> tuple[memoryview, bytes | None]: ...

def format_lines(data: Buffer, rows: Labels, columns: Labels, separator: int) -> memoryview: ...
def split_line(line: bytes, separator: int) -> list[bytes]: ...
