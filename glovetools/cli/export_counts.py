"""The half of `glove export` that writes counts and vocabularies."""

import io

from glovetools.cli.options import check_files
from glovetools.formats import vocabulary_file
from glovetools.formats.container import Reader, is_native
from glovetools.formats.extensions import choose_format
from glovetools.formats.records import begins_with_record
from glovetools.formats.vocabulary import read_sections, write_text
from glovetools.runtime.errors import OptionError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job
from glovetools.runtime.outputs import open_output
from glovetools.stages import exchange
from glovetools.stages.tiling import open_counts

FORMATS = (*exchange.FORMATS, "vocabulary")
_MAX_HEAD = 1 << 28


def counts_format(output: str, format_name: str | None) -> str:
    """Pick a format of counts, and refuse an output that cannot take it."""
    chosen = choose_format(output, format_name, "counts")
    if chosen not in exchange.FORMATS:
        raise OptionError(f"{chosen} is a format of vectors; counts go to {', '.join(exchange.FORMATS)}")
    check_files([output], [], binary=chosen in ("native", "stanford", "npz"))
    return chosen


def _export_vocabulary(source: Source, output: str, format_name: str | None) -> None:
    content = vocabulary_file.read_vocabulary_file(source)
    chosen = choose_format(output, format_name, "a vocabulary")
    if chosen not in ("native", "stanford", "text"):
        raise OptionError(
            f"{source.name} holds a vocabulary, which goes to .txt or --format text, not {chosen}"
        )
    check_files([output], [], binary=chosen == "native")
    if chosen != "native":
        vocabulary_file.drain(content)
    with open_output(output) as file:
        vocabulary_file.write_vocabulary(file, content, "native" if chosen == "native" else "stanford")


def _export_words(source: Source, output: str) -> None:
    reader = Reader(source, "vocabulary", "counts", "model")
    words = read_sections(reader)
    reader.verify()
    with open_output(output) as file:
        write_text(file, [words])


def _native_kind(source: Source) -> str | None:
    """Read a native file's head without consuming it."""
    if not is_native(source):
        return None
    size = int.from_bytes(source.peek(24)[16:], "little")  # Of the head, by its frame.
    return Reader(Source(source.name, io.BytesIO(source.peek(min(size, _MAX_HEAD) + 64)))).kind


def handles(source: Source, format_name: str | None) -> bool:
    """Tell whether this is work for `export` below, and not a file of vectors."""
    if format_name == "vocabulary" or (kind := _native_kind(source)) in ("vocabulary", "counts"):
        return True
    return kind is None and begins_with_record(source)


def export(source: Source, output: str, format_name: str | None, vocab: str | None, job: Job) -> None:
    """Write native counts, Stanford's records or a vocabulary; or just the words of a native file."""
    if format_name == "vocabulary":
        _export_words(source, output)
    elif _native_kind(source) == "vocabulary":
        _export_vocabulary(source, output, format_name)
    else:
        chosen = counts_format(output, format_name)
        exchange.export_counts(output, open_counts(source, vocab, job), chosen, job)
