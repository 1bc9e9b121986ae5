"""When a checkpoint is saved, and whether one may be resumed."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from glovetools.formats.checkpoint import State, read_groups, read_state, write_checkpoint
from glovetools.formats.container import Reader, Settings
from glovetools.formats.model import Floats
from glovetools.runtime.errors import DataError, OptionError, check_range
from glovetools.runtime.inputs import STANDARD, StrPath, open_input
from glovetools.runtime.job import Job
from glovetools.runtime.locks import exclusive
from glovetools.runtime.outputs import open_output

DEFAULT_INTERVAL = 300.0
_SAVES_APART = 50  # By default, this many times a save's own time, which keeps saving under 2%.


def _difference(old: Settings, new: Settings) -> str | None:
    """Name a setting under which an unbroken run would not have passed through the checkpoint."""
    for stage, options in new.items():
        before = old.get(stage, options)
        # The objective first, since other defaults follow from it.
        for name in sorted(options.keys() | before.keys(), key=lambda name: (name != "objective", name)):
            was, now = before.get(name), options.get(name)
            is_lower = isinstance(was, float) and isinstance(now, float) and now < was
            if was != now and name != "iter" and not (name == "tolerance" and is_lower):
                option = f"--{name.replace('_', '-')} {was}, not {now}"
                return f"was made with {'other --init vectors' if name == 'init' else option}"
    return None


class Checkpoint:
    """With `disposable`, a file that does not fit is replaced rather than refused."""

    def __init__(self, path: Path, interval: float | None, disposable: bool) -> None:
        self.path = path
        self.epochs = 0  # In the file.
        self._interval, self._disposable = interval, disposable
        self._due = time.monotonic() + (DEFAULT_INTERVAL if interval is None else interval)

    def resume(self, wanted: State, epochs: int, groups: Iterable[Floats], job: Job) -> list[float] | None:
        """Fill `groups` from the file and return its costs, or return None and leave them alone."""
        if not self.path.exists():
            return None
        try:
            if self._disposable:  # Damage must show before any group is overwritten.
                with open_input(self.path) as source:
                    Reader(source, "checkpoint").verify()
            with open_input(self.path) as source:
                state = read_state(reader := Reader(source, "checkpoint"))
                if difference := _difference(state.settings, wanted.settings):
                    raise DataError(
                        f"{self.path}: {difference}; use the same settings, or another checkpoint"
                    )
                if state.counts != wanted.counts:
                    raise DataError(
                        f"{self.path}: was made from other counts; use those, or another checkpoint"
                    )
                if (done := len(state.costs)) > epochs:
                    raise DataError(
                        f"{self.path}: is {done} epochs in, past --iter {epochs}; pass --iter {done} or more"
                    )
                read_groups(reader, groups)
        except DataError as error:
            if not self._disposable:
                raise
            job.progress.note(f"train: starting afresh: {str(error).partition(';')[0]}")
            return None
        self.epochs = done
        job.progress.note(f"train: resuming {self.path} after epoch {done}")
        return state.costs

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, state: State, groups: Iterable[Floats]) -> None:
        start = time.monotonic()
        with open_output(self.path) as file:
            write_checkpoint(file, state, groups)
        self.epochs, now = len(state.costs), time.monotonic()
        automatic = max(DEFAULT_INTERVAL, _SAVES_APART * (now - start))
        self._due = now + (automatic if self._interval is None else self._interval)


@contextlib.contextmanager
def hold_checkpoint(
    path: StrPath | None, interval: float | None = None, *, disposable: bool = False
) -> Iterator[Checkpoint | None]:
    """Claim a checkpoint for this job, if one is named."""
    if interval is not None:
        check_range("checkpoint-interval", interval, 0, 10**9)
    if path is None:
        if interval is not None:
            raise OptionError("--checkpoint-interval needs --checkpoint FILE")
        yield None
        return
    target = Path(path).resolve()
    if path == STANDARD or (target.exists() and not target.is_file()):
        raise OptionError(f"{path}: a checkpoint must be a regular file")
    with exclusive(target.with_name(f".{target.name}.lock"), path):
        yield Checkpoint(Path(path), interval, disposable)
