"""Ray nodes on this machine, which only this job can reach and which never outlive it.

A process of its own starts them, and waits for the end of its standard input. So it stops them and
removes their files however the job ends, even by SIGKILL.
"""

import contextlib
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from glovetools.runtime.errors import ResourceError

# Ray then takes 127.0.0.1 as the node's address and binds to it, with no probe for a route outwards.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_worker_prestart": "0",  # Spare workers would take cores from the busy ones as they start.
    "RAY_worker_niceness": "0",
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "300",
    "OPENBLAS_NUM_THREADS": "1",
}
_LEAST_STORE = 100 << 20


class LocalNodes(NamedTuple):
    address: str
    folder: Path  # Removed with the nodes.
    environment: dict[str, str]  # What a driver needs to be let in.


@contextlib.contextmanager
def local_nodes(count: int, cores: int, store: int, temp_dir: Path | None) -> Iterator[LocalNodes]:
    """Run `count` nodes, each with `cores` and with `store` bytes for Ray's objects."""
    access = {**LOOPBACK, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    arguments = [count, cores, max(store, _LEAST_STORE), os.fspath(temp_dir or tempfile.gettempdir())]
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, json.dumps(arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=inherited | _SETTINGS | access,
        start_new_session=True,  # Ctrl-C is for the job, which may need the nodes to finish an epoch.
    ) as keeper:
        try:
            assert keeper.stdout
            answer = json.loads(keeper.stdout.readline() or '{"error": "its process died"}')
            if "error" in answer:
                raise ResourceError(f"--cluster local:{count}: Ray did not start: {answer['error']}")
            yield LocalNodes(answer["address"], Path(answer["folder"]), access)
        finally:
            keeper.terminate()


def _start(count: int, cores: int, store: int, folder: str, sockets: str) -> list[Any]:
    from ray._private.accelerators import get_all_accelerator_resource_names
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    class PlainNode(Node):  # type: ignore[misc]
        def start_api_server(self, **_: object) -> None:
            """Even with no dashboard, Ray would run this for usage statistics, which ask for a cloud."""

    nodes: list[Any] = []
    for number in range(count):
        parameters = RayParams(
            node_ip_address="127.0.0.1",
            gcs_address=nodes[0].gcs_address if nodes else None,
            num_cpus=cores,
            # An accelerator that has a number is not looked for. Finding a TPU asks the cloud's metadata.
            num_gpus=0,
            resources=dict.fromkeys(get_all_accelerator_resource_names() - {"GPU"}, 0),
            object_store_memory=store,
            temp_dir=folder,
            raylet_socket_name=f"{sockets}/raylet{number}",
            plasma_store_socket_name=f"{sockets}/store{number}",
            min_worker_port=0,
            max_worker_port=0,
            dashboard_agent_listen_port=0,
            include_dashboard=False,
            include_log_monitor=False,
            no_monitor=True,
        )
        nodes.append(PlainNode(parameters, head=not nodes, shutdown_at_exit=False))
    return nodes


def _kill_descendants() -> None:
    import ray  # noqa: F401  (It brings its own psutil.)

    psutil = __import__("psutil")
    processes = psutil.Process().children(recursive=True)
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(psutil.Process().children(), timeout=10)


def _keep(count: int, cores: int, store: int, temp_dir: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    answers = os.dup(1)
    os.dup2(2, 1)
    with contextlib.ExitStack() as stack:
        try:
            folder = os.environ["TMPDIR"] = tempfile.mkdtemp(prefix="glove-", dir=Path(temp_dir).absolute())
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            sockets = tempfile.mkdtemp(prefix="glove-", dir="/tmp")  # A socket's path must be short.
            stack.callback(shutil.rmtree, sockets, ignore_errors=True)
            stack.callback(_kill_descendants)
            stack.callback(signal.signal, signal.SIGTERM, signal.SIG_IGN)
            nodes = _start(count, cores, store, folder, sockets)
            answer = {"address": nodes[0].gcs_address, "folder": folder}
        except Exception as error:
            answer = {"error": str(error)}
        os.write(answers, json.dumps(answer).encode() + b"\n")
        sys.stdin.read()


if __name__ == "__main__":
    try:
        _keep(*json.loads(sys.argv[1]))
    finally:
        os._exit(0)  # Ray's clients would wait for the nodes that are gone.
