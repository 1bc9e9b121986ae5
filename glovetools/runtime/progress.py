"""How work reports on itself. These classes are silent; the command line extends them."""

from collections.abc import Iterator
from contextlib import contextmanager


class Meter:
    """The progress of one piece of work."""

    def advance(self, amount: int) -> None:
        """Add to the work done."""

    def describe(self, text: str) -> None:
        """Set the text beside the figures."""


class Progress:
    """Where meters and messages go."""

    @contextmanager
    def meter(self, name: str, total: int | None, unit: str) -> Iterator[Meter]:
        yield Meter()

    def note(self, message: str) -> None:
        """Say one line."""
