"""word2vec's binary file: a `rows columns` line, then each word, a space and its float32 numbers."""

from typing import BinaryIO

import numpy as np

from glovetools.formats.model import Model
from glovetools.formats.vector_table import Table, check_finite, check_shape, gather
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job

_CHUNK = 1 << 20
_MAX_WORD = 1 << 16


def write_word2vec_binary(file: BinaryIO, table: Table) -> None:
    file.write(b"%d %d\n" % (len(table), table.columns))
    for span, labels in table.chunks():
        rows = zip(labels.split(b"\n"), table.rows(span), strict=False)
        file.write(b"".join(map(b"%b %b\n".__mod__, rows)))


def read_word2vec_binary(source: Source, rows: int, columns: int, job: Job) -> Model:
    """Read what follows the header. word2vec ends each row with a newline, and gensim does not."""
    check_shape(source.name, rows, columns, job)
    words, numbers, data, at, size = bytearray(), bytearray(), b"", 0, 4 * columns
    for row in range(rows):
        if len(data) - at < _MAX_WORD + size and (more := source.read(_CHUNK + size)):
            data, at = data[at:] + more, 0
        space = data.find(b" ", at, at + _MAX_WORD)
        if space < 0 or space + size >= len(data):
            raise DataError(f"{source.name}: truncated or damaged in row {row + 1} of {rows}; make it again")
        if b"\n" in (word := data[at:space].lstrip(b"\n")):
            raise DataError(
                f"{source.name}: damaged: row {row + 1} does not begin with a word; make it again"
            )
        at = space + 1 + size
        words += word + b"\n"
        numbers += data[space + 1 : at]
    if (data[at:] + source.read(_CHUNK)).strip():
        raise DataError(
            f"{source.name}: wrong header: there is more than its {rows} rows of {columns} numbers"
        )
    if rows:
        check_finite(source.name, np.frombuffer(numbers, "<f4").reshape(rows, columns))
    return gather(source.name, bytes(words), numbers, job)
