"""Feed mutated files to the tokenizer and to every reader. `make fuzz` runs this under the sanitizers.

A command may succeed or refuse its input. Any other exception or warning is a finding, and its input is
kept. A sanitizer's report ends the process, and the same --seed repeats it.
"""

import argparse
import contextlib
import gzip
import io
import itertools
import json
import math
import random
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from compression import zstd
from pathlib import Path
from typing import Any, NamedTuple

from glovetools._native import buffers
from glovetools._native.text import room
from glovetools._native.words import Table
from glovetools.cli.main import glove, outcome
from glovetools.formats import corpus
from glovetools.formats.container import Reader, Writer
from glovetools.formats.tokens import TextOptions, Tokenizer
from glovetools.runtime.inputs import open_input

_PIECES = [
    *(text.encode() for text in [*" \n\r\t\0-.eȺİΣ\u0301\u0344\u200d\ufeff\x85\U0001f600", "1e999", "nan"]),
    *(
        b"\xff" * 4,
        b"\xff\xff\xff\x7f",
        b"\0\0\x80\x7f",
        b"\0\0\0\0",
        b"\xf0\x9f",
        b"\xed\xa0\x80",
        b"9" * 20,
    ),
]
_VALUES = [
    None,
    True,
    False,
    -1,
    0,
    1,
    2,
    3,
    64,
    65536,
    2**31,
    2**64,
    0.5,
    math.inf,
    math.nan,
    "",
    "x",
    [],
    {},
]
_TRAIN = "--iter 2 --vector-size 4"
_OUT = "-q --threads 2 -o /dev/null"


def mutate(data: bytes, dice: random.Random, *, resize: bool = True) -> bytes:
    result = bytearray(data)
    for _ in range(dice.choice([1, 1, 2, 4, 16])):
        if not result:
            break
        at = dice.randrange(min(len(result), dice.choice([32, len(result)])))
        piece = dice.choice([dice.choice(_PIECES), dice.randbytes(1), data[dice.randrange(len(data)) :][:16]])
        match dice.randrange(7 if resize else 3):
            case 0:
                result[at] ^= 1 << dice.randrange(8)
            case 1:
                result[at] = (result[at] + dice.choice([-1, 1])) % 256
            case 2:
                result[at : at + len(piece)] = piece[: len(result) - at]
            case 3:
                result[at:at] = piece
            case 4:
                result[at:at] = piece * dice.choice([8, 17, 333, 500, 1000])
            case 5:
                del result[at : at + dice.choice([1, 4, 16])]
            case 6:
                del result[at:]
    return bytes(result)


def _mutate_json(value: Any, dice: random.Random) -> Any:
    if not value or not isinstance(value, dict | list) or dice.random() < 0.1:
        return (
            value + dice.choice([-1, 1])
            if type(value) is int and dice.random() < 0.5
            else dice.choice(_VALUES)
        )
    key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if dice.random() < 0.1:
        del value[key]
    else:
        value[key] = _mutate_json(value[key], dice)
    return value


class _Sealer(Writer):
    """Writes any head, where a `Writer` writes a sound one."""

    def write_json(self, tag: str, value: Any) -> None:
        pass


def mutate_native(path: Path, dice: random.Random) -> bytes:
    """Change a native file under valid checksums, so that the checks behind them are reached."""
    with open_input(path) as source:
        reader, sections = Reader(source), []
        while (tag := reader.peek()) != "end":
            sections.append((tag, bytes(reader.read(tag))))
    head, at = reader.head, dice.randrange(len(sections))
    if (choice := dice.random()) < 0.25:
        head = _mutate_json(head, dice)
    elif choice < 0.3:
        sections[at : at + 1] = dice.choices(sections, k=dice.randrange(3))
    else:
        sections[at] = sections[at][0], mutate(sections[at][1], dice, resize=choice < 0.45)
    writer = _Sealer(file := io.BytesIO(), "", {})
    for tag, payload in [("head", json.dumps(head).encode()), *sections]:
        writer.write(tag, payload)
    writer.finish()
    return file.getvalue()


