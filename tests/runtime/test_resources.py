import json
import os
import re
import resource
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from glovetools.runtime import job
from glovetools.runtime.resources import format_size, parse_size, usable_cores, usable_memory
from glovetools.runtime.spool import Buckets, Spool

V1 = "4:memory:/job\n3:cpu,cpuacct:/job\n1:name=systemd:/job\n"


@pytest.mark.parametrize(
    ("groups", "files", "cores", "memory"),
    [
        ("0::/\n", {"cpu.max": "250000 100000", "memory.max": "1000000"}, 3, 10**6),
        ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, 64, None),
        ("0::/\n", {"cpu.max": "10000 100000", "memory.high": "5000"}, 1, 5000),
        (
            "0::/a/b\n",
            {"a/cpu.max": "4 1", "a/b/cpu.max": "8 1", "a/memory.max": "70", "c/memory.max": "1"},
            4,
            70,
        ),
        (
            V1,
            {"cpu,cpuacct/job/cpu.cfs_quota_us": "200", "cpu,cpuacct/job/cpu.cfs_period_us": "100"},
            2,
            None,
        ),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 64, None),
        (V1, {"memory/memory.limit_in_bytes": "9000"}, 64, 9000),
    ],
)
def test_a_containers_limits(tmp_path, monkeypatch, groups, files, cores, memory):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    unlimited = usable_memory(tmp_path)
    for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
        (path := (tmp_path / "sys/fs/cgroup" / name).resolve()).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert (usable_cores(tmp_path), usable_memory(tmp_path)) == (cores, memory or unlimited)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_default_threads_follow_the_affinity():
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(before)])
    try:
        assert job.Job.create().threads == 1
    finally:
        os.sched_setaffinity(0, before)


@pytest.mark.parametrize(
    ("options", "advice"), [([], "may use only 64M"), (["--memory", "32M"], "--memory is")]
)
def test_a_model_that_cannot_fit_is_refused_before_counting(
    glove_here, english, monkeypatch, capsys, options, advice
):
    monkeypatch.setattr(job, "usable_memory", lambda: 1 << 30 if options else 64 << 20)
    message = glove_here("run", english, "--vector-size", 10_000, *options, "-o", "out", code=1)
    assert re.search(r"needs [\d.]+M of memory \(\d+ bytes\)", message) and advice in message
    assert "cooccur" not in capsys.readouterr().err and not Path("out").exists()


def test_a_limit_on_threads_gets_one_line(glove_here, english, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert "--threads" in glove_here("vocab", english, "--threads", 2, "-o", "out", code=1)


def test_hundreds_of_spills_share_one_descriptor(tmp_path):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(list(Path("/dev/fd").iterdir())) + 16, before[1]))
    try:
        buckets = Buckets(2, Spool(10, tmp_path))
        for number in range(500):
            buckets.add(b"%03dx" % number, [0, 3, 4])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert b"".join(buckets.stream(0, 100)) == b"".join(b"%03d" % number for number in range(500))
    assert buckets.get(1) == b"x" * 500 and not list(tmp_path.iterdir())


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux")
def test_a_reports_peak_memory_is_not_the_callers(glove, english):
    ballast = b"x" * (150 << 20)
    glove("vocab", english, "--report", "report", "-o", "out")
    assert json.loads(Path("report").read_text())["peak_memory"] < len(ballast)


def test_sizes():
    assert [parse_size(text) for text in ("512M", "1.5GiB", "2", "64kb")] == [
        1 << 29,
        3 << 29,
        2 << 30,
        1 << 16,
    ]


@given(st.integers(1024, 1 << 50))
def test_a_size_that_a_message_asks_for_is_enough(size):
    assert size <= parse_size(format_size(size)) <= 1.1 * size
