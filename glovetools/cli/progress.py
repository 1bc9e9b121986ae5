"""Progress on standard error: bars on a terminal, slow timestamped lines elsewhere."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any, override

from glovetools.runtime.progress import Meter, Progress

_BAR_DELAY = 0.2  # Seconds. Work that ends sooner does not pay for importing tqdm.
_LINE_INTERVAL = 30.0
# Shorter than tqdm's own, which pushes the cost off a terminal of 80 columns.
_BAR = "{l_bar}{bar}| {remaining} left, {rate_fmt}{postfix}"


def _say(line: str) -> None:
    # A full log, a closed terminal or a signal's note in the midst of another must not end a night's work.
    with contextlib.suppress(OSError, RuntimeError):
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()


class _Timed(Meter):
    """Shows itself once `delay` seconds have passed."""

    def __init__(self, name: str, total: int | None, unit: str, delay: float) -> None:
        self.name, self.total, self.unit = name, total, unit
        self.done = 0
        self.text = ""
        self.start = time.monotonic()
        self.due = self.start + delay

    @override
    def advance(self, amount: int) -> None:
        self.done = min(self.done + amount, self.total or sys.maxsize)  # Past its total, tqdm drops the bar.
        if time.monotonic() >= self.due:
            self.show()

    @override
    def describe(self, text: str) -> None:
        self.text = text

    def show(self) -> None:
        raise NotImplementedError


class _Line(_Timed):
    @override
    def show(self) -> None:
        from tqdm import tqdm

        self.due = (now := time.monotonic()) + _LINE_INTERVAL
        figures = tqdm.format_meter(
            self.done,
            self.total or 0,
            now - self.start,
            0,
            unit=self.unit,
            unit_scale=True,
            postfix=self.text,
        )
        Lines().note(f"{self.name}: {figures.strip()}")


class _Bar(_Timed):
    bar: Any = None

    @override
    def show(self) -> None:
        if self.bar is None:
            import threading

            from tqdm import tqdm

            tqdm.set_lock(threading.RLock())  # Its default lock starts a helper process.
            self.bar = tqdm(
                desc=self.name,
                total=self.total,
                initial=self.done,
                unit=self.unit,
                unit_scale=True,
                bar_format=_BAR if self.total else None,
                leave=False,
                postfix=self.text,
                dynamic_ncols=True,
            )
        self.bar.set_postfix_str(self.text, refresh=False)
        self.bar.update(self.done - self.bar.n)


class Lines(Progress):
    @override
    @contextlib.contextmanager
    def meter(self, name: str, total: int | None, unit: str) -> Iterator[Meter]:
        yield _Line(name, total, unit, _LINE_INTERVAL)

    @override
    def note(self, message: str) -> None:
        _say(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}")


class Bars(Progress):
    @override
    @contextlib.contextmanager
    def meter(self, name: str, total: int | None, unit: str) -> Iterator[Meter]:
        meter = _Bar(name, total, unit, _BAR_DELAY)
        try:
            yield meter
        finally:
            if meter.bar is not None:
                meter.bar.close()

    @override
    def note(self, message: str) -> None:
        _say(f"\r\x1b[K{message}")  # The line may hold a bar, ours or another stage's.


def choose_progress(quiet: bool) -> Progress:
    if quiet or sys.stderr is None:
        return Progress()
    return Bars() if sys.stderr.isatty() else Lines()
