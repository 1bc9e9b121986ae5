"""Analogy and similarity sets, in the layouts in which their authors publish them."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from statistics import fmean

from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import StrPath, open_input

type Row = tuple[int, list[str]]  # A line's number and its cells.

MAX_CHARACTERS = 1 << 26
_MAX_COLUMNS = 1000
_SAMPLE = 2000  # Rows enough to show a layout.
_NUMBER = re.compile(r"[-+]?(?:\d{1,99}(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?", re.ASCII)
_BLANK = {"", "-", "na", "n/a", "nan", "null"}
_BAD_SCORE = re.compile(r"[\W\d]*|n/?a|nan|null|inf|#.*|.*\d\.\d.*", re.IGNORECASE)
_WORD_NAME = re.compile(r"(?:word|term|lemma|concept|w)[ _]?[1-4a-d]", re.IGNORECASE)
_SCORE_NAME = re.compile(r"score|sim|relatedness|mean|avg|average|gold|human|rating", re.IGNORECASE)
_OTHER_NAME = re.compile(
    r"(?<![a-z])(?:sd|var|variance|n|num|count)(?![a-z])|std|dev|assoc|conc|freq|rater|annotator|rating.?\d",
    re.IGNORECASE,
)
_TAG = re.compile(r"[a-z]|(?:adj|adv|noun|verb|adjective|adverb)s?|(?:nn|vb|jj|rb)[a-z]?", re.IGNORECASE)


@dataclass(frozen=True)
class Analogies:
    name: str
    sections: dict[str, list[list[str]]]  # Four words to a question. A set without sections has one, "".


@dataclass(frozen=True)
class Similarities:
    name: str
    pairs: list[tuple[str, str]]
    scores: list[float]
    column: int  # Of the scores, from 1.


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return line.split()
    # A tab-separated file quotes nothing: the sentences in SCWS hold quotation marks that never close.
    cells = (
        line.split("\t")
        if delimiter == "\t"
        else next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    )
    return [re.sub(r'^"([^"]+)"$', r"\1", cell.strip()) for cell in cells]


def _rows(lines: list[tuple[int, str]]) -> list[Row]:
    """Cut lines at the first delimiter that gives most of them three cells."""
    sample = [line for _, line in lines[:_SAMPLE]]
    delimiter = next(
        (mark for mark in "\t;," if 2 * sum(line.count(mark) > 1 for line in sample) > len(sample)), None
    )
    rows = []
    for number, line in lines:
        if len(cells := _split(line, delimiter)) < 3 or delimiter is None:
            # Keep a header's `Word 1` and `Human (mean)` whole.
            cells = re.sub(
                r"(?i)^(word) (1\s+word) (2\s+(?=[a-z]))|(?<=\w) (?=\(\w+\))", r"\1\2\3", line
            ).split()
        rows.append((number, cells))
    return rows


def _columns(rows: list[Row]) -> list[tuple[str, ...]]:
    return list(zip_longest(*(cells[:_MAX_COLUMNS] for _, cells in rows[:_SAMPLE]), fillvalue=""))


def _is_numeric(column: tuple[str, ...]) -> bool:
    filled = [cell for cell in column if cell.lower() not in _BLANK]
    return 2 * sum(_number(cell) is not None for cell in filled) >= max(len(filled), 1)


def _read_analogies(name: str, rows: list[Row], titles: dict[int, str]) -> Analogies:
    endings = "".join(cell[-1].lower() for cell in rows[0][1] if _WORD_NAME.fullmatch(cell))
    if endings.startswith(("123", "abc")) and len(rows) > 1 and not titles:  # A header.
        rows = rows[1:]
    # A table may number its rows, and may name each question's section in the column that varies least.
    rows = [
        (number, cells[: len(cells) - next((k for k, c in enumerate(reversed(cells)) if c), 0)])
        for number, cells in rows
    ]
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    columns = _columns(rows)[:width]
    words = list(range(width > 4 and _is_numeric(columns[0]), width))
    section = min(words, key=lambda k: len(set(columns[k]))) if len(words) == 5 else None
    words = [k for k in words if k != section]
    sections: dict[str, list[list[str]]] = {}
    title, starts = "", sorted(titles, reverse=True)
    for number, cells in rows:
        if len(words) != 4 or len(cells) != width or not all(cells[k] for k in words):
            raise DataError(
                f"{name}: line {number}: expected the four words of an analogy, or two words and a score, "
                f"but found {' '.join(cells)[:60]!r}"
            )
        while starts and starts[-1] < number:
            title = titles[starts.pop()]
        sections.setdefault(title if section is None else cells[section], []).append(
            [cells[k] for k in words]
        )
    return Analogies(name, sections)


def _word_columns(columns: list[tuple[str, ...]], numeric: list[int], header: list[str]) -> list[int]:
    """Find the two columns of words among those of row numbers, parts of speech and sentences."""
    texts = [k for k, column in enumerate(columns) if k not in numeric and any(column)]
    named = [k for k in texts if k < len(header) and _WORD_NAME.fullmatch(header[k])]
    varied = [k for k in texts if not all(map(_TAG.fullmatch, columns[k]))]
    return next((choice for choice in (named, varied) if len(choice) > 1), texts)[:2]


def _score_column(columns: list[tuple[str, ...]], candidates: list[int], header: list[str]) -> int | None:
    """Pick the scores from the columns of numbers, or return None where that would be a guess."""
    if len(candidates) == 1:
        return candidates[0]
    values = {k: [_number(cell) for cell in columns[k]] for k in candidates}
    names = {k: header[k] for k in candidates if k < len(header)}
    if named := [k for k, name in names.items() if _SCORE_NAME.search(name) and not _OTHER_NAME.search(name)]:
        # One score on two scales, as in HyperLex, ranks the pairs alike.
        ranked = sorted(zip(*([value or 0 for value in values[k]] for k in named), strict=True))
        if all(list(column) == sorted(column) for column in zip(*ranked, strict=True)):
            return named[0]
    if len(candidates) < 3:
        return None
    for score in (candidates[0], candidates[-1]):  # The mean of single ratings, before or behind them.
        rows = list(zip(values[score], *(values[k] for k in candidates if k != score), strict=True))
        near = sum(
            mean is not None
            and bool(given := [r for r in ratings if r is not None])
            and abs(mean - fmean(given)) < 0.051
            for mean, *ratings in rows
        )
        if near >= 0.9 * len(rows):
            return score
    # Rare Words leaves some ratings out of its means, but they alone are not whole numbers.
    fractional = [k for k in candidates if any(value and value % 1 for value in values[k])]
    return candidates[0] if fractional == candidates[:1] and not named else None


def _read_similarities(name: str, rows: list[Row], numeric: list[int], column: str | None) -> Similarities:
    def is_data(cells: list[str]) -> bool:
        filled = [cells[k] for k in numeric if k < len(cells) and cells[k].lower() not in _BLANK]
        return len(cells) > 2 and bool(filled) and all(_number(cell) is not None for cell in filled)

    # Above the data stand any titles, then a header.
    start = next((k for k, (_, cells) in enumerate(rows) if is_data(cells)), 0)
    columns = _columns(rows[start:])
    full = [k for k, (_, cells) in enumerate(rows[:start]) if len(cells) - cells.count("") > 2]
    # Of two rows that could be the header, the second is a pair with a bad score, to be refused below.
    if (
        len(full) > 1
        and len(rows[full[-2]][1]) == len(rows[full[-1]][1])
        and any(map(_SCORE_NAME.search, rows[full[-2]][1]))
    ):
        start = full[-2] + 1
    header = rows[start - 1][1] if start else []
    words = _word_columns(columns, numeric, header)
    if len(words) < 2:
        raise DataError(
            f"{name}: line {rows[start][0]}: expected two words and a score, but found mostly numbers"
        )
    numeric = [k for k in numeric if k < len(columns)]
    candidates = [k for k in numeric if k > words[1]] or numeric
    choices = ", ".join(f"{k + 1} ({header[k]})" if k < len(header) else str(k + 1) for k in candidates[:12])
    if column is None:
        if (score := _score_column(columns, candidates, header)) is None:
            raise DataError(f"{name}: the score's column is ambiguous; pass --column with one of {choices}")
    else:
        names = [cell.casefold() for cell in header]
        by_name = names.index(column.casefold()) if column.casefold() in names else None
        if (score := int(column) - 1 if column.isdecimal() else by_name) is None or score not in numeric:
            raise DataError(f"{name}: --column {column} is not one of its columns of numbers: {choices}")
    if (
        len(header) > max(score, *words)
        and all(header[k] for k in words)
        and _BAD_SCORE.fullmatch(header[score])
    ):
        start -= 1  # A pair, not a header.
    pairs, scores = [], []
    for number, cells in rows[start:]:
        if (
            len(cells) <= max(score, *words)
            or (value := _number(cells[score])) is None
            or not all(cells[k] for k in words)
        ):
            raise DataError(
                f"{name}: line {number}: expected two words, and a score in column {score + 1}, "
                f"but found {' '.join(cells)[:60]!r}; mend the line, or put # before it"
            )
        pairs.append((cells[words[0]], cells[words[1]]))
        scores.append(value)
    return Similarities(name, pairs, scores, score + 1)


def read_set(path: StrPath, column: str | None = None) -> Analogies | Similarities:
    """Read a set of either kind. `column` is the number, from 1, or the name of a similarity set's scores."""
    with open_input(path) as source:
        name, text = source.name, source.text().read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise DataError(
            f"{name}: is over {MAX_CHARACTERS >> 20} MB, the limit for a set; the vectors go first"
        )
    if wrong := re.search(r"[\0\udc80-\udcff]", text):
        if text.startswith("GLV", 1):
            raise DataError(f"{name}: is a native file, not a set; the vectors go first")
        place = text.count("\n", 0, wrong.start()) + 1
        raise DataError(f"{name}: line {place}: is not UTF-8 text; save the file as UTF-8")
    lines, titles = [], {}
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > csv.field_size_limit():
            raise DataError(f"{name}: line {number}: is too long for a question or a pair of words")
        if re.match(r"\s*:(?:\s|\w[^\s,;]*[\s,;]*$)", line):
            titles[number] = line.strip(" \t:,;")
        elif line.strip(' \t,;"') and line.strip() and not re.match(r'\s*"?(?:#|//|sep=.\s*$)', line):
            lines.append((number, line))
    if not lines:
        raise DataError(f"{name}: holds no questions and no pairs of words")
    rows = _rows(lines)
    if all(len(cells) - cells.count("") == 3 for _, cells in rows):  # Tabs that only line the columns up.
        rows = [(number, [cell for cell in cells if cell]) for number, cells in rows]
    columns = _columns(rows)
    numeric = [k for k, cells in enumerate(columns) if _is_numeric(cells)]
    if (titles and sum(map(any, columns)) != 3) or not numeric or (numeric == [0] and len(columns) > 4):
        return _read_analogies(name, rows, titles)
    return _read_similarities(name, rows, numeric, column)
