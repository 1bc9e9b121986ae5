"""Failures that users can act on. Each message is one line: the file, the place, the way out."""

from collections.abc import Collection


class GloveError(Exception):
    """The base of every expected failure."""


class DataError(GloveError, ValueError):
    """An input is damaged, of the wrong kind, or past a limit."""


class OptionError(GloveError, ValueError):
    """An option is out of range or contradicts another."""


class ResourceError(GloveError):
    """The job lacks memory, a lock, a device or an optional package."""


class Signalled(BaseException):
    """A signal ended the job."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def check_range(option: str, value: float, least: float, most: float) -> None:
    """Refuse an option outside its limits, or not a number."""
    if not least <= value <= most:
        raise OptionError(f"--{option} must be from {least:,} to {most:,}, not {value}")


def check_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise OptionError(f"--{option} must be one of {', '.join(choices)}, not {value!r}")
