"""What every picture shares: matplotlib imported late, plain text, and a file that appears whole."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from glovetools.runtime.errors import OptionError, ResourceError
from glovetools.runtime.inputs import STANDARD, StrPath
from glovetools.runtime.outputs import extension, open_output
from glovetools.runtime.progress import Progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # `$x$` is a word. So are ticks: give a log axis a plain formatter.
    "svg.fonttype": "none",  # Text stays text, drawn in the viewer's fonts.
    "svg.hashsalt": "glove",  # The same picture gives the same bytes.
    "figure.dpi": 150,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def check_picture(path: StrPath, format_name: str | None = None) -> str:
    """Return the picture's format. Call this before the work, to refuse what cannot be drawn."""
    format_name = format_name or extension(path)[1:] or ("png" if path == STANDARD else "")
    if format_name not in FORMATS:
        raise OptionError(f"{path}: a picture's name must end in .png or .svg")
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise ResourceError("drawing needs matplotlib: pip install matplotlib") from None
    return format_name


def printable(word: str) -> str:
    """Escape what a picture or a terminal cannot show: control characters, and bytes that are not UTF-8."""
    text = word.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    return "".join(
        ascii(letter)[1:-1]
        if letter < " " or "\x7f" <= letter < "\xa0" or letter in "\ufffe\uffff"
        else letter
        for letter in text
    )


@contextlib.contextmanager
def picture(
    path: StrPath, size: tuple[float, float], progress: Progress, format_name: str | None = None
) -> Iterator[Figure]:
    """Yield a figure of `size` inches, and save it when the block ends without an exception."""
    format_name = check_picture(path, format_name)
    import matplotlib.style
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = Figure(size, layout="constrained")
        FigureCanvasAgg(figure)
        yield figure
        with open_output(path) as file:
            figure.savefig(
                file, format=format_name, metadata={"Date": None} if format_name == "svg" else None
            )
    if format_name == "png" and any("missing from font" in str(warning.message) for warning in caught):
        progress.note(
            "the font lacks some letters, which show as boxes; an .svg file uses the viewer's fonts"
        )
