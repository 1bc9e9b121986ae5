"""Lines of a row, a column and a value: what Matrix Market and `word context count` text share."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from glovetools._native.triples import Labels, Parser, format_lines
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job

_CHUNK = 1 << 20  # Characters.
_FORMATTED_TOGETHER = 1 << 19  # Bytes of records.
_MAX_THREADS = 8  # More would only wait for the file.


def numbers(count: int) -> Labels:
    return Labels([b"%d" % number for number in range(1, count + 1)])


def write_lines(
    file: BinaryIO, batches: Iterable[memoryview], rows: Labels, columns: Labels, separator: bytes, job: Job
) -> None:
    step = _FORMATTED_TOGETHER
    pieces = (batch[start : start + step] for batch in batches for start in range(0, len(batch), step))
    threads = min(job.threads, _MAX_THREADS)
    file.writelines(job.map(lambda piece: format_lines(piece, rows, columns, separator[0]), pieces, threads))


def read_chunks(source: Source, encoding: str, job: Job) -> Iterator[bytes]:
    """Yield whole lines as UTF-8, whatever their line ends were."""
    try:
        text = io.TextIOWrapper(io.BufferedReader(source, _CHUNK), encoding, "surrogateescape")
    except LookupError:
        raise OptionError(f"--encoding {encoding!r} is not a text encoding; try latin-1") from None
    with job.progress.meter("import", source.size, "B") as meter:
        seen = 0
        try:
            while chunk := text.read(_CHUNK):
                if len(rest := text.readline(_CHUNK)) == _CHUNK:
                    raise DataError(f"{source.name}: has a line of over 1 MB; expected a cell on each line")
                yield (chunk + rest).encode("utf-8", "surrogateescape")
                meter.advance(source.position - seen)
                seen = source.position
        except UnicodeError as error:
            raise DataError(f"{source.name}: is not {encoding}: {error}") from None


def shown(text: bytes) -> str:
    return repr(text[:60].decode("utf-8", "replace"))


def parse_chunks(
    name: str, chunks: Iterable[bytes], parser: Parser, explain: Callable[[bytes], str]
) -> Iterator[memoryview]:
    """Yield checked records. `explain` says what is wrong with a line that the parser refuses."""
    for chunk in chunks:
        records, wrong = parser.parse(chunk)
        if wrong is not None:
            raise DataError(f"{name}: line {parser.line}: {explain(wrong)}")
        if records:
            yield records
