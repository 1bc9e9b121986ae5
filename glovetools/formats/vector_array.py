"""Vectors as one float32 array in NumPy's .npy file."""

from typing import BinaryIO

from numpy.lib.format import write_array_header_1_0

from glovetools.formats.vector_table import Table


def write_array(file: BinaryIO, table: Table) -> None:
    write_array_header_1_0(
        file, {"descr": "<f4", "fortran_order": False, "shape": (len(table), table.columns)}
    )
    for span, _ in table.chunks():
        file.write(table.rows(span).data)