def mutate_plain(path: Path, dice: random.Random) -> bytes:
    return mutate(path.read_bytes(), dice, resize=dice.random() < 0.6)


class Target(NamedTuple):
    sample: str
    mutate: Callable[[Path, random.Random], bytes]
    commands: list[str]  # Each reads the file `input`.


def _reading_text(*modes: str) -> list[str]:
    return [f"run input --min-count 1 --iter 0 --vector-size 1 {mode} {_OUT}" for mode in modes]


_TEXT = _reading_text("", "--tokenize", "--lowercase", "--tokenize --lowercase", "--encoding shift-jis")
_VOCABULARY = ["info input", f"cooccur corpus.txt --vocab input {_OUT}"]
_COUNTS = [
    "info input",
    f"shuffle input {_OUT}",
    f"shuffle input --format stanford {_OUT}",
    f"export input --format npz {_OUT}",
    f"export input --format text {_OUT}",
    f"svd input --vector-size 2 {_OUT}",
    f"train input {_TRAIN} {_OUT}",
    f"train input {_TRAIN} --objective sgns {_OUT}",
    f"train input {_TRAIN} --objective pmi --format glove {_OUT}",
]
_VECTORS = [
    "info input",
    f"export input --format word2vec {_OUT}",
    f"export input --format word2vec-binary {_OUT}",
    f"train counts.bin --init input --iter 1 {_OUT}",
]
_RECORDS = [f"train input --vocab vocab.txt {_TRAIN} {_OUT}", f"shuffle input --format stanford {_OUT}"]
_IMPORT = [f"import input {_OUT}", f"import input --vocab vocab.txt {_OUT}"]
TARGETS = {
    "text": Target("corpus.txt", mutate_plain, _TEXT),
    "text, skipping": Target("corpus.txt", mutate_plain, [f"{command} --errors skip" for command in _TEXT]),
    "gzip": Target("corpus.gz", mutate_plain, _TEXT),
    "zstd": Target("corpus.zst", mutate_plain, _TEXT),
    "vocabulary": Target("vocab.bin", mutate_native, _VOCABULARY),
    "text vocabulary": Target("vocab.txt", mutate_plain, _VOCABULARY),
    "counts": Target("counts.bin", mutate_native, _COUNTS),
    "asymmetric counts": Target("asymmetric.bin", mutate_native, _COUNTS),
    "model": Target("model.bin", mutate_native, _VECTORS),
    "checkpoint": Target(
        "checkpoint.bin",
        mutate_native,
        ["info input", f"train counts.bin --checkpoint input {_TRAIN} --iter 3 {_OUT}"],
    ),
    "records": Target("records.bin", mutate_plain, ["info input", *_RECORDS]),
    "text vectors": Target("vectors.txt", mutate_plain, _VECTORS),
    "word2vec text": Target("vectors.vec", mutate_plain, _VECTORS),
    "word2vec binary": Target("word2vec.bin", mutate_plain, _VECTORS),
    "Stanford's vectors": Target(
        "stanford.bin", mutate_plain, [f"export input --vocab vocab.txt --format glove {_OUT}"]
    ),
    "triples": Target("counts.txt", mutate_plain, _IMPORT),
    "Matrix Market": Target("counts.mtx", mutate_plain, _IMPORT),
    "npz": Target("counts.npz", mutate_plain, _IMPORT),
}


def run(command: str) -> tuple[int, str | None]:
    with contextlib.redirect_stdout(io.StringIO()):
        return outcome(lambda: glove.main(command.split(), standalone_mode=False))


