"""Failures that users can act on. Each message is one line: the file, the place, the way out."""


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
