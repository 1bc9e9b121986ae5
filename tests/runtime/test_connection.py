"""`--cluster` as users meet it. Tests talk only to nodes and ports of their own."""

import contextlib
import importlib.util
import ipaddress
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

HAS_RAY = importlib.util.find_spec("ray") is not None
needs_ray = pytest.mark.skipif(not HAS_RAY, reason="Ray is not installed; it needs Python 3.14")


@pytest.mark.parametrize("address", ["", "local", "local:0", "local:999", "ray://a:1", "a:70000", "a:b"])
def test_a_bad_address_is_a_usage_error(glove_here, english, address):
    assert "--cluster" in glove_here("vocab", english, "-o", "v.bin", "--cluster", address, code=2)


def test_only_the_stages_take_a_cluster(glove_here, english):
    assert "No such option" in glove_here("svd", english, "--cluster", "local:2", code=2)


@pytest.mark.skipif(HAS_RAY, reason="Ray is installed")
def test_without_ray_one_line_says_what_is_needed(glove, english):
    [line] = glove("vocab", english, "-o", "v.bin", "--cluster", "local:2", code=1).stderr.splitlines()
    assert ("Python 3.14" if sys.version_info >= (3, 15) else ".[ray]") in line


def test_without_the_option_ray_is_not_imported(glove, english):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = glove("run", english, "-o", "m.bin", "--iter", 1, "-q", env=environment)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not {"ray", "glovetools.runtime.connection"} & imported


@needs_ray
def test_an_unreachable_cluster(glove, english):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        [line] = glove("vocab", english, "-o", "v.bin", "--cluster", address, code=1).stderr.splitlines()
    assert f"{address}: cannot reach" in line


def is_loopback(address):
    return ipaddress.ip_address(address.ip).is_loopback


@needs_ray
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_local_nodes_stay_on_loopback_and_leave_nothing(tmp_path, english, stop):
    importlib.import_module("ray")
    psutil = importlib.import_module("psutil")  # Ray's.
    (home := tmp_path / "home").mkdir()
    command = [
        sys.executable,
        "-m",
        "glovetools",
        "run",
        english,
        "--iter",
        "1000000",
        "--cluster",
        "local:2",
    ]
    environment = os.environ | {"HOME": str(home), "TMPDIR": str(home)}
    with subprocess.Popen(
        [*command, "-o", tmp_path / "m.bin"], stderr=subprocess.PIPE, text=True, env=environment
    ) as driver:
        try:
            assert any("ready to train" in line for line in driver.stderr)
            processes = psutil.Process(driver.pid).children(recursive=True)
            lines, sockets, servers = [], [], []
            for process in [psutil.Process(driver.pid), *processes]:
                with contextlib.suppress(psutil.NoSuchProcess):  # Ray ends idle workers.
                    lines += process.cmdline()
                    sockets += process.net_connections("inet")
                    servers += [process] if process.name() in ("raylet", "gcs_server") else []
            tokens = {one.environ()["RAY_AUTH_TOKEN"] for one in servers}
        finally:
            driver.send_signal(stop)
        assert "Traceback" not in driver.stderr.read()
    assert driver.returncode == (130 if stop == signal.SIGINT else -stop)
    assert sum(one.status == psutil.CONN_LISTEN for one in sockets) >= 8
    assert all(is_loopback(address) for one in sockets for address in (one.laddr, one.raddr) if address)
    assert not any(line.endswith(("dashboard.py", "monitor.py")) for line in lines)
    [token] = tokens
    assert len(token) == 64
    assert not any(token in line for line in lines)
    [folder] = {Path(line.partition("=")[2]).parent for line in lines if line.startswith("--raylet_socket")}
    for _ in range(200):
        if not any(map(is_running, processes)):
            break
        time.sleep(0.1)
    assert not any(map(is_running, processes))
    assert not folder.exists()
    assert list(tmp_path.rglob("*")) == [home]


def is_running(process):
    try:
        return process.is_running() and process.status() != "zombie"
    except sys.modules["psutil"].NoSuchProcess:
        return False
