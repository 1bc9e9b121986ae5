"""Reading a file or standard input, compressed or not, with errors that name it."""

import contextlib
import fcntl
import io
import os
import re
import stat
from collections.abc import Buffer, Callable
from typing import Any, BinaryIO, override

from glovetools.runtime.errors import DataError, OptionError

type StrPath = str | os.PathLike[str]

STANDARD = "-"
# Longer than the marks that xopen looks for, which some text and some headerless records begin with.
_COMPRESSED = re.compile(
    rb"(?P<gz>\x1f\x8b\x08[\x00-\x1f])|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
    rb"|(?P<xz>\xfd7zXZ\x00)|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)


def widen_pipe(descriptor: int) -> None:
    """Let a pipe hold 1 MB where the system allows, so that its two ends wait less."""
    if hasattr(fcntl, "F_SETPIPE_SZ"):
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)


class Source(io.RawIOBase):
    """A binary stream whose `peek` and reads come up short only at its end."""

    def __init__(self, name: str, stream: Any, below: Source | None = None) -> None:
        self.name = name
        self.position = 0  # Bytes handed out.
        self.size: int | None = None  # Known only for a regular file that is not compressed.
        self._stream = stream
        self._below = below
        self._ahead = b""

    @property
    def stored_position(self) -> int:
        """The bytes read of the file as it is stored, for progress."""
        return (self._below or self).position

    @override
    def readable(self) -> bool:
        return True

    @override
    def fileno(self) -> int:
        return int(self._stream.fileno())

    def peek(self, size: int) -> bytes:
        if len(self._ahead) < size:
            more = bytearray(size - len(self._ahead))
            self._ahead += more[: self._fill(memoryview(more))]
        return self._ahead[:size]

    @override
    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer).cast("B")
        ahead, self._ahead = self._ahead[: len(view)], self._ahead[len(view) :]
        view[: len(ahead)] = ahead
        done = len(ahead) + self._fill(view[len(ahead) :])
        self.position += done
        return done

    def read_at(self, view: memoryview, offset: int) -> int:
        """Fill `view` from a file whose `size` is known. Any number of threads may do so at once."""
        return self._fill(view, lambda rest, done: os.preadv(self.fileno(), [rest], offset + done))

    def text(self) -> io.TextIOWrapper:
        """View the rest as UTF-8 text. Bytes that are not UTF-8 become lone surrogates."""
        return io.TextIOWrapper(io.BufferedReader(self, 1 << 20), "utf-8-sig", "surrogateescape")

    def _fill(self, view: memoryview, read: Callable[[memoryview, int], int] | None = None) -> int:
        read, done = read or (lambda rest, _: self._stream.readinto(rest)), 0
        try:
            while done < len(view) and (count := read(view[done:], done)):
                done += count
        except EOFError:
            raise DataError(f"{self.name}: truncated: the compressed data ends early") from None
        except MemoryError:
            raise
        except Exception as error:  # Each decompressor has exceptions of its own.
            if isinstance(error, OSError) and error.errno:
                raise OSError(error.errno, error.strerror, self.name) from None
            raise DataError(f"{self.name}: damaged compressed data: {error}") from None
        return done

    @override
    def close(self) -> None:
        self._stream.close()
        if self._below:
            self._below.close()
        super().close()


def open_input(path: StrPath, *, decompress: bool = True) -> Source:
    """Open `path`, or standard input for `-`. gzip, bzip2, xz and zstd are known by content."""
    stream: BinaryIO
    if path == STANDARD:
        if os.isatty(0):
            raise OptionError("no input: name a file, or pipe one in")
        name, stream = "standard input", io.FileIO(0, closefd=False)
    else:
        name, stream = os.fspath(path), io.FileIO(os.fspath(path))
    source = Source(name, stream)
    status = os.fstat(stream.fileno())
    if not stat.S_ISREG(status.st_mode):
        widen_pipe(stream.fileno())
    elif stream.tell() == 0:
        source.size = status.st_size
    if decompress and (match := _COMPRESSED.match(source.peek(10))):
        from xopen import xopen

        kind: Any = match.lastgroup
        unpacked = xopen(io.BufferedReader(source, 1 << 18), "rb", threads=0, format=kind)
        return Source(name, unpacked, source)
    return source
