import gzip
import random

import pytest

from glovetools.formats import pieces
from glovetools.formats.corpus import CHUNK, Files, from_token_lists
from glovetools.formats.tokens import TextOptions

OPTIONS = TextOptions()


def text_of(corpus):
    return b"".join(bytes(block.text) for block in corpus.blocks(OPTIONS))


@pytest.mark.parametrize("size", [1000, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK, 9 * CHUNK])
@pytest.mark.parametrize("ending", [b"", b"\n", b"\r\n", b"\n\xef\xbb\xbf"])
def test_pieces_add_up_to_the_text_and_its_digest(tmp_path, size, ending):
    rng = random.Random(size)
    lines = [b"a" * (CHUNK - 1), b"long " * 300_000, *(b"word " * rng.randrange(9000) for _ in range(50))]
    (tmp_path / "a.txt").write_bytes(b"\n".join(lines) + ending)
    (tmp_path / "b.gz").write_bytes(gzip.compress(rng.randbytes(3000).hex(" ").encode()))
    (tmp_path / "c.txt").touch()
    corpus = Files([tmp_path])
    whole = text_of(corpus)
    cut = pieces.gather(pieces.file_spans(corpus, OPTIONS, size), size)
    assert b"".join(map(text_of, cut)) == whole
    assert len(cut) > 1 or size > corpus.size
    digests = dict.fromkeys(corpus.paths, 0)
    for piece in cut:
        for span, digest in zip(piece.spans, piece.digests, strict=True):
            digests[span.name] = (digests[span.name] + digest) % 2**64
    assert list(digests.values()) == [file.digest for file in corpus.fingerprints]


def test_text_with_no_file_is_copied(tmp_path):
    lists = [[f"w{k}"] * 30 for k in range(400)]
    with (tmp_path / "copy").open("wb") as file:
        spans = pieces.copy_text(from_token_lists(lists), OPTIONS, file)
    cut = pieces.gather(pieces.copied_spans(spans, 5000), 5000)
    assert len(cut) > 5
    assert b"".join(map(text_of, cut)) == text_of(from_token_lists(lists))
