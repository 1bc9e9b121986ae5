"""`word context count` text, with spaces, tabs, commas or semicolons between the fields."""

import codecs
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from glovetools._native.triples import Labels, Parser, Spellings, split_line
from glovetools._native.words import MAX_TOKEN
from glovetools.formats.matrix import BAD_VALUE, Matrix, check_shape
from glovetools.formats.records import DTYPE
from glovetools.formats.triple_lines import numbers, parse_chunks, read_chunks, shown, write_lines
from glovetools.formats.vocabulary import Vocabulary
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job
from glovetools.runtime.spool import Spool

SEPARATORS = {"text": b" ", "tsv": b"\t", "csv": b","}
_HEADER = [b"word", b"context", b"count"]
_SAMPLE = 1000  # The lines that vote on the separator.
_MAX_TITLES = 3  # Lines above a header.
_BYTES_A_WORD = 400
_QUOTED = re.compile(rb'"((?:[^"]|"")*+)"')
_NEEDS_QUOTES = re.compile(rb'[" \t]')
_FORMULA = re.compile(rb"'*[-=+@]")  # A spreadsheet would run it, unless an apostrophe comes first.
# A number, or what stands where one failed, such as a spreadsheet's #DIV/0!.
_NUMERIC = re.compile(rb'(?i)"?[-+]?(?:[.,]?\d|(?:nan?|#?n/a|null|none|inf|infinity|#[\w/]+[!?])"?\Z)')
_MARKED = re.compile(rb'"?\d+(?:[.,]\d+)+"?')
_ENCODING_ADVICE = "pass --encoding NAME, such as latin-1 or utf-16"


def _unquote(field: bytes, *, always: bool) -> bytes:
    """Between blanks, `"frog"` is a word with its quotes, unless the file quotes `always`."""
    if (match := _QUOTED.fullmatch(field)) and (always or _NEEDS_QUOTES.search(match[1])):
        return match[1].replace(b'""', b'"')
    return field


def _label(word: bytes, separator: bytes) -> bytes:
    if separator == b",":
        word = b"'" + word if _FORMULA.match(word) else word
        plain = not re.search(rb'[",; \t]', word)
    else:
        plain = b" " not in word and b"\t" not in word and _unquote(word, always=False) == word
    return word if plain else b'"' + word.replace(b'"', b'""') + b'"'


def write_triples(file: BinaryIO, matrix: Matrix, separator: bytes, job: Job, *, numbered: bool) -> None:
    """Write contexts as words or, if `numbered`, as numbers. Commas give a file for spreadsheets."""
    assert matrix.vocabulary
    words = Labels([_label(word, separator) for word in matrix.vocabulary.text.split(b"\n")[:-1]])
    if separator == b",":
        file.write(separator.join(_HEADER) + b"\n")
    write_lines(file, matrix.batches, words, numbers(matrix.columns) if numbered else words, separator, job)


@dataclass(frozen=True)
class _Dialect:
    """What the start of a file shows."""

    separator: int
    lines: int  # Above the first cell: comments, or a header and its titles.
    fields: int
    places: list[int]  # Of the word, the context and the count among the fields.
    quoted: bool
    guarded: bool  # Written here for spreadsheets.

    def word(self, field: bytes) -> str:
        field = _unquote(field.removeprefix(codecs.BOM_UTF8), always=self.quoted)
        guard = self.guarded and field.startswith(b"'") and _FORMULA.match(field)
        return field[bool(guard) :].decode("utf-8", "surrogateescape")

    def explain(self, line: bytes) -> str:
        fields = split_line(line, self.separator)
        if max(self.places) < len(fields) <= self.fields and all(fields[place] for place in self.places):
            if self.separator == ord(";") and _MARKED.fullmatch(fields[self.places[2]]):
                return "has both decimal commas and points; drop the thousands separators"
            return f"the count {shown(fields[self.places[2]])} {BAD_VALUE}, written as 1234.5"
        advice = "; quote a word that holds the separator, or name the columns word, context and count"
        found = f"expected a word, a context and a count, but found {shown(line)}"
        return found + advice * (len(fields) > self.fields)


def _is_cell(fields: list[bytes]) -> bool:
    return len(fields) in (3, 4) and bool(_NUMERIC.match(fields[-1]))


def _names(fields: list[bytes]) -> list[bytes]:
    return [_unquote(field, always=True).lower() for field in fields]


def _header_places(fields: list[bytes]) -> list[int] | None:
    """Return where a header puts the word, the context and the count, or None if this is no header."""
    if set(names := _names(fields)) >= set(_HEADER):
        return [names.index(name) for name in _HEADER]
    skip = len(names) == 4 and not names[0]  # Where pandas and R put row numbers.
    is_name = any(map(str.isalpha, names[-1].decode("utf-8", "replace"))) and not _NUMERIC.match(names[-1])
    return [skip, skip + 1, skip + 2] if len(names) == 3 + skip and is_name else None


