"""Damage anywhere in a native file is refused, and docs/formats.md tells the truth."""

import io
import json
import math
import struct
from pathlib import Path

import pytest
from xxhash import xxh3_64_intdigest

from glovetools.formats import container
from glovetools.formats.vector_files import read_source
from glovetools.formats.vocabulary_file import drain, read_vocabulary_file
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job
from glovetools.stages.tiling import open_counts

TRAIN = ["--iter", 1, "--vector-size", 1]
COMMANDS = {
    "vocab.bin": ["cooccur", "text", "--vocab", "bad"],
    "counts.bin": ["shuffle", "bad"],
    "shuffled.bin": ["train", "bad"],
    "checkpoint.bin": ["train", "work/shuffled.bin", *TRAIN, "--checkpoint", "bad"],
    "model.bin": ["train", "work/counts.bin", "--init", "bad"],
}
READERS = {
    "vocab.bin": lambda source, job: drain(read_vocabulary_file(source)),
    "counts.bin": lambda source, job: list(open_counts(source, None, job).strips),
    "checkpoint.bin": lambda source, job: container.Reader(source, "checkpoint").verify(),
    "model.bin": read_source,
}


@pytest.fixture
def work(glove_here):
    Path("text").write_text("a b a c\n")
    glove_here("run", "text", "--min-count", 1, *TRAIN, "--work-dir", "work", "-o", "work/model.bin")
    return Path("work")


def damage(data, step=1):
    """Cut at every byte, flip a bit of every byte, and add a byte."""
    for at in range(0, len(data), step):
        yield data[:at]
        yield data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]
    yield data[:-1]
    yield data + b"\0"


@pytest.mark.parametrize("name", READERS)
def test_damage_at_every_byte_of_a_stream(work, name):
    job, data = Job.create(1), (work / name).read_bytes()
    READERS[name](Source("bad", io.BytesIO(data)), job)
    for bad in damage(data):
        with pytest.raises(DataError, match=r"^bad: (is empty|truncated|damaged)(?!.*bad:)"):
            READERS[name](Source("bad", io.BytesIO(bad)), job)


def test_damage_in_the_corpus_behind_a_vocabulary(glove):
    for bad in damage(glove("vocab", "--min-count", 1, stdin=b"a b c").stdout):
        with pytest.raises(DataError):
            drain(read_vocabulary_file(Source("bad", io.BytesIO(bad))))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_stage_that_reads_damage_writes_nothing(glove_here, work, name):
    for bad in damage((work / name).read_bytes(), 13):
        Path("bad").write_bytes(bad)
        assert glove_here(*COMMANDS[name], "-o", "out", code=1).startswith("bad: ")
        assert not Path("out").exists() and Path("bad").read_bytes() == bad


@pytest.mark.parametrize("name", COMMANDS)
def test_the_wrong_kind_is_named(glove_here, work, name):
    other, kind = ("vocab.bin", "a vocabulary") if name == "model.bin" else ("model.bin", "a model")
    (work / other).copy("bad")
    assert f"bad: holds {kind}, but this needs" in glove_here(*COMMANDS[name], "-o", "out", code=1)


def test_a_later_version_asks_for_an_upgrade(glove_here, work, monkeypatch):
    monkeypatch.setattr(container, "VERSION", 0)
    assert "upgrade" in glove_here("info", work / "model.bin", code=1)


def test_a_number_that_cannot_be_written_on_is_damage():
    writer = container.Writer(file := io.BytesIO(), "model", {})
    writer.write("more", json.dumps({"cost": math.nan}).encode())
    with pytest.raises(DataError, match="damaged"):
        container.Reader(Source("bad", io.BytesIO(file.getvalue()))).read_json("more")


def test_true_is_not_a_number():
    container.Writer(file := io.BytesIO(), "counts", {}, groups=True)
    with pytest.raises(DataError, match="damaged"):
        container.Reader(Source("bad", io.BytesIO(file.getvalue()))).field("groups", int)


def test_the_documented_layout(work):
    data, at, link, sections = (work / "counts.bin").read_bytes(), 8, 0, {}
    assert data[:8] == b"\x89GLV\r\n\x1a\n"
    while at < len(data):
        tag, size, digest, stored = struct.unpack_from("<8sQQQ", data, at)
        sections[tag.rstrip(b"\0")] = payload = data[at + 32 : at + 32 + size]
        assert digest == xxh3_64_intdigest(payload)
        assert stored == (link := xxh3_64_intdigest(data[at : at + 24], link))
        at += 32 + size + -size % 8
    assert list(sections) == [b"head", b"words", b"tallies", b"strip", b"end"]
    assert (sections[b"words"], struct.unpack("<3q", sections[b"tallies"])) == (b"a\nb\nc\n", (2, 1, 1))
    runs, cells, *tile = struct.unpack("<2I4f6H4H", sections[b"strip"])
    assert (runs, cells, tile[4:10]) == (3, 4, [0, 1, 1, 1, 2, 2])
    found = dict(zip(zip([0, 1, 2, 2], tile[10:], strict=True), tile[:4], strict=True))
    assert found == pytest.approx({(0, 0): 1, (1, 0): 2, (2, 0): 4 / 3, (2, 1): 0.5})
