"""Vocabularies: the native sections, and Stanford's `word count` lines."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, Self

from glovetools._native import words as native
from glovetools.formats.container import Reader, Writer
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source

MAX_WORDS = 60_000_000
_SECTION_WORDS = 1 << 16


@dataclass(frozen=True)
class Vocabulary:
    """Words in the order of their ids."""

    text: bytes  # Each word, then a newline.
    counts: array[int]  # int64; zero where a file gave none.

    @classmethod
    def from_words(cls, words: Iterable[str], counts: Iterable[int] | None = None) -> Self:
        text = "".join(f"{word}\n" for word in words).encode("utf-8", "surrogateescape")
        return cls(text, array("q", bytes(8 * text.count(b"\n")) if counts is None else counts))

    @classmethod
    def join(cls, parts: Iterable[Vocabulary]) -> Self:
        texts, counts = [], array("q")
        for part in parts:
            texts.append(part.text)
            counts += part.counts
        return cls(b"".join(texts), counts)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def words(self) -> list[str]:
        return self.text.decode("utf-8", "surrogateescape").split("\n")[:-1]

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self)), strict=True))

    def find(self, word: str) -> int | None:
        """Return one word's id without building the index."""
        line = word.encode("utf-8", "surrogateescape") + b"\n"
        if self.text.startswith(line) and "\n" not in word:
            return 0
        at = self.text.find(b"\n" + line)
        return None if at < 0 or "\n" in word else self.text.count(b"\n", 0, at + 1)

    def split(self, size: int) -> tuple[Vocabulary, Vocabulary]:
        """Return the first `size` words and the rest."""
        end = native.skip_lines(self.text, 0, size)
        head = Vocabulary(self.text[:end], self.counts[:size])
        return head, Vocabulary(self.text[end:], self.counts[size:])


def _sections(parts: Iterable[Vocabulary]) -> Iterator[Vocabulary]:
    """Cut words into sections of one size, so that a file shows nothing of how they arrived."""
    rest = Vocabulary.join([])
    for part in parts:
        rest, start, first = Vocabulary.join([rest, part]) if rest else part, 0, 0
        while len(rest) - first >= _SECTION_WORDS:
            end = native.skip_lines(rest.text, start, _SECTION_WORDS)
            yield Vocabulary(rest.text[start:end], rest.counts[first : first + _SECTION_WORDS])
            start, first = end, first + _SECTION_WORDS
        rest = Vocabulary(rest.text[start:], rest.counts[first:])
    if rest:
        yield rest


def write_sections(writer: Writer, parts: Iterable[Vocabulary]) -> None:
    for section in _sections(parts):
        writer.write("words", section.text)
        writer.write("tallies", section.counts)


def read_sections(reader: Reader) -> Vocabulary:
    parts = []
    for payload in reader.read_all("words"):
        text, counts = bytes(payload), array("q")
        if not text.endswith(b"\n"):
            raise reader.damaged("its last word has no end")
        counts.frombytes(reader.read("tallies", 8 * text.count(b"\n")))
        parts.append(Vocabulary(text, counts))
    if not parts:
        raise reader.damaged("it has no words")
    return Vocabulary.join(parts)


def write_text(file: BinaryIO, parts: Iterable[Vocabulary]) -> None:
    for part in _sections(parts):
        file.write(b"".join(map(b"%b %d\n".__mod__, zip(part.text.split(b"\n"), part.counts, strict=False))))


def read_text(source: Source) -> Vocabulary:
    """Read `word count` lines. Blank lines, tabs, a byte-order mark and any line ends are fine."""
    if b"\0" in source.peek(4096):
        raise DataError(f"{source.name}: is not a vocabulary: expected `word count` lines in UTF-8")
    counts: dict[str, int] = {}
    for number, line in enumerate(source.text(), 1):
        # Only Stanford's separators: its words may hold a form feed or a no-break space.
        fields = [field for field in line.rstrip("\n").replace("\t", " ").split(" ") if field]
        if not fields:
            continue
        place = f"{source.name}: line {number}"
        if len(fields) != 2 or not fields[1].isascii() or not fields[1].isdigit() or len(fields[1]) > 18:
            raise DataError(f"{place}: expected a word and its count, but found {line.strip()[:60]!r}")
        if fields[0] in counts:
            raise DataError(f"{place}: the word {fields[0]!r} is there twice; keep one")
        if len(counts) == MAX_WORDS:
            raise DataError(f"{place}: a vocabulary holds at most {MAX_WORDS:,} words")
        counts[fields[0]] = int(fields[1])
    if not counts:
        raise DataError(f"{source.name}: is empty; expected a vocabulary (did the stage before it fail?)")
    return Vocabulary.from_words(counts, counts.values())
