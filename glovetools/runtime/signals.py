"""Putting off a signal until work reaches a point where it can be saved."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def deferred(on_first: Callable[[], None]) -> Iterator[list[int]]:
    """Hold the first stopping signal, in the yielded list, until the block ends. A second acts at once."""
    held: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    handlers = {
        number: handler
        for number in STOPPING
        if in_main and (handler := signal.getsignal(number)) not in (signal.SIG_IGN, None)
    }

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def hold(number: int, _: object) -> None:
        restore()
        held.append(number)
        on_first()

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield held
    finally:
        restore()
    if held:
        signal.raise_signal(held[0])
