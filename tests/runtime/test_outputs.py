import errno
import gzip
import os
import resource
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from glovetools.runtime.inputs import open_input
from glovetools.runtime.outputs import open_output


@pytest.fixture(params=["nameless", "named"])
def out(request, tmp_path, monkeypatch):
    """An older output, on a file system with nameless files and on one without."""
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (path := tmp_path / "out").write_bytes(b"old")
    return path


def write(path, data=b"new"):
    with open_output(path) as file:
        file.write(data)


def test_a_failure_leaves_the_older_output_and_no_draft(out):
    with pytest.raises(KeyboardInterrupt), open_output(out) as file:
        file.write(bytes(1 << 20))
        raise KeyboardInterrupt
    assert out.read_bytes() == b"old"
    assert list(out.parent.iterdir()) == [out]


def test_a_file_is_synced_before_it_takes_its_name(out, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor), out.read_bytes()))
    )
    write(out, b"newer")
    (file, before), (folder, after) = synced
    assert (file.st_size, before, stat.S_ISDIR(folder.st_mode), after) == (5, b"old", True, b"newer")


def test_two_writers_do_not_collide(out):
    with open_output(out) as file:
        file.write(b"slow")
        write(out, b"quick")
        assert out.read_bytes() == b"quick"
    assert out.read_bytes() == b"slow"
    assert list(out.parent.iterdir()) == [out]


def test_a_killed_writers_draft_is_swept(out):
    script = (
        "import os, sys; from glovetools.runtime.outputs import open_output; vars(os).pop('O_TMPFILE', 0)\n"
        "with open_output(sys.argv[1]): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, out]).returncode == -signal.SIGKILL
    assert len(list(out.parent.iterdir())) == 2 and out.read_bytes() == b"old"
    write(out)
    assert list(out.parent.iterdir()) == [out]


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(out):
    out.chmod(0o604)
    before = os.umask(0o027)
    try:
        write(out)
        write(new := out.with_name("new"))
    finally:
        os.umask(before)
    assert (stat.S_IMODE(out.stat().st_mode), stat.S_IMODE(new.stat().st_mode)) == (0o604, 0o640)


@pytest.mark.parametrize("target", ["out", "dangling"])
def test_a_symlink_stays(out, target):
    (link := out.with_name("link")).symlink_to(target)
    write(link)
    assert link.is_symlink() and out.with_name(target).read_bytes() == b"new"


def test_a_fifo_and_a_device_stay(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(fifo.read_bytes)
        write(fifo)
    write("/dev/null")
    assert received.result() == b"new" and fifo.is_fifo() and Path("/dev/null").is_char_device()


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_an_extension_compresses(tmp_path, suffix):
    write(path := tmp_path / f"out.{suffix}", bytes(9999))
    with pytest.raises(KeyboardInterrupt), open_output(path):
        raise KeyboardInterrupt
    with open_input(path) as source:
        assert source.read() == bytes(9999) and path.stat().st_size < 999


def test_a_compressed_stream_that_failed_does_not_look_whole(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo.gz")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(fifo.read_bytes)
        with pytest.raises(KeyboardInterrupt), open_output(fifo) as file:
            file.write(os.urandom(1 << 20))
            raise KeyboardInterrupt
    with pytest.raises(EOFError):
        gzip.decompress(received.result())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_device(glove_here, english):
    assert glove_here("vocab", english, "-o", "/dev/full", code=1) == "/dev/full: No space left on device"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["full.gz", "full.xz"])
def test_a_full_device_behind_a_compressor(glove, english, name):
    Path(name).symlink_to("/dev/full")
    result = glove("run", english, "--iter", 0, "-qo", name, code=1)
    assert result.stderr == f"glove run: error: {name}: No space left on device\n"


def test_a_disk_that_fills_up(glove, english):
    Path("out").write_bytes(b"old")
    limit = resource.RLIMIT_FSIZE, (4096, 4096)
    result = glove("vocab", english, "-qo", "out", code=1, preexec_fn=lambda: resource.setrlimit(*limit))
    assert result.stderr == "glove vocab: error: out: File too large\n"
    assert [path.read_bytes() for path in Path().iterdir()] == [b"old"]


def test_a_full_temporary_folder(glove_here, english, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("temp").mkdir()
    Path("out").write_bytes(b"old")
    monkeypatch.setattr(os, "pwrite", full)
    message = glove_here("run", english, "--memory", "1M", "--temp-dir", "temp", "-o", "out", code=1)
    assert message.startswith("temp: No space left") and "--temp-dir" in message
    assert sorted(map(str, Path().rglob("*"))) == ["out", "temp"] and Path("out").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("options", "code", "reason"),
    [
        ("-o absent/out", 1, "absent does not exist"),
        ("-o out --report absent/r", 1, "absent does not exist"),
        ("-o out --checkpoint absent/c", 1, "absent does not exist"),
        ("-o out --temp-dir absent", 1, "absent: --temp-dir"),
        ("-o .", 1, "is a folder"),
        ("-o text", 2, "both an input and an output"),
        ("-o symlink", 2, "both an input and an output"),
        ("-o hardlink", 2, "both an input and an output"),
        ("-o out --report text", 2, "both an input and an output"),
        ("-o out --checkpoint out", 2, "two outputs"),
        ("--report -", 2, "standard output is named as two outputs"),
        ("-o out --checkpoint /dev/null", 2, "regular file"),
    ],
)
def test_bad_outputs_are_refused_before_the_input_is_read(glove_here, options, code, reason):
    Path("text").write_bytes(b"\xff would be refused")
    Path("symlink").symlink_to("text")
    Path("hardlink").hardlink_to("text")
    assert reason in glove_here("run", "text", *options.split(), code=code)
    assert Path("text").read_bytes() == b"\xff would be refused"
