"""Corpora as blocks of UTF-8 that end between tokens: from files, folders, streams or token lists."""

import codecs
import itertools
import os
import stat
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from glovetools.formats.container import MAGIC
from glovetools.formats.tokens import TextOptions
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.inputs import STANDARD, Source, StrPath, open_input
from glovetools.runtime.spool import Handle, Spool

CHUNK = 1 << 20
_SMALL = 1 << 16
MAX_UNBROKEN = 8 << 20  # Bytes with no space, tab or line end among them.


def _as_nul(error: UnicodeError) -> tuple[str, int]:
    """Stand in for undecodable bytes. The tokenizer then refuses or skips them as it does in UTF-8."""
    assert isinstance(error, UnicodeDecodeError | UnicodeEncodeError)
    return "\0" * (error.end - error.start), error.end


codecs.register_error("glove-nul", _as_nul)


class Block(NamedTuple):
    text: memoryview
    name: str
    first: bool  # Of its file, so that lines count from here.
    stored: int  # Bytes of the file as it is stored, for progress.


class Fingerprint(NamedTuple):
    path: str
    size: int
    digest: int


class Corpus:
    """Text that can be read once."""

    size: int | None = None  # Bytes as stored, where that is known.

    def __init__(self, name: str, blocks: Iterable[Block]) -> None:
        self.name = name
        self._blocks = blocks

    def blocks(self, options: TextOptions) -> Iterator[Block]:
        return iter(self._blocks)


class Stream(Corpus):
    """A source that is already open."""

    def __init__(self, source: Source) -> None:
        self.name, self._source = source.name, source

    def blocks(self, options: TextOptions) -> Iterator[Block]:
        return read_blocks(self._source, options)


class Recording(Corpus):
    """A corpus that is read from its source once, and from a spool after that."""

    def __init__(self, source: Corpus, spool: Spool) -> None:
        self.name = source.name
        self._source: Corpus | None = source
        self._spool = spool
        self._kept: list[tuple[Handle, str, bool]] = []

    def blocks(self, options: TextOptions) -> Iterator[Block]:
        if self._source is None:
            for handle, name, first in self._kept:
                yield Block(self._spool.get(handle), name, first, len(handle))
            return
        for block in self._source.blocks(options):
            self._kept.append((self._spool.put(block.text), block.name, block.first))
            yield block
        self._source, self.size = None, sum(len(handle) for handle, _, _ in self._kept)


class Files(Corpus):
    """Files, folders and `-`, as their lines in order."""

    def __init__(self, roots: Sequence[StrPath]) -> None:
        self.roots = [os.fspath(root) for root in roots] or [STANDARD]
        self.paths = [path for root in self.roots for path in _expand(root)]
        self.name = "standard input" if self.roots == [STANDARD] else self.roots[0]
        self.name += " and the rest" if len(self.roots) > 1 else ""
        self.sizes = [_size(path) for path in self.paths]
        self.size = None if None in self.sizes else sum(filter(None, self.sizes))
        self.fingerprints: list[Fingerprint] = []  # Of the last reading.
        self.expected: list[Fingerprint] | None = None

    @property
    def rereadable(self) -> bool:
        return self.size is not None

    def refuse_inside(self, *outputs: StrPath | None) -> None:
        """Refuse outputs in a folder of the corpus, which would become part of it."""
        folders = [Path(root).resolve() for root in self.roots if root != STANDARD and Path(root).is_dir()]
        for output, folder in itertools.product(filter(None, outputs), folders):
            target = Path(output).resolve()
            inside = output != STANDARD and target.is_relative_to(folder)
            if inside and not any(part.startswith(".") for part in target.relative_to(folder).parts):
                raise OptionError(
                    f"{output}: is in a folder of the corpus, so it would be an input; move it out"
                )

    def expect(self, fingerprints: list[Fingerprint]) -> None:
        """Refuse this corpus if it is not the one that was read before: now by sizes, later by content."""
        self.expected = fingerprints
        now = [(str(Path(path).absolute()), size) for path, size in zip(self.paths, self.sizes, strict=True)]
        if differing := set(now) ^ {(path, size) for path, size, _ in fingerprints}:
            raise changed(min(differing, key=str)[0])

    def blocks(self, options: TextOptions) -> Iterator[Block]:
        self.fingerprints = []
        for path in self.paths:
            with open_input(path) as source:
                self.add_digest((yield from read_blocks(source, options)))

    def add_digest(self, digest: int) -> None:
        """Take the digest of the next file that has been read."""
        path, size = self.paths[number := len(self.fingerprints)], self.sizes[number]
        self.fingerprints.append(Fingerprint(str(Path(path).absolute()), size or 0, digest % 2**64))
        if self.expected and self.fingerprints[number] != self.expected[number]:
            raise changed(path)


