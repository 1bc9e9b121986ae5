from collections.abc import Buffer, Callable

DROP: int
INVALID: int
ATTACHED: int
CONTEXTUAL: int

class Cleaner:
    def __init__(
        self, rule: Callable[[int], int], lowercase: bool, tokenize: bool, raw: bool, skip: bool
    ) -> None: ...
    def clean(self, text: Buffer, out: Buffer, settled: bool) -> tuple[int, int, int, int] | None: ...

def room(size: int) -> int: ...
