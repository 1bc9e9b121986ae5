"""What a file holds, for `glove info`."""

from typing import Any

from glovetools.formats.checkpoint import read_state
from glovetools.formats.container import VERSION, Reader, is_native
from glovetools.formats.counts import read_counts
from glovetools.formats.model import read_model
from glovetools.formats.records import RECORD, looks_like_records, read_records
from glovetools.formats.vector_files import read_source
from glovetools.formats.vector_text import read_head
from glovetools.formats.vocabulary import Vocabulary, read_text
from glovetools.formats.vocabulary_file import drain, read_native
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job


def _words(vocabulary: Vocabulary) -> dict[str, Any]:
    return {"words": len(vocabulary), "first_words": vocabulary.split(5)[0].words}


def _foreign(source: Source) -> dict[str, Any]:
    if looks_like_records(source):
        size = sum(map(len, read_records(source, None, 1 << 20)))
        return {"kind": "Stanford's records", "records": size // RECORD.size}
    head = read_head(source)
    if head.shape or (head.is_text and head.columns > 1):
        model = read_source(source, Job.create())
        kind = "text vectors" if head.is_text else "word2vec's binary vectors"
        return {"kind": kind, **_words(model.vocabulary), "dimensions": model.word.shape[1]}
    if head.is_text and head.columns:
        return {"kind": "Stanford's vocabulary", **_words(read_text(source))}
    raise DataError(
        f"{source.name}: is not a native file, a vocabulary, Stanford's records or labelled vectors"
    )


def describe(source: Source) -> dict[str, Any]:
    """Read a whole file, refusing any damage, and return its facts."""
    if source.peek(1) and not is_native(source):
        return _foreign(source)
    reader = Reader(source, mapped=True)
    facts: dict[str, Any] = {"kind": reader.kind, "format_version": VERSION}
    if reader.kind == "vocabulary":
        drain(content := read_native(reader))
        vocabulary = content.vocabulary()
        facts |= _words(vocabulary) | {"tokens": sum(vocabulary.counts)}
        facts["corpus"] = content.origin.roots if content.origin else ["(a stream)"]
        facts["reading"] = {name: reader.head["text"].get(name) for name in ("encoding", "errors")}
    elif reader.kind == "counts":
        counts = read_counts(reader, Job.create())
        facts |= _words(counts.vocabulary) | {
            "contexts": counts.layout.columns,
            "records": sum(strip.records for strip in counts.strips),
            "symmetric": counts.layout.symmetric,
            "shuffled": counts.shuffled,
            "tiles": counts.layout.groups**2,
        }
    elif reader.kind == "model":
        model = read_model(reader)
        facts |= _words(model.vocabulary) | {"dimensions": model.word.shape[1]}
        facts |= {"epochs": len(model.costs), "costs": model.costs} if model.costs else {}
    else:
        costs = read_state(reader).costs
        reader.verify()
        facts |= {"epochs": len(costs), "costs": costs}
    return facts | {"settings": reader.settings}
