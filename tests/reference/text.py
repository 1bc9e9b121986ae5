"""Tokenising, a line and a character at a time."""

import re
import unicodedata

MAX_TOKEN = 999
_JOINERS = "\u200c\u200d"


def _is_invalid(character):
    return character == "\0" or "\udc80" <= character <= "\udcff"


def _prose(line):
    kept = " "
    for character in unicodedata.normalize("NFC", line):
        category = unicodedata.category(character)
        if character == "\u200b":
            kept += " "
        elif "VARIATION SELECTOR" in unicodedata.name(character, ""):
            continue
        elif category[0] == "M" or character in _JOINERS:
            kept += character if kept[-1] != " " else ""
        elif category[0] in "LN" or _is_invalid(character):
            kept += character
        elif category != "Cf":
            kept += " "
    return kept


def tokenise(data, *, lowercase=False, tokenize=False, stanford=False):
    """Return each line's tokens, as bytes. Tokens that hold invalid bytes are left out."""
    if stanford:
        lines = [re.findall(rb"[^ \t]+", line) for line in data.replace(b"\r", b"").split(b"\n")]
    else:
        lines = []
        for line in re.split(r"\r\n?|\n", data.decode("utf-8", "surrogateescape")):
            line = line.lower() if lowercase else line
            line = _prose(line) if tokenize else line.replace("\ufeff", "")
            lines.append([token.encode() for token in line.split() if not any(map(_is_invalid, token))])
    return [[_cut(token) for token in line] for line in lines]


def _cut(token):
    return token if len(token) <= MAX_TOKEN else token[:MAX_TOKEN].decode("utf-8", "ignore").encode()
