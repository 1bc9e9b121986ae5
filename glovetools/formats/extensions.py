"""Which format an output's name asks for."""

from typing import Literal

from glovetools.runtime.errors import OptionError
from glovetools.runtime.inputs import StrPath
from glovetools.runtime.outputs import extension

_FORMATS = {
    "a vocabulary": {".txt": "stanford", ".vec": "stanford"},
    "counts": {".npz": "npz", ".mtx": "mtx", ".txt": "text", ".tsv": "tsv", ".csv": "csv"},
    "vectors": {".txt": "glove", ".vec": "word2vec", ".npy": "npy", ".tsv": "projector"},
}


def choose_format(
    path: StrPath, named: str | None, content: Literal["a vocabulary", "counts", "vectors"]
) -> str:
    """Return the `named` format, or else the extension's. A native file never takes another's extension."""
    own, suffix = _FORMATS[content], extension(path)
    if not named and suffix not in own and any(suffix in formats for formats in _FORMATS.values()):
        raise OptionError(f"{path}: {suffix} is not for {content}; end the name in {', '.join(own)} or .bin")
    return named or own.get(suffix, "native")