def changed(path: str) -> DataError:
    return DataError(f"{path}: changed after `glove vocab` read it; make the vocabulary again")


def _size(path: str) -> int | None:
    """Return a file's size, or None for what can be read only once."""
    if path == STANDARD or path.startswith(("/dev/stdin", "/dev/fd/", "/proc/")):
        return None
    status = Path(path).stat()
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _expand(root: str, above: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yield a folder's files by name, at any depth. Hidden ones, such as `.git`, are not text."""
    folder = Path(root)
    if root == STANDARD or not folder.is_dir():
        yield root
    elif (real := folder.resolve()) not in above:  # A link may lead back up.
        for entry in sorted(folder.iterdir()):
            if not entry.name.startswith("."):
                yield from _expand(str(entry), (*above, real))


def chunk_digest(chunk: memoryview, number: int) -> int:
    """Hash one CHUNK of a file. A file's digest is the sum, so its parts can be read apart."""
    return xxh3_64_intdigest(chunk, number)


def _cut(data: bytearray, options: TextOptions) -> int:
    """Return the end of the last whole token's separator, never between a CR and its LF."""
    last = -1
    for separator in b" \n\t":
        last = max(last, data.rfind(separator, last + 1))
    return 1 + (last if options.stanford else max(last, data.rfind(b"\r", last + 1, -1)))


def read_blocks(
    source: Source, options: TextOptions, part: range = range(sys.maxsize), *, first: bool = True
) -> Generator[Block, None, int]:
    """Yield a file's blocks, the last ending a line, and return its digest.

    For a `part` of a file, `source` stands at the CHUNK in which the part begins, and the digest is that
    of the chunks which begin in the part.
    """
    if part.start < CHUNK and source.peek(len(MAGIC)) == MAGIC:
        raise DataError(f"{source.name}: is a file written by glove, but this needs text")
    decoder = None if options.is_utf8 else codecs.getincrementaldecoder(options.encoding)("glove-nul")
    rest, digest, stored, ended = b"", 0, 0, True
    position = part.start // CHUNK * CHUNK
    # Clearing a whole chunk would be most of the time for a small file, also for a compressed one.
    size = source.size or (start if (start := len(source.peek(_SMALL))) < _SMALL else CHUNK)
    while True:
        data = bytearray(len(rest) + min(CHUNK, size + 1))
        data[: len(rest)] = rest
        count = source.readinto(memoryview(data)[len(rest) :])
        final = len(rest) + count < len(data) or position + count >= part.stop
        if count and position in part:
            digest += chunk_digest(memoryview(data)[len(rest) : len(rest) + count], position // CHUNK)
        del data[len(rest) + min(count, part.stop - position) :]
        del data[: max(part.start - position, 0)]
        position += count
        if decoder:
            try:
                data[len(rest) :] = decoder.decode(data[len(rest) :], final).encode("utf-8", "glove-nul")
            except UnicodeError as error:
                advice = "name another --encoding, or its byte order, as in utf-16-le"
                raise DataError(f"{source.name}: is not {options.encoding}: {error}; {advice}") from None
        if final and ended and (not data or data == codecs.BOM_UTF8):
            return digest % 2**64
        if final and not data.endswith(b"\n"):
            data += b"\n"
        end = _cut(data, options)
        if len(rest := bytes(data[end:])) > MAX_UNBROKEN:
            raise DataError(f"{source.name}: has over {MAX_UNBROKEN >> 20} MB with no space; is it text?")
        if end:
            yield Block(memoryview(data)[:end], source.name, first, source.stored_position - stored)
            first, stored, ended = False, source.stored_position, data[end - 1] == ord("\n")
        if final:
            return digest % 2**64


def from_token_lists(sentences: Iterable[Iterable[str]]) -> Corpus:
    """Make a corpus with a line for each list of tokens."""
    name = "the token lists"

    def blocks() -> Iterator[Block]:
        lines: list[str] = []
        size = 0
        for number, sentence in enumerate(sentences, 1):
            if isinstance(sentence, str | bytes):
                raise DataError(f"{name}: item {number} is a string; split it into a list of tokens")
            tokens = sentence if isinstance(sentence, list) else list(sentence)
            line = " ".join(tokens)
            # Every separator but the space is unprintable.
            if line.count(" ") >= len(tokens) or not line.isprintable():
                for token in tokens:
                    if any(map(str.isspace, token)):
                        raise DataError(f"{name}: item {number}: {token!r} holds white space; join it with _")
            lines.append(line)
            if (size := size + len(line) + 1) >= CHUNK:
                yield pack(lines)
                lines, size = [], 0
        if lines:
            yield pack(lines)

    def pack(lines: list[str]) -> Block:
        text = "\n".join([*lines, ""]).encode("utf-8", "glove-nul")
        return Block(memoryview(text), name, False, len(text))

    return Corpus(name, blocks())