def make_samples(dice: random.Random) -> None:
    words = [*(f"w{number}" for number in range(70)), "Été,", "ΟΔΟΣ", "हिन्दी", "a-word-of-over-16-bytes"]
    text = "".join(" ".join(dice.choices(words, k=dice.randrange(20))) + "\n" for _ in range(25)).encode()
    for name, pack in {"corpus.txt": bytes, "corpus.gz": gzip.compress, "corpus.zst": zstd.compress}.items():
        Path(name).write_bytes(pack(text))
    for command in [
        *(f"vocab corpus.txt --min-count 1 -o vocab.{ending}" for ending in ("bin", "txt")),
        "cooccur corpus.txt --vocab vocab.bin --window-size 2 -o counts.bin",
        "cooccur corpus.txt --vocab vocab.bin --window-size 2 --no-symmetric -o asymmetric.bin",
        "cooccur corpus.txt --vocab vocab.bin --window-size 2 --format stanford -o records.bin",
        f"train counts.bin {_TRAIN} --checkpoint checkpoint.bin -o model.bin",
        *(f"export model.bin -o vectors.{ending}" for ending in ("txt", "vec")),
        "export model.bin --format word2vec-binary -o word2vec.bin",
        "export model.bin --format stanford -o stanford.bin",
        *(f"import records.bin --vocab vocab.txt -o counts.{ending}" for ending in ("txt", "mtx", "npz")),
    ]:
        if message := run(f"{command} -q")[1]:
            sys.exit(f"{command}: {message}")


def fuzz_tokenizer(tokenizer: Tokenizer, sample: bytes, dice: random.Random) -> bool:
    """Call the native code directly, which is far quicker, and give it buffers with nothing to spare."""
    data = mutate(sample[dice.randrange(len(sample)) :], dice) or b" "
    tokenizer._out = buffers.allocate(room(len(data)))
    cleaned = tokenizer.clean(memoryview(data))
    (table := Table()).count(text := bytes(cleaned.text) or b" ")
    ids = buffers.allocate(4 * len(text)).cast("I")
    assert table.tokens == len(text.split()) == table.encode(text, ids) - text.count(b"\n")
    return cleaned.fault is None


def fuzz(dice: random.Random, seconds: float, rounds: int) -> int:
    """Try each target once a round, and return the number of distinct findings."""
    tried, accepted, findings = Counter[str](), Counter[str](), set()
    end = time.monotonic() + seconds
    modes = itertools.product([False, True], [False, True], ["utf-8"], ["strict", "skip"])
    tokenizers, sample = [Tokenizer(TextOptions(*mode)) for mode in modes], Path("corpus.txt").read_bytes()
    for _ in range(rounds):
        for tokenizer in tokenizers * 10:
            tried["tokenizer"] += 1
            accepted["tokenizer"] += fuzz_tokenizer(tokenizer, sample, dice)
        for name, target in TARGETS.items():
            Path("input").write_bytes(data := target.mutate(Path(target.sample), dice))
            Path("command").write_text(command := dice.choice(target.commands))
            corpus.CHUNK = dice.choice([257, 1 << 20])
            tried[name] += 1
            try:
                accepted[name] += run(command)[0] == 0
            except Exception as error:
                if (place := traceback.extract_tb(error.__traceback__)[-1][:2]) not in findings:
                    findings.add(place)
                    Path(f"finding-{len(findings)}").write_bytes(data)
                    print(f"finding-{len(findings)}: {name}: glove {command}")
                    traceback.print_exc(-3, sys.stdout)
        if time.monotonic() > end:
            break
    for name, count in tried.items():
        print(f"{name:20} {count:7,} inputs, {accepted[name]:7,} accepted")
    return len(findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=90)
    parser.add_argument("--rounds", type=int, default=sys.maxsize, help="stop sooner, after this many")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9))
    arguments = parser.parse_args()
    buffers._SMALL = 64 << 20  # The sanitizer guards what malloc gives, but not a mapping.
    warnings.simplefilter("error", RuntimeWarning)
    folder = tempfile.mkdtemp(prefix="glove-fuzz-")
    print(f"seed {arguments.seed}, in {folder}", flush=True)
    with contextlib.chdir(folder):
        make_samples(dice := random.Random(arguments.seed))
        if findings := fuzz(dice, arguments.seconds, arguments.rounds):
            sys.exit(f"{findings} findings; their inputs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
