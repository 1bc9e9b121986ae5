"""Signals that stop a job: as exceptions, or put off until the work can be saved."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator

from glovetools.runtime.errors import Signalled

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Seconds within which two signals count as one. `timeout` signals its child, and then its whole group.
ECHO = 0.05


def raise_on_signals() -> None:
    """Make the first stopping signal raise `Signalled`, and a second end the process at once."""
    first: float | None = None

    def stop(number: int, _: object) -> None:
        nonlocal first
        if first is None:
            first = time.monotonic()
            raise Signalled(number)
        if time.monotonic() - first >= ECHO:
            os._exit(128 + number)

    for number in STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, stop)


@contextlib.contextmanager
def deferred(on_first: Callable[[], None]) -> Iterator[list[int]]:
    """Hold the first stopping signal, in the yielded list, until the block ends. A second acts at once."""
    held: list[int] = []
    first = 0.0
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
        nonlocal first
        if not held:
            first = time.monotonic()
            held.append(number)
            on_first()
        elif time.monotonic() - first >= ECHO:
            restore()
            signal.raise_signal(number)

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield held
    finally:
        restore()
    if held:
        signal.raise_signal(held[0])
