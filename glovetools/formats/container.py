"""The container of every native file: magic, checksummed sections, an end mark.

docs/formats.md gives the layout. It is written and read front to back, so it passes through a pipe.
"""

import json
import mmap
import struct
from collections.abc import Buffer, Callable, Iterator
from typing import Any, BinaryIO

from xxhash import xxh3_64_intdigest as checksum

from glovetools._native.buffers import allocate
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source

type Settings = dict[str, dict[str, Any]]  # Each stage's options, by the stage's name.

MAGIC = b"\x89GLV\r\n\x1a\n"
VERSION = 1
_FRAME = struct.Struct("<8sQQ")  # Tag, size, and the payload's checksum.
_LINK = struct.Struct("<Q")  # The frame's checksum, seeded with the previous one, which fixes the order.
_ALIGNMENT = 8
_KINDS = {"vocabulary": "a vocabulary", "counts": "counts", "model": "a model", "checkpoint": "a checkpoint"}
_FROM_CHECKPOINT = "; for that, repeat its command with --iter set to the epochs that `glove info` shows"


def is_native(source: Source) -> bool:
    """Tell whether `source` begins as a native file does, allowing for damage or a cut in the magic."""
    start = source.peek(len(MAGIC))
    wrong = sum(a != b for a, b in zip(start, MAGIC, strict=False))
    return bool(start) and wrong <= (len(start) == len(MAGIC))


class Writer:
    def __init__(self, file: BinaryIO, kind: str, settings: Settings, **head: Any) -> None:
        self._file = file
        self._link = 0
        file.write(MAGIC)
        self.write_json("head", {"version": VERSION, "kind": kind, "settings": settings, **head})

    def write(self, tag: str, payload: Buffer) -> None:
        view = memoryview(payload)
        frame = _FRAME.pack(tag.encode(), view.nbytes, checksum(view))
        self._link = checksum(frame, self._link)
        self._file.write(frame + _LINK.pack(self._link))
        self._file.write(view)
        self._file.write(bytes(-view.nbytes % _ALIGNMENT))

    def write_json(self, tag: str, value: Any) -> None:
        self.write(tag, json.dumps(value, sort_keys=True, allow_nan=False).encode())

    def finish(self) -> None:
        self.write("end", b"")


class Reader:
    """Every payload is checked before it is handed out."""

    def __init__(self, source: Source, *kinds: str, mapped: bool = False) -> None:
        """Read the head, and refuse a file that is none of `kinds`.

        With `mapped`, payloads of a file on disk are read-only views of it.
        """
        self.source = source
        self.offset = 0  # Of the last payload, in the file.
        self.link = 0  # A digest of every section so far.
        self._mapping: memoryview | None = None
        self._position = 0
        self._next: tuple[str, int, int] | None = None
        wanted = " or ".join(_KINDS[kind] for kind in kinds) or "a file"
        if not source.peek(1):
            raise DataError(f"{source.name}: is empty; expected {wanted} (did the stage before it fail?)")
        if not is_native(source):
            raise DataError(f"{source.name}: is not {wanted} written by glove")
        if mapped and source.size:
            self._mapping = memoryview(mmap.mmap(source.fileno(), 0, prot=mmap.PROT_READ))
        if self._take(len(MAGIC)) != MAGIC:
            raise self.damaged("its first bytes are wrong")
        self.head = self.read_json("head")
        if (version := self.field("version", int)) != VERSION:
            raise DataError(f"{source.name}: has format version {version}; upgrade glovetools to read it")
        self.kind = self.field("kind", str)
        self.settings: Settings = self.field("settings", dict)
        if self.kind not in _KINDS or not all(isinstance(value, dict) for value in self.settings.values()):
            raise self.damaged("its head is wrong")
        if kinds and self.kind not in kinds:
            advice = _FROM_CHECKPOINT if self.kind == "checkpoint" and "model" in kinds else ""
            raise DataError(f"{source.name}: holds {_KINDS[self.kind]}, but this needs {wanted}{advice}")

    def field[T](self, name: str, kind: type[T]) -> T:
        """Return a field of the head."""
        value = self.head.get(name)
        if not isinstance(value, kind) or type(value) is not kind:  # To Python, True is an int.
            raise self.damaged(f"its head lacks {name!r}")
        return value

    def damaged(self, why: str) -> DataError:
        return DataError(f"{self.source.name}: damaged: {why}; make it again")

    def _take(self, size: int) -> memoryview:
        self._position += size
        return self._fetch(self._position - size, size)

    def _fetch(self, start: int, size: int) -> memoryview:
        """Read from anywhere in a file on disk, or from where a stream stands."""
        source = self.source
        if start + size <= (source.size or 1 << 46):
            if self._mapping is not None:
                return self._mapping[start : start + size]
            view = allocate(size)
            if (source.read_at(view, start) if source.size else source.readinto(view)) == size:
                return view
        raise DataError(f"{source.name}: truncated: it has no end mark; its writer may have died")

    def peek(self) -> str:
        """Return the next section's tag."""
        if self._next is None:
            frame = self._take(_FRAME.size + _LINK.size)
            self.link = checksum(frame[: _FRAME.size], self.link)
            if _LINK.unpack_from(frame, _FRAME.size) != (self.link,):
                raise self.damaged(f"a checksum fails at byte {self._position - len(frame)}")
            tag, size, digest = _FRAME.unpack_from(frame)
            self._next = tag.rstrip(b"\0").decode("latin-1"), size, digest
        return self._next[0]

    def read(self, tag: str, size: int | None = None) -> memoryview:
        """Read the next section, which must be `tag` and, if given, `size` bytes long."""
        return self.read_later(tag, size)()

    def read_later(self, tag: str, size: int | None = None) -> Callable[[], memoryview]:
        """Pass the next section, and return a function with which any thread can read and check it."""
        self.peek()
        assert self._next
        (found, length, digest), self._next = self._next, None
        if found != tag or size not in (None, length):
            raise self.damaged(f"its section {found!r} is out of place or of the wrong size")
        start = self.offset = self._position
        streamed = None if self.source.size else self._fetch(start, length)
        self._position += length
        padding = self._take(-length % _ALIGNMENT)

        def checked() -> memoryview:
            payload = self._fetch(start, length) if streamed is None else streamed
            if checksum(payload) != digest or any(padding):
                raise self.damaged(f"a checksum fails in the section at byte {start}")
            return payload

        return checked

    def read_all(self, tag: str) -> Iterator[memoryview]:
        """Read sections for as long as they are `tag`."""
        while self.peek() == tag:
            yield self.read(tag)

    def read_json(self, tag: str) -> dict[str, Any]:
        payload = self.read(tag)
        try:
            json.dumps(value := json.loads(bytes(payload)), allow_nan=False)  # It may be written on.
        except ValueError, RecursionError:
            value = None
        if not isinstance(value, dict):
            raise self.damaged(f"its section {tag!r} is not a JSON object")
        return value

    def verify(self) -> None:
        """Check the rest of the file without keeping it."""
        while (tag := self.peek()) != "end":
            self.read(tag)
        self.finish()

    def finish(self) -> None:
        """Read the end mark, and refuse anything behind it."""
        self.read("end", 0)
        if self._position < self.source.size if self.source.size else self.source.peek(1):
            raise self.damaged("there is data behind its end mark")
