"""Every stage on four real Ray nodes, against one machine. Two of the nodes are killed along the way."""

import contextlib
import gzip
import io
import os
import random
import threading
from dataclasses import replace

import pytest

from glovetools.formats.container import Reader
from glovetools.formats.corpus import Files, from_token_lists
from glovetools.formats.counts import read_counts, write_counts
from glovetools.formats.tokens import TextOptions
from glovetools.formats.vocabulary_file import write_vocabulary
from glovetools.models.objectives import TrainOptions
from glovetools.runtime.connection import on_cluster
from glovetools.runtime.errors import DataError, ResourceError
from glovetools.runtime.inputs import open_input
from glovetools.runtime.job import Job
from glovetools.runtime.local_nodes import local_nodes
from glovetools.runtime.progress import Meter, Progress
from glovetools.stages.checkpoints import hold_checkpoint
from glovetools.stages.cooccur import CooccurOptions, count_pairs, own_corpus
from glovetools.stages.run import Recipe, run_pipeline
from glovetools.stages.shuffle import shuffle_counts
from glovetools.stages.train import Trainer, train_model
from glovetools.stages.vocab import VocabOptions, count_words

ray = pytest.importorskip("ray", reason="Ray is not installed; it needs Python 3.14")
psutil = pytest.importorskip("psutil")  # Ray's.

HERE = Job.create(2)
TEXT = TextOptions()


@pytest.fixture(scope="module")
def nodes():
    with local_nodes(4, 1, 0, None) as started:
        yield started


@pytest.fixture(scope="module")
def job(nodes):
    """With so small a budget that a corpus is many pieces, and workers read some tiles from the file."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in nodes.environment.items():
            patch.setenv(name, value)
        with on_cluster(replace(HERE, memory=100_000, temp_dir=nodes.folder), nodes.address) as joined:
            yield replace(joined, memory=HERE.memory)


@pytest.fixture(scope="module")
def counts_file(english, tmp_path_factory):
    path = tmp_path_factory.mktemp("counts") / "shuffled.bin"
    path.write_bytes(written(write_counts, shuffle_counts(count(Files([english]), HERE)[1], 1, HERE)))
    return path


def written(write, content):
    write(file := io.BytesIO(), content)
    return file.getvalue()


def count(corpus, job, text=TEXT, **options):
    words = count_words(corpus, VocabOptions(2), text, job, keep_stream=True)
    words = replace(words, parts=[words.vocabulary()])
    return words, count_pairs(words, own_corpus(words), CooccurOptions(**options), text, job)


def counted(corpus, job, text=TEXT, **options):
    words, counts = count(corpus, job, text, **options)
    return written(write_vocabulary, replace(words, corpus=None)), written(write_counts, counts)


def content(model):
    arrays = (model.word, model.context, model.word_bias, model.context_bias)
    return [array.tobytes() for array in arrays], model.costs, model.settings


@contextlib.contextmanager
def opened(path):
    with open_input(path) as source:
        yield read_counts(Reader(source, "counts"), HERE)


def train(path, job, checkpoint=None, init=None, **options):
    with opened(path) as counts, hold_checkpoint(checkpoint) as held:
        options = TrainOptions.create(**{"iter": 3, "vector_size": 20} | options)
        return train_model(counts, options, job, held, init)


def test_counting_gives_the_same_bytes(job, english, tmp_path):
    (tmp_path / "packed.gz").write_bytes(gzip.compress(english.read_bytes()[:50_000]))
    (tmp_path / "one line.txt").write_bytes(english.read_bytes().replace(b"\n", b" "))
    (tmp_path / "bad.txt").write_bytes(b"the fi\xffle is open\r\n" * 3000)
    (tmp_path / "empty.txt").touch()
    corpus, text = [english, tmp_path], TextOptions(errors="skip")
    there, here = replace(job, report={}), replace(HERE, report={})
    assert counted(Files(corpus), there, text) == counted(Files(corpus), here, text)
    for figure in ("tokens", "distinct", "lines", "skipped_tokens"):
        assert there.report["vocab"][figure] == here.report["vocab"][figure] > 0


def test_other_encodings_windows_and_streams(job, nodes, english, tmp_path):
    lines = english.read_text().splitlines()[:1500]
    (path := tmp_path / "wide.txt").write_text("\n".join(lines), "utf-16")
    text, options = TextOptions(encoding="utf-16"), {"symmetric": False, "window_size": 30}
    assert counted(Files([path]), job, text, **options) == counted(Files([path]), HERE, text, **options)
    lists = [line.split() for line in lines]
    assert counted(from_token_lists(lists), job) == counted(from_token_lists(lists), HERE)
    assert not list(nodes.folder.glob("glove-*"))


def test_a_bad_byte_is_found_on_its_line(job, english, tmp_path):
    (path := tmp_path / "bad.txt").write_bytes(english.read_bytes() + b"fine\nnot \xff fine\n")
    line = english.read_bytes().count(b"\n") + 2
    with pytest.raises(DataError, match=f"bad.txt: line {line}: is not UTF-8"):
        count(Files([english, path]), job)


def test_a_changed_corpus_is_refused(job, english, tmp_path):
    (path := tmp_path / "corpus.txt").write_bytes(text := english.read_bytes())
    words = count_words(Files([path]), VocabOptions(), TEXT, HERE)
    path.write_bytes(text[:99_999] + b"#" + text[100_000:])
    with pytest.raises(DataError, match="changed after"):
        count_pairs(words, own_corpus(words), CooccurOptions(), TEXT, job)


def test_shuffling_gives_the_same_bytes(job, english, counts_file):
    shuffled = shuffle_counts(count(Files([english]), HERE)[1], 1, job)
    assert written(write_counts, shuffled) == counts_file.read_bytes()


def test_run_gives_the_same_bytes(job, english):
    recipe = Recipe.take({"iter": 2, "min_count": 2, "symmetric": False, "objective": "sgns"}, None)
    there, here = (run_pipeline(Files([english]), recipe, one) for one in (job, HERE))
    assert content(there) == content(here)


def test_anchored_training_resumes_from_a_checkpoint_of_one_machine(job, counts_file, tmp_path):
    options = {"init": train(counts_file, HERE, iter=1), "anchor": 0.5, "objective": "pmi", "tolerance": 0.03}
    for name in ("here", "there"):
        train(counts_file, HERE, tmp_path / name, iter=1, **options)
    here = train(counts_file, HERE, tmp_path / "here", iter=50, **options)
    assert content(train(counts_file, job, tmp_path / "there", iter=50, **options)) == content(here)
    assert 2 < len(here.costs) < 50
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()


class Killer(Progress, Meter):
    """Kills a node that is at work, other than the driver's, once the meter `name` has moved so often."""

    def __init__(self, name, advances, title):
        self.name, self.left, self.title, self.notes = name, advances, title, []

    @contextlib.contextmanager
    def meter(self, name, total, unit):
        yield self if name == self.name else Meter()

    def note(self, message):
        self.notes.append(message)

    def advance(self, amount):
        self.left -= 1
        if not self.left:
            self.kill()

    def kill(self):
        for raylet in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if raylet.name() == "raylet" and "--head" not in raylet.cmdline():
                    workers = raylet.children()
                    if any(worker.name().startswith(self.title) for worker in workers):
                        for process in (raylet, *workers):
                            process.kill()
                        return
        raise AssertionError("no node is at work")


