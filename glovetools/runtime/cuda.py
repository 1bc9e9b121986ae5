"""An NVIDIA card, through CuPy: its memory, and kernels that are compiled when they are first needed."""

import contextlib
import time
from collections.abc import Buffer, Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128_hexdigest

from glovetools.runtime.errors import ResourceError

_RESERVE = 256 << 20  # For the driver, which loads kernels and rounds allocations up.
_OPTIONS = ("-std=c++17", "--device-int128", "--prec-div=false", "--prec-sqrt=false")


@contextlib.contextmanager
def reported(action: str) -> Iterator[None]:
    """Turn CuPy's failures, most of which are plain RuntimeErrors, into one line."""
    try:
        yield
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise ResourceError(f"--device cuda {action}: {cause}") from error


def _cupy() -> Any:
    try:
        import cupy
    except ImportError:
        raise ResourceError(
            "--device cuda needs CuPy; in the checkout, run `pip install '.[cuda]'`"
        ) from None
    return cupy


def card_name() -> str:
    """Name the card, or refuse if it cannot be used."""
    cuda = _cupy().cuda
    with reported("cannot reach a card"):
        if not cuda.runtime.driverGetVersion():
            raise ResourceError("--device cuda needs NVIDIA's driver, and none is installed")
        properties = cuda.runtime.getDeviceProperties(cuda.runtime.getDevice())
    with reported("cannot load the compiler NVRTC"):
        cuda.nvrtc.getVersion()
    return str(properties["name"].decode())


def free_memory() -> int:
    with reported("cannot use the card"):
        return max(int(_cupy().cuda.runtime.memGetInfo()[0]) - _RESERVE, 0)


def compiler_input(path: Path, **constants: int) -> tuple[str, tuple[str, ...]]:
    """Return the source and the options that compile a file."""
    # CuPy's cache does not look into headers.
    headers = xxh3_128_hexdigest(b"".join(file.read_bytes() for file in sorted(path.parent.iterdir())))
    defined = (f"-D{name}={value:d}" for name, value in constants.items())
    return f"// {headers}\n{path.read_text('utf-8')}", (*_OPTIONS, f"-I{path.parent}", *defined)


class Memory:
    """Bytes on the card, which go back to it when this is dropped."""

    def __init__(self, size: int) -> None:
        cuda = _cupy().cuda
        self._pointer = cuda.MemoryPointer(cuda.Memory(size), 0)
        self.address: int = self._pointer.ptr

    def put(self, data: Buffer, offset: int = 0, stream: Any = None) -> None:
        array = np.frombuffer(data, np.uint8)
        (self._pointer + offset).copy_from_host_async(array.ctypes.data, array.size, stream)

    def get(self, out: np.ndarray) -> None:
        self._pointer.copy_to_host(out.ctypes.data, out.nbytes)

    @classmethod
    def of(cls, array: np.ndarray) -> Memory:
        memory = cls(array.nbytes)
        if array.size:
            memory.put(np.ascontiguousarray(array).data)
        return memory


class Program:
    """Launches kernels in order, without waiting for them."""

    def __init__(self, path: Path, **constants: int) -> None:
        source, options = compiler_input(path, **constants)
        self._module = _cupy().RawModule(code=source, options=options)

    def kernel(self, name: str, grid: tuple[int, ...], threads: int) -> Callable[..., None]:
        """Bytes are passed as a struct, and `Memory` as a pointer."""
        function = self._module.get_function(name)

        def convert(argument: Any) -> Any:
            if isinstance(argument, bytes):
                return np.frombuffer(argument, f"V{len(argument)}")
            return np.uint64(argument.address) if isinstance(argument, Memory) else argument

        return lambda *arguments: function(grid, (threads,), tuple(map(convert, arguments)))


@contextlib.contextmanager
def side_stream() -> Iterator[Any]:
    """Yield a stream whose copies overlap the kernels, and wait for them at the end."""
    stream = _cupy().cuda.Stream(non_blocking=True)
    yield stream
    stream.synchronize()


def mark() -> Callable[[], None]:
    """Return a function that waits for all that has been launched so far, and lets signals in meanwhile."""
    event = _cupy().cuda.get_current_stream().record()

    def wait() -> None:
        while not event.done:
            time.sleep(0.0002)

    return wait
