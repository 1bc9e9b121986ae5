"""Matrix Market's coordinate format. SciPy reads and writes it only whole, so this streams it."""

import codecs
import itertools
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from glovetools._native.triples import Parser
from glovetools.formats.matrix import BAD_VALUE, Matrix, check_shape
from glovetools.formats.records import DTYPE
from glovetools.formats.triple_lines import numbers, parse_chunks, read_chunks, shown, write_lines
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job

_BANNER = re.compile(rb"\s*%%?matrixmarket", re.IGNORECASE)
_KINDS = re.compile(rb"matrix coordinate (real|double|(?:unsigned-)?integer|pattern) (general|symmetric)")
_COMMENTS = re.compile(rb"(?:[ \t]*(?:%.*)?\n)*+")
_SIZES = re.compile(rb"[ \t]*(\d{1,18})[ \t]+(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\n|\Z)")


def is_matrix_market(source: Source) -> bool:
    return bool(_BANNER.match(source.peek(64).removeprefix(codecs.BOM_UTF8)))


def write_matrix_market(file: BinaryIO, matrix: Matrix, job: Job) -> None:
    file.write(b"%%MatrixMarket matrix coordinate real general\n")
    file.write(b"%d %d %d\n" % (matrix.rows, matrix.columns, matrix.cells))
    labels = numbers(max(matrix.rows, matrix.columns))
    write_lines(file, matrix.batches, labels, labels, b" ", job)


def _mirrors(batch: memoryview) -> memoryview:
    cells = np.frombuffer(batch, DTYPE)
    cells = cells[cells["row"] != cells["column"]]
    cells["row"], cells["column"] = cells["column"], cells["row"].copy()
    return memoryview(cells.view(np.uint8))


def read_matrix_market(source: Source, job: Job) -> Matrix:
    name, chunks = source.name, read_chunks(source, "utf-8-sig", job)
    start = next(chunks)
    banner = b" ".join(start.lstrip().partition(b"\n")[0].lower().split()[1:])
    if not (kind := _KINDS.fullmatch(banner)):
        raise DataError(
            f"{name}: line 1: holds a {shown(banner)}; counts must be a sparse (coordinate) matrix "
            "of real, integer or pattern values, general or symmetric"
        )
    comments = _COMMENTS.match(start)
    assert comments
    line = comments[0].count(b"\n") + 1
    if not (sizes := _SIZES.match(start, comments.end())):
        raise DataError(f"{name}: line {line}: expected the numbers of rows, columns and entries")
    rows, columns, entries = map(int, sizes.groups())
    check_shape(name, rows, columns)
    if (symmetric := kind[2] == b"symmetric") and rows != columns:
        raise DataError(f"{name}: line {line}: a symmetric matrix cannot be {rows} by {columns}")
    valued = kind[1] != b"pattern"
    parser = Parser(ord(" "), 2 + valued, range(2 + valued), line, None, rows, columns)

    def explain(wrong: bytes) -> str:
        value = f", then a value, which {BAD_VALUE}" if valued else ""
        return (
            f"found {shown(wrong)}; expected a row from 1 to {rows} and a column from 1 to {columns}{value}"
        )

    def batches() -> Iterator[memoryview]:
        for batch in parse_chunks(name, itertools.chain([start[sizes.end() :]], chunks), parser, explain):
            yield batch
            if symmetric and (mirrors := _mirrors(batch)):
                yield mirrors
        if parser.entries != entries:
            cause = "truncated" if parser.entries < entries else "wrong header"
            raise DataError(
                f"{name}: {cause}: line {line} promises {entries} entries, but there are {parser.entries}"
            )

    return Matrix(rows, columns, batches())