def alive():
    return sum(node["Alive"] for node in ray.nodes())


def test_a_node_dies_during_training(job, counts_file):
    before, killer = alive(), Killer("train", 0, "ray::_Worker")
    options = TrainOptions.create(iter=30, vector_size=100)
    with opened(counts_file) as counts:
        trainer = Trainer(counts, options, replace(job, progress=killer))
        for epoch in trainer.epochs():
            if epoch == 2:
                trainer.check_finite()  # A snapshot, as at a checkpoint.
            if epoch == 5:
                (killing := threading.Thread(target=killer.kill)).start()
            if epoch == 20:
                killing.join()
        model = trainer.model(last=True)
    assert content(model) == content(train(counts_file, HERE, iter=30, vector_size=100))
    assert alive() == before - 1
    assert any("lost a worker" in note for note in killer.notes)


def test_a_node_dies_during_counting(job, tmp_path):
    # Partial strips this dense stay on the node that made them, and die with it. Small ones would not.
    rng, path, options = random.Random(1), tmp_path / "dense.txt", {"window_size": 200, "symmetric": False}
    words = [f"w{k}" for k in range(1000)]
    path.write_text("".join(" ".join(rng.choices(words, k=500)) + "\n" for _ in range(150)))
    before, dying = alive(), replace(job, progress=Killer("cooccur", 10, "ray::"))
    assert counted(Files([path]), dying, **options) == counted(Files([path]), HERE, **options)
    assert alive() == before - 1


def test_paths_that_nodes_cannot_see_are_refused(job, english, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (private := tmp_path / "private").symlink_to("/proc/self/cwd")  # Another folder for each process.
    (private / "only here").mkdir()
    (path := private / "only here/corpus.txt").write_text("a b")
    with pytest.raises(ResourceError, match=r"corpus\.txt: the node .* shared storage"):
        count(Files([path]), job)
    monkeypatch.setattr(job.cluster, "folder", path.parent)
    with pytest.raises(ResourceError, match="--temp-dir on shared storage"):
        run_pipeline(Files([english]), Recipe.take({}, None), quiet := replace(job, report={}))
    assert not quiet.report


def test_the_command_writes_only_its_output_and_checks_token_and_version(glove, nodes, english, tmp_path):
    command, environment = ["vocab", english, "-q"], os.environ | nodes.environment
    expected = glove(*command).stdout
    command += ["--cluster", nodes.address]
    result = glove(*command, env=environment)
    assert (result.stdout, result.stderr) == (expected, "")
    [line] = glove(*command, env=environment | {"RAY_AUTH_TOKEN": "0" * 64}, code=1).stderr.splitlines()
    assert "token" in line
    (record := tmp_path / "other/glovetools-99.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: glovetools\nVersion: 99\n")
    [line] = glove(*command, env=environment | {"PYTHONPATH": str(record.parent)}, code=1).stderr.splitlines()
    assert "but this is 99" in line
