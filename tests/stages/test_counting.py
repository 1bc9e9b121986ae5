"""Tokenising, the vocabulary, counting and shuffling, against their naive versions."""

import random
import struct
import sys
import unicodedata
from dataclasses import replace
from unittest import mock

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from reference.counting import cooccurrences, vocabulary
from reference.text import tokenise

from glovetools.formats import corpus
from glovetools.formats.tokens import TextOptions, Tokenizer
from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job
from glovetools.stages.cooccur import CooccurOptions, count_pairs
from glovetools.stages.shuffle import shuffle_counts
from glovetools.stages.vocab import VocabOptions, count_words

_AWKWARD = (
    " \n\r\t\f\x1f\x85\xa0\u2028\u3000\ufeff\u200b\u200c\u200d\xad\ufe0f.,'-_=\x01\x7f"
    "aeZ9éİȺẞΣσΩ\u212b\u0301\u0323\u0338\u0344\u0958\u093f\u1100\u1161\u11a8한語😀\U00016d63\U00016d67"
)
_CHARACTERS = st.sampled_from(_AWKWARD)
_PIECES = st.one_of(
    _CHARACTERS,
    _CHARACTERS,
    st.sampled_from([" ", "\r\n", " the ", "Plain ASCII, over 16 bytes\n", "x" * 16, "x" * 17]),
    st.characters(min_codepoint=1, exclude_categories=["Cs"]),
    st.builds(
        lambda size, end: " " + "x" * size + end * 3, st.integers(993, 1000), st.sampled_from("yé語😀")
    ),
).map(str.encode)
_INVALID = st.sampled_from(
    [b"\0", b"\xff", b"\xe9", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xf0\x9f"]
)
_MODES = st.sampled_from(
    [{}, {"lowercase": True}, {"tokenize": True}, {"lowercase": True, "tokenize": True}, {"stanford": True}]
)
_JOBS = st.builds(
    lambda threads, memory: replace(Job.create(threads), memory=memory),
    st.integers(1, 5),
    st.sampled_from([1 << 13, 1 << 16, 1 << 28]),
)
_CHUNKS = st.sampled_from([1, 2, 3, 7, 64, 1000, 1 << 20])


def texts(pieces=_PIECES):
    return st.lists(pieces, min_size=5, max_size=60).map(b"".join)


def zipf_text(seed, words, tokens, line):
    dice = random.Random(seed)
    ends = dice.choices(" \n", [line, 1], k=tokens)
    return "".join(f"w{int(words ** dice.random())}{end}" for end in ends).encode()


def words_of(path, text, job, **options):
    words = count_words(corpus.Files([path]), VocabOptions(**options), text, job)
    return replace(words, parts=[words.vocabulary()])


def entries(words):
    found = words.vocabulary()
    return list(zip(found.text.split(b"\n")[:-1], found.counts, strict=True))


def records(counts):
    data = b"".join(strip.to_records() for strip in counts.strips)
    return [((row - 1, column - 1), value) for row, column, value in struct.iter_unpack("<iid", data)]


def assert_cells(found, expected):
    assert sorted(cell for cell, _ in found) == sorted(expected)
    assert max(abs(value / expected[cell] - 1) for cell, value in found) < 1e-6


def check_text(path, data, mode, chunk, errors):
    lines = tokenise(data, **mode)
    assume(any(len(line) > 1 for line in lines))
    path.write_bytes(data)
    text, job = TextOptions(errors=errors, **mode), Job.create(1)
    with mock.patch.object(corpus, "CHUNK", chunk):
        words = words_of(path, text, job, min_count=1)
        found = records(count_pairs(words, corpus.Files([path]), CooccurOptions(2), text, job))
    expected = vocabulary(lines)
    assert entries(words) == expected
    assert_cells(found, cooccurrences(lines, [word for word, _ in expected], 2))


@settings(max_examples=150)
@given(texts(), _MODES, _CHUNKS)
@example("\U00016d63\U00016d67 a\n\U00016d69 a".encode(), {"tokenize": True}, 1000)
def test_any_text_in_any_chunks(tmp_path, data, mode, chunk):
    check_text(tmp_path / "text", data, mode, chunk, "strict")


@given(texts(_PIECES | _INVALID), _MODES, _CHUNKS)
def test_skipping_drops_the_tokens_with_invalid_bytes(tmp_path, data, mode, chunk):
    assume("stanford" not in mode)
    check_text(tmp_path / "text", data, mode, chunk, "skip")


@given(texts(), _INVALID, texts(), _MODES, _CHUNKS)
def test_an_invalid_byte_is_refused_with_its_line(tmp_path, before, invalid, after, mode, chunk):
    assume("stanford" not in mode)
    (path := tmp_path / "text").write_bytes(before + invalid + after)
    with mock.patch.object(corpus, "CHUNK", chunk), pytest.raises(DataError) as caught:
        words_of(path, TextOptions(**mode), Job.create(2))
    assert f": line {len(tokenise(before))}: " in str(caught.value)


@pytest.mark.parametrize("lowercase", [False, True])
def test_every_cased_or_composed_character_alone(lowercase):
    """Each in a block of its own, so that no other character can send it down the slow path."""
    tokenizer = Tokenizer(TextOptions(lowercase, tokenize=True))
    for character in map(chr, range(1, min(sys.maxunicode, 0x1F000))):
        if character.lower() != character or unicodedata.decomposition(character)[:1] not in "<":
            for text in (character, unicodedata.normalize("NFD", character)):
                cleaned = bytes(tokenizer.clean(memoryview(data := text.encode())).text).split()
                assert [cleaned] == tokenise(data, lowercase=lowercase, tokenize=True), ascii(text)


@settings(max_examples=25)
@given(
    st.builds(
        zipf_text, st.integers(0, 99), st.sampled_from([3, 60, 5000]), st.just(1500), st.integers(1, 2000)
    ),
    st.fixed_dictionaries({"min_count": st.integers(0, 3), "max_vocab": st.sampled_from([0, 0, 2, 40])}),
    st.builds(
        CooccurOptions,
        st.sampled_from([1, 2, 5, 15, 17, 40]),
        st.booleans(),
        st.sampled_from(["harmonic", "flat"]),
    ),
    st.sampled_from([100, 1 << 20]),
    _JOBS,
)
def test_counts_on_any_threads_and_memory(tmp_path, data, limits, options, chunk, job):
    (path := tmp_path / "text").write_bytes(data)
    lines = tokenise(data)
    with mock.patch.object(corpus, "CHUNK", chunk):
        words = words_of(path, TextOptions(), job, **limits)
        found = records(count_pairs(words, corpus.Files([path]), options, TextOptions(), job))
    expected = vocabulary(lines, **limits)
    assert entries(words) == expected
    counting = options.window_size, options.symmetric, options.distance_weighting
    assert_cells(found, cooccurrences(lines, [word for word, _ in expected], *counting))


def test_spilling_changes_no_byte(tmp_path):
    (path := tmp_path / "text").write_bytes(data := zipf_text(1, 10**6, 20_000, 30))
    results = []
    for job in (Job.create(1), replace(Job.create(3), memory=1 << 16)):
        with mock.patch.object(corpus, "CHUNK", 1 << 14):
            words = words_of(path, TextOptions(), job, min_count=1)
            counts = count_pairs(words, corpus.Files([path]), CooccurOptions(), TextOptions(), job)
            results.append([bytes(strip.data) for strip in counts.strips])
        assert entries(words) == vocabulary(tokenise(data))
    assert job.report["vocab"]["temporary_bytes"] and job.report["cooccur"]["temporary_bytes"]
    assert results[0] == results[1]


def test_the_widest_window(tmp_path):
    (path := tmp_path / "text").write_bytes(data := zipf_text(2, 300, 1100, 10**9))
    words = words_of(path, TextOptions(), job := Job.create(2), min_count=1)
    found = records(count_pairs(words, corpus.Files([path]), CooccurOptions(1000), TextOptions(), job))
    assert_cells(found, cooccurrences(tokenise(data), [word for word, _ in entries(words)], 1000))


@pytest.mark.parametrize("symmetric", [True, False])
def test_shuffling_keeps_the_cells_and_follows_the_seed(tmp_path, symmetric):
    (path := tmp_path / "text").write_bytes(zipf_text(3, 500, 3000, 20))

    def order(seed, threads):
        words = words_of(path, TextOptions(), job := Job.create(threads), min_count=1)
        counts = count_pairs(words, corpus.Files([path]), CooccurOptions(3, symmetric), TextOptions(), job)
        return records(counts if seed is None else shuffle_counts(counts, seed, job))

    plain, first, second = order(None, 1), order(1, 1), order(2, 1)
    assert sorted(plain) == sorted(first) == sorted(second)
    assert plain != first != second
    assert order(1, 4) == first
