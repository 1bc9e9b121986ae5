"""What a token is: the rules that turn raw text into words and lines."""

import codecs
import threading
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from glovetools._native import text as native
from glovetools._native.buffers import allocate
from glovetools.runtime.errors import OptionError, check_choice

ERRORS = ("strict", "skip")
_SPACE, _NEWLINE = ord(" "), ord("\n")
_JOINERS = "\u200c\u200d"  # Part of the spelling in Persian and in Indic scripts.
_ZERO_WIDTH_SPACE = "\u200b"


@dataclass(frozen=True)
class TextOptions:
    lowercase: bool = False
    tokenize: bool = False
    encoding: str = "utf-8"
    errors: str = "strict"
    stanford: bool = False  # Split as Stanford's programs do, so that their stages and ours agree.

    def __post_init__(self) -> None:
        check_choice("errors", self.errors, ERRORS)
        try:
            "a".encode(self.encoding)
        except LookupError, UnicodeError:
            raise OptionError(f"--encoding {self.encoding!r} is not a text encoding; try latin-1") from None

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    def rule(self, point: int) -> int:
        """Say what becomes of one character, as `Cleaner` asks."""
        character = chr(point)
        if point == 0:
            return native.INVALID
        if self.stanford:
            return {"\t": _SPACE, "\r": native.DROP}.get(character, point)
        if character in "\r\n":
            return _NEWLINE
        if character.isspace():
            return _SPACE
        if character == "\ufeff":  # Anywhere, because `cat` leaves byte-order marks in the middle.
            return native.DROP
        folded = character.lower() if self.lowercase else character
        flags = native.CONTEXTUAL if len(folded) > 1 or (self.lowercase and character == "Σ") else 0
        return (_prose_rule(folded[0]) if self.tokenize else ord(folded[0])) | flags

    def settle(self, text: memoryview) -> bytes:
        """Make the changes that depend on a character's neighbours."""
        decoded = str(text, "utf-8", "surrogateescape")
        if self.lowercase:
            decoded = decoded.lower()
        if self.tokenize:
            decoded = unicodedata.normalize("NFC", decoded)
        return decoded.encode("utf-8", "surrogateescape")


def _prose_rule(character: str) -> int:
    """Keep letters, digits and the marks on them. Invisible characters vanish, and the rest separate."""
    category, point = unicodedata.category(character), ord(character)
    if character in _JOINERS:
        return point | native.ATTACHED
    if category == "Cf" or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return _SPACE if character == _ZERO_WIDTH_SPACE else native.DROP
    if category[0] == "M":
        return point | native.ATTACHED | native.CONTEXTUAL
    follows = 0x1100 <= point <= 0x11FF or 0x16D67 <= point <= 0x16D68  # Hangul's jamo, Kirat Rai's vowels.
    composes = follows or not unicodedata.is_normalized("NFC", character)
    return (point if category[0] in "LN" else _SPACE) | (native.CONTEXTUAL if composes else 0)


class Cleaned(NamedTuple):
    text: memoryview  # Valid until this thread cleans again.
    lines: int  # Before the fault, if there is one.
    fault: int | None  # The byte that stopped it.
    invalid_bytes: int
    skipped_tokens: int


class Tokenizer(threading.local):
    """Cleans blocks of UTF-8, so that only a space or a newline separates tokens. Safe for threads."""

    def __init__(self, options: TextOptions) -> None:
        self._options = options
        self._out = allocate(0)
        self._cleaner = native.Cleaner(
            options.rule, options.lowercase, options.tokenize, options.stanford, options.errors == "skip"
        )

    def clean(self, text: memoryview, *, settled: bool = False) -> Cleaned:
        if len(self._out) < native.room(len(text)):
            self._out = allocate(native.room(len(text) + 4096))
        outcome = self._cleaner.clean(text, self._out, settled)
        if outcome is None:
            return self.clean(memoryview(self._options.settle(text)), settled=True)
        size, lines, invalid, skipped = outcome
        if size < 0:
            return Cleaned(self._out[:0], lines, text[-1 - size], invalid, skipped)
        return Cleaned(self._out[:size], lines, None, invalid, skipped)
