"""Vectors as text, a word and its numbers on each line: Stanford's, and word2vec's, which has a header."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from glovetools._native.decimals import format_rows, parse_rows
from glovetools.formats.model import Model
from glovetools.formats.vector_table import Table, check_shape, gather
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job

UNKNOWN = "<unk>"
_RARE_WORDS = 100  # Stanford's row for unknown words is the mean of this many last rows.
_MAX_THREADS = 8  # More would only wait for the file, holding a chunk each.
_CHUNK = 1 << 20
_MAX_LINE = 8 << 20
_SAMPLE = 9  # The lines that vote on the number of columns.
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r\n?|\n|\Z)")
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n)")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd]")
_FIELD = re.compile(rb"[^ \t]+")
_COORDINATE = re.compile(rb"-?\d\.\d{4,}(?:e[-+]?\d+)?[ \t]")  # A first field that is no word.
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE)


def write_rows(
    file: BinaryIO, table: Table, job: Job, *, labelled: bool = True, separator: str = " "
) -> None:
    def format_chunk(chunk: tuple[slice, bytes]) -> memoryview:
        span, labels = chunk
        return format_rows(table.rows(span), labels if labelled else None, ord(separator))

    for text in job.map(format_chunk, table.chunks(), min(job.threads, _MAX_THREADS)):
        file.write(text)


def write_text(file: BinaryIO, table: Table, job: Job, *, header: bool, unk: bool) -> None:
    unk = unk and table.vocabulary.find(UNKNOWN) is None
    if header:
        file.write(b"%d %d\n" % (len(table) + unk, table.columns))
    write_rows(file, table, job)
    if unk:
        mean = table.rows(slice(-_RARE_WORDS, None)).mean(axis=0, dtype=np.float64, keepdims=True)
        file.write(format_rows(mean.astype(np.float32), f"{UNKNOWN}\n".encode(), ord(" ")))


def _count_numbers(line: bytes) -> int:
    """Count the numbers that end a line. Its first field is a word, whatever it looks like."""
    fields = _FIELD.findall(line)[not line.startswith(b" ") :]
    return next((k for k, text in enumerate(reversed(fields)) if not _NUMBER.fullmatch(text)), len(fields))


@dataclass(frozen=True)
class Head:
    """What the start of a file shows."""

    size: int  # Of the byte-order mark and the header, in bytes.
    lines: int  # Likewise.
    shape: tuple[int, int] | None  # As the header gives it.
    columns: int  # The numbers on most lines.
    is_text: bool
    lacks_words: bool = False


def read_head(source: Source) -> Head:
    """Look at the start of a file of vectors without consuming it."""
    size = 1 << 16
    while len(start := source.peek(size)) == size < _MAX_LINE and len(start.splitlines()) < 4:
        size *= 4
    whole = len(start) < size
    mark = len(codecs.BOM_UTF8) * start.startswith(codecs.BOM_UTF8)
    header = _HEADER.match(start, mark)
    body = start[header.end() if header else mark :]
    lines = [line for line in body.splitlines()[: None if whole else -1] if line.strip()][:_SAMPLE]
    votes = Counter(map(_count_numbers, lines))
    columns = max(votes, key=lambda count: (count > 0, votes[count], -count), default=0)
    shape = (int(header[1]), int(header[2])) if header else None
    # Words may hold any bytes, so look at what follows them, unless lines end in numbers as they should.
    behind = b"".join(line.partition(b" ")[2] or line for line in lines)
    is_text = 2 * votes[columns] > len(lines) and columns >= (shape[1] if shape else 1)
    is_text = is_text or not _NOT_TEXT.search(behind.decode("utf-8", "replace"))
    if header is None or (is_text and columns == 1 != int(header[2])):  # A word that is a number, then.
        lacks_words = is_text and len(lines) > 1 and all(map(_COORDINATE.match, lines))
        return Head(mark, 0, None, columns, is_text, lacks_words)
    return Head(header.end(), len(header[0].splitlines()), shape, columns, is_text)


def _chunks(source: Source) -> Iterator[memoryview]:
    """Yield whole lines."""
    rest = b""
    while True:
        data = bytearray(len(rest) + _CHUNK)
        data[: len(rest)] = rest
        if (size := source.readinto(memoryview(data)[len(rest) :])) < _CHUNK:
            yield memoryview(data[: len(rest) + size] + b"\n")
            return
        # A carriage return at the very end may be half of a line end.
        if end := data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1:
            yield memoryview(data)[:end]
        if len(rest := bytes(data[end:])) > _MAX_LINE:
            raise DataError(
                f"{source.name}: has a line of over {_MAX_LINE >> 20} MB; is it a file of vectors?"
            )


@dataclass
class _Part:
    """The lines of a chunk, up to the first fault."""

    numbers: memoryview = field(init=False)
    words: bytearray = field(default_factory=bytearray)
    lines: int = 0
    spaced: list[bytes] = field(default_factory=list)  # The words that hold spaces.
    fault: str | None = None


def _split_odd_line(line: bytes, columns: int) -> tuple[bytes, list[float]] | str:
    """Return the word and the numbers of a line that the fast path left, or what is wrong with it."""
    fields = list(_FIELD.finditer(line))
    texts = [match[0] for match in fields]
    for text in texts[1:][-columns:]:
        if not _NUMBER.fullmatch(text) or not abs(float(text)) <= float(np.finfo(np.float32).max):
            return f"{text[:40].decode('utf-8', 'replace')!r} is not a finite number such as -0.25"
    if len(texts) > columns:
        *pieces, first = texts[: len(texts) - columns + 1]
        # `route 66` before decimals is a word. Any other number at a word's end is a column too many.
        if len(pieces) == 1 or not _NUMBER.fullmatch(pieces[-1]) or (pieces[-1].isalnum() and b"." in first):
            return line[fields[0].start() : fields[-columns - 1].end()], list(map(float, texts[-columns:]))
    return f"expected a word and {columns} numbers, as on the other lines, but found {_count_numbers(line)}"


def _parse(text: memoryview, columns: int) -> _Part:
    rows = np.empty((len(text) // (2 * columns) + 1, columns), np.float32)
    part, at, done = _Part(), 0, 0
    while at < len(text) and not part.fault:
        at, lines, count, words = parse_rows(text, at, rows[done:])
        part.lines += lines
        part.words += words
        done += count
        if match := _LINE.match(text, at):
            at = match.end()
            part.lines += 1
            if not (line := bytes(match[1])).strip(b" \t"):
                continue
            if isinstance(found := _split_odd_line(line, columns), str):
                part.fault = found
            else:
                word, rows[done] = found
                part.words += word + b"\n"
                part.spaced += [word] * (not _FIELD.fullmatch(word))
                done += 1
    part.numbers = rows[:done].data
    return part


def read_text(source: Source, head: Head, job: Job) -> Model:
    name, line = source.name, head.lines
    promised, width = head.shape or (0, head.columns)
    if not head.columns:
        raise DataError(f"{name}: holds no vectors: expected lines such as `frog 0.25 -1.5`")
    if head.columns == 1 and not head.shape and not re.search(rb"(?m)\.\d+\s*$", source.peek(4096)):
        raise DataError(f"{name}: holds `word count` lines, as a vocabulary does, not vectors")
    # Stanford's header has the wrong width with -model 0.
    columns = head.columns if head.columns == 2 * width + 2 else width
    check_shape(name, promised, columns, job)
    source.read(head.size)
    words, numbers, spaced = bytearray(), bytearray(), []
    with job.progress.meter("load", source.size, "B") as meter:
        seen = 0
        for part in job.map(
            lambda text: _parse(text, columns), _chunks(source), min(job.threads, _MAX_THREADS)
        ):
            line += part.lines
            if part.fault:
                raise DataError(f"{name}: line {line}: {part.fault}; mend or remove the line")
            words += part.words
            numbers += part.numbers
            spaced += part.spaced
            if len(numbers) > job.ceiling:
                check_shape(name, len(numbers) // (4 * columns), columns, job)
            meter.advance(source.position - seen)
            seen = source.position
    rows = len(numbers) // (4 * columns)
    # Stanford's header does not count its last row.
    if head.shape and promised not in (rows, rows - words.endswith(f"\n{UNKNOWN}\n".encode())):
        cause = "truncated" if rows < promised else "wrong header"
        raise DataError(f"{name}: {cause}: line {head.lines} promises {promised} rows, but there are {rows}")
    if spaced:
        example = spaced[0].decode("utf-8", "replace")
        job.progress.note(f"{name}: found spaces in {len(spaced):,} of the words, such as {example!r}")
    return gather(name, bytes(words), numbers, job)
