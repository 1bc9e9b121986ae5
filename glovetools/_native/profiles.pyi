from collections.abc import Buffer

from glovetools._native.strips import Strip

def copy_row(strip: Strip, row: int, symmetric: bool, out: Buffer) -> None: ...
