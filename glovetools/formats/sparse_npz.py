"""SciPy's sparse `.npz`. It is written as a stream, but read whole."""

import io
import zipfile
from collections.abc import Buffer, Iterable, Iterator
from types import SimpleNamespace
from typing import IO, Any, BinaryIO, cast

import numpy as np

from glovetools._native.records import find_bad
from glovetools.formats.matrix import BAD_VALUE, Matrix, check_shape
from glovetools.formats.records import DTYPE, RECORD, batch_size
from glovetools.runtime.errors import DataError, GloveError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job
from glovetools.runtime.spool import Spool

_CHUNK = 1 << 20


def is_npz(source: Source) -> bool:
    """Row 67,324,752, which would begin Stanford's records alike, is past the limit."""
    return source.peek(4) == b"PK\x03\x04"


def write_npz(file: BinaryIO, matrix: Matrix, job: Job) -> None:
    """Write a `csr_array` of float32, uncompressed."""
    index = np.dtype("<i4" if matrix.cells < 2**31 else "<i8")
    spool, values, ends = Spool(job.memory // 4, job.temp_dir), [], np.zeros(matrix.rows + 1, index)

    def columns() -> Iterator[Buffer]:
        for batch in filter(None, matrix.batches):
            cells = np.frombuffer(batch, DTYPE)
            first, last = cells["row"][[0, -1]]
            ends[first : last + 1] += np.bincount(cells["row"] - first)
            values.append(spool.put(cells["value"].astype("<f4").data))
            yield (cells["column"] - 1).astype(index, copy=False).data

    # With no `seek` to offer, a file gets the same bytes as a pipe.
    archive = zipfile.ZipFile(cast(IO[bytes], SimpleNamespace(write=file.write, flush=file.flush)), "w")

    def member(name: str) -> IO[bytes]:
        return archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True)

    def stream(name: str, kind: str, pieces: Iterable[Buffer]) -> None:
        with member(name) as out:
            header: Any = {"descr": kind, "fortran_order": False, "shape": (matrix.cells,)}
            np.lib.format.write_array_header_1_0(out, header)
            out.writelines(pieces)

    with archive:
        stream("indices", index.str, columns())
        stream("data", "<f4", map(spool.get, values))
        shape = (matrix.rows, matrix.columns)
        rest = {"indptr": ends.cumsum(dtype=index), "format": b"csr", "shape": shape, "_is_array": True}
        for name, value in rest.items():
            with member(name) as out:
                np.save(out, np.asarray(value))


def _load(source: Source, job: Job) -> Any:
    from scipy.sparse import load_npz

    what = f"loading {source.name}"
    file: BinaryIO = io.FileIO(source.fileno(), closefd=False) if source.size else io.BytesIO()
    while not source.size and (data := source.read(_CHUNK)):
        job.require(file.tell() + file.write(data), what)
    try:
        with zipfile.ZipFile(file) as archive:
            job.require(2 * sum(member.file_size for member in archive.infolist()), what)
            if "format.npy" not in archive.namelist():
                raise ValueError("it is another kind of zip file")
        file.seek(0)
        matrix: Any = load_npz(file)  # It never unpickles.
        rows, columns = matrix.shape
        check_shape(source.name, rows, columns)
        if matrix.dtype.kind not in "biuf":
            raise ValueError(f"its values are {matrix.dtype}")
        if hasattr(matrix, "check_format"):  # SciPy's loops trust the indices.
            matrix.check_format(full_check=True)
        return matrix.tocoo(copy=False)
    except GloveError, MemoryError:
        raise
    except Exception as error:  # Each of zipfile, zlib, NumPy and SciPy has its own.
        raise DataError(
            f"{source.name}: is truncated, or is not a matrix of real numbers "
            f"from scipy.sparse.save_npz: {error}"
        ) from None


def read_npz(source: Source, job: Job) -> Matrix:
    matrix, step = _load(source, job), batch_size(job) // RECORD.size
    rows, columns = map(int, matrix.shape)

    def batches() -> Iterator[memoryview]:
        for start in range(0, matrix.nnz, step):
            kept = start + np.flatnonzero(matrix.data[start : start + step])
            cells = np.empty(len(kept), DTYPE)
            cells["row"], cells["column"] = matrix.row[kept] + 1, matrix.col[kept] + 1
            cells["value"] = matrix.data[kept]
            if (bad := find_bad(batch := cells.view(np.uint8).data, rows, columns)) >= 0:
                row, column, value = cells[bad]
                raise DataError(f"{source.name}: cell [{row - 1}, {column - 1}] is {value}, but {BAD_VALUE}")
            if batch:
                yield batch

    return Matrix(rows, columns, batches())