def _sniff(lines: list[bytes]) -> _Dialect:
    tables = {separator: [split_line(line, separator) for line in lines] for separator in b"\t,; "}

    def votes(separator: int) -> tuple[bool, int, int]:
        named = any(set(_names(fields)) >= set(_HEADER) for fields in tables[separator][: _MAX_TITLES + 1])
        widths = [len(fields) for fields in tables[separator] if _is_cell(fields)]
        return named, len(widths), widths.count(3)

    table = tables[separator := max(tables, key=votes)]
    is_comment = [
        line.startswith((b"#", b"%")) and not _is_cell(fields)
        for line, fields in zip(lines, table, strict=True)
    ]
    used = [k for k, fields in enumerate(table) if fields and not is_comment[k]]
    wide = next((k for k in used[: _MAX_TITLES + 1] if len(table[k]) >= 3), None)
    if wide is not None and (places := _header_places(table[wide])):
        first, header = wide + 1, _names(table[wide])
    else:
        first, header, places = min(used, default=len(table)), [], [0, 1, 2]
    spreadsheet = separator in b",;"
    words = (fields[place] for fields in table[first:] for place in places[:2] if place < len(fields))
    quoted = spreadsheet or all(map(_QUOTED.fullmatch, words))
    return _Dialect(separator, first, len(header) or 3, places, quoted, spreadsheet and header == _HEADER)


def _respell(name: str, totals: dict[str, float], job: Job) -> dict[str, str]:
    """Give each key a word with no white space, which every file of vectors can hold."""
    words, taken, changed = {}, set(totals), []
    for key in sorted(totals):
        if (word := "_".join(key.split())) != key:
            while word in taken:
                word += "_"
            taken.add(word)
            changed.append(key)
        words[key] = word
    if changed:
        job.progress.note(
            f"{name}: put _ for white space in {len(changed):,} of the words: "
            f"{changed[0]!r} is now {words[changed[0]]!r}"
        )
    return words


def _build_vocabulary(
    name: str, spellings: Spellings, dialect: _Dialect, job: Job
) -> tuple[Vocabulary, list[int]]:
    """Return the words and each spelling's id. A count is the mean of a word's row sum and column sum."""
    totals: dict[str, float] = {}
    keys = []
    for field, line, total in spellings:
        key = dialect.word(field).strip()
        try:
            size = len(key.encode())
        except UnicodeError:
            raise DataError(f"{name}: line {line}: is not UTF-8 text; {_ENCODING_ADVICE}") from None
        if not 0 < size <= MAX_TOKEN or "\0" in key:
            raise DataError(
                f"{name}: line {line}: a word has 1 to {MAX_TOKEN} bytes and no NUL: {shown(field)}"
            )
        totals[key] = totals.get(key, 0) + total
        keys.append(key)
    words = _respell(name, totals, job)
    counts = {words[key]: min(max(round(total / 2), 1), 10**17) for key, total in totals.items()}
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    vocabulary = Vocabulary.from_words(ranked, map(counts.__getitem__, ranked))
    return vocabulary, [vocabulary.index[words[key]] for key in keys]


def _look_up(name: str, spellings: Spellings, dialect: _Dialect, vocabulary: Vocabulary) -> Iterator[int]:
    index = vocabulary.index
    for field, line, _ in spellings:
        word = dialect.word(field)
        if (found := index.get(word, index.get("_".join(word.split())))) is None:
            raise DataError(
                f"{name}: line {line}: {shown(field)} is not in the vocabulary; drop --vocab to build one"
            )
        yield found


def read_triples(source: Source, vocabulary: Vocabulary | None, encoding: str, job: Job) -> Matrix:
    """Read the text now, into a spool. The ids are settled only when every word has been seen."""
    name, chunks = source.name, read_chunks(source, encoding, job)
    start = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    if b"\0" in start[:4096]:
        raise DataError(f"{name}: is not counts in a known format; if it is text, {_ENCODING_ADVICE}")
    lines = start.split(b"\n", _SAMPLE)
    dialect, spellings = _sniff(lines[:_SAMPLE]), Spellings()
    if skipped := b" ".join(lines[: dialect.lines]).strip():
        job.progress.note(f"{name}: read {shown(skipped)} as a header")
    parser = Parser(dialect.separator, dialect.fields, dialect.places, dialect.lines, spellings)
    chunks = itertools.chain([b"\n".join(lines[dialect.lines :])], chunks)
    spool, kept = Spool(job.memory // 8, job.temp_dir), []
    for batch in parse_chunks(name, chunks, parser, dialect.explain):
        kept.append(spool.put(batch))
        check_shape(name, len(spellings), len(spellings))
        job.require(_BYTES_A_WORD * len(spellings), f"a vocabulary of {len(spellings):,} words")
    if not kept:
        raise DataError(f"{name}: holds no counts: expected lines such as `ice cold 12`")
    if vocabulary is None:
        vocabulary, found = _build_vocabulary(name, spellings, dialect, job)
    else:
        found = list(_look_up(name, spellings, dialect, vocabulary))
    ids: NDArray[np.int32] = np.array([0, *found], np.int32) + 1

    def batches() -> Iterator[memoryview]:
        kept.reverse()
        while kept:
            cells = np.frombuffer(batch := spool.get(kept.pop()), DTYPE)
            cells["row"], cells["column"] = ids[cells["row"]], ids[cells["column"]]
            yield batch

    return Matrix(len(vocabulary), len(vocabulary), batches(), vocabulary)
