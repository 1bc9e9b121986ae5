"""Outputs that appear whole or not at all."""

import contextlib
import errno
import fcntl
import io
import os
import stat
from collections.abc import Buffer, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, cast, override

from glovetools.runtime.errors import OptionError
from glovetools.runtime.inputs import STANDARD, StrPath, widen_pipe

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_DRAFT = ".glove-{}.draft"
_WRITEBACK = 8 << 20
_BUFFER = 1 << 16


def extension(path: StrPath) -> str:
    """Return the extension that picks an output's format: `.txt` for `vectors.TXT.gz` too."""
    name = Path(os.fspath(path).lower())
    return (name.with_suffix("") if name.suffix in _COMPRESSED else name).suffix


def _status(path: StrPath, descriptor: int) -> os.stat_result | None:
    try:
        return os.fstat(descriptor) if path == STANDARD else Path(path).stat()
    except FileNotFoundError:
        return None


def is_stream(path: StrPath) -> bool:
    """Tell whether what is written to `path` goes to another process."""
    status = _status(path, 1)
    return status is not None and (stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode))


def _is_replaced(path: StrPath) -> bool:
    """Tell a file, which is renamed into place, from a pipe, a device or an open descriptor."""
    if path == STANDARD or os.fspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")):
        return False
    status = _status(path, 1)
    return status is None or stat.S_ISREG(status.st_mode)


def check_outputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse, before any work, outputs that cannot be written or that would destroy an input."""
    sources = [(path, status) for path in inputs if path and (status := _status(path, 0))]
    taken: set[Path] = set()
    for path in outputs:
        if path is None:
            continue
        status, target = _status(path, 1), Path(path).resolve()
        if os.fspath(path).endswith("/") or (status and stat.S_ISDIR(status.st_mode)):
            raise OSError(errno.EISDIR, "is a folder; name a file", os.fspath(path))
        if _is_replaced(path):
            if not target.parent.is_dir():
                raise OSError(errno.ENOENT, f"the folder {target.parent} does not exist", os.fspath(path))
            if not os.access(target.parent, os.W_OK | os.X_OK) or (status and not os.access(target, os.W_OK)):
                raise OSError(errno.EACCES, "cannot be written: permission denied", os.fspath(path))
        if path == STANDARD or _is_replaced(path):
            if target in taken:
                name = "standard output" if path == STANDARD else path
                raise OptionError(f"{name} is named as two outputs; give each its own file")
            taken.add(target)
        for source, other in sources:
            if status and stat.S_ISREG(status.st_mode) and os.path.samestat(status, other):
                source = "standard input" if source == STANDARD else source
                raise OptionError(f"{source} is both an input and an output; write to another file")


class _Sink(io.FileIO):
    """A file whose errors carry the output's name, and which starts its writeback early."""

    def __init__(self, descriptor: int, label: str, *, synced: bool = False) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._label = label
        self._synced = synced and hasattr(os, "posix_fadvise")
        self._waiting = 0
        self.abandoned = False

    @override
    def write(self, data: Buffer) -> int:
        if self.abandoned:
            return memoryview(data).nbytes
        try:
            done = super().write(memoryview(data)[:_WRITEBACK])
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._label) from None
        self._waiting += done
        if self._synced and self._waiting >= _WRITEBACK:
            # This starts the disk on dirty pages without dropping them, so the last sync is short.
            os.posix_fadvise(self.fileno(), self.tell() - self._waiting, 0, os.POSIX_FADV_DONTNEED)
            self._waiting = 0
        return done


class _Slices(io.RawIOBase):
    """Feeds a compressor a little at a time, since no signal is handled while it works."""

    def __init__(self, packer: BinaryIO) -> None:
        self._packer = packer

    @override
    def writable(self) -> bool:
        return True

    @override
    def write(self, data: Buffer) -> int:
        return self._packer.write(memoryview(data)[:_BUFFER])


def _sweep(folder: Path) -> None:
    """Remove the drafts of killed jobs. A live job holds a lock on its own."""
    for draft in folder.glob(_DRAFT.format("*")):
        with contextlib.suppress(OSError), draft.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()


def _create(draft: Path) -> int:
    """Open a locked draft. Where the file system allows, it has no name until it is whole."""
    while True:
        try:
            descriptor = os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
            named = False
        except AttributeError, OSError:
            descriptor = os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666)
            named = True
        with contextlib.suppress(OSError):  # Without locks, nobody sweeps either.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if not named or draft.exists():
            return descriptor
        os.close(descriptor)  # Swept between its creation and its lock.


@contextlib.contextmanager
def _replacing(path: StrPath) -> Iterator[_Sink]:
    target = Path(path).resolve()  # A symlink stays, and its target is replaced.
    draft = target.with_name(_DRAFT.format(os.urandom(8).hex()))
    _sweep(target.parent)
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, folder := os.open(target.parent, os.O_RDONLY))
        stack.callback(os.close, descriptor := _create(draft))
        stack.callback(draft.unlink, missing_ok=True)
        with contextlib.suppress(OSError):  # No older file, or a file system without owners.
            old = target.stat()
            os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
            os.fchown(descriptor, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        yield _Sink(descriptor, os.fspath(path), synced=True)
        try:
            os.fsync(descriptor)
            if not draft.exists():
                os.link(f"/proc/self/fd/{descriptor}", draft.name, dst_dir_fd=folder, follow_symlinks=True)
            draft.replace(target)
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        with contextlib.suppress(OSError):  # Some network file systems cannot sync a folder.
            os.fsync(folder)


@contextlib.contextmanager
def _in_place(path: StrPath) -> Iterator[_Sink]:
    descriptor = os.dup(1) if path == STANDARD else os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        widen_pipe(descriptor)
        yield _Sink(descriptor, "standard output" if path == STANDARD else os.fspath(path))
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def open_output(path: StrPath) -> Iterator[BinaryIO]:
    """Write to `path`, or to standard output for `-`, compressed if its extension says so.

    A file is synced and renamed into place when the block ends without an exception.
    """
    with (_replacing if _is_replaced(path) else _in_place)(path) as sink, sink:
        # On failure the sink closes first, so the buffer's remains are never written.
        file = cast(BinaryIO, io.BufferedWriter(sink, _BUFFER))
        if (suffix := Path(path).suffix.lower()) in _COMPRESSED:
            from xopen import xopen

            with xopen(file, "wb", threads=0, format=suffix[1:]) as packer:
                sliced = io.BufferedWriter(slices := _Slices(packer), _BUFFER)
                try:
                    yield cast(BinaryIO, sliced)
                    sliced.close()
                except BaseException:
                    slices.close()
                    sink.abandoned = True  # Or the packer's trailer would make a part look like the whole.
                    raise
        else:
            yield file
        if not file.closed:
            file.flush()
