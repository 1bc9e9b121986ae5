"""Giving a job a Ray cluster. Ray is imported only once one is asked for."""

import contextlib
import importlib.util
import logging
import os
import re
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

from glovetools.runtime.errors import OptionError, ResourceError
from glovetools.runtime.job import Job
from glovetools.runtime.local_nodes import LOOPBACK, local_nodes
from glovetools.runtime.resources import usable_cores

MAX_LOCAL_NODES = 64
_PATIENCE = 5  # Seconds.
_DRIVER_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": str(_PATIENCE),
    "RAY_gcs_rpc_server_connect_timeout_s": "2",
    "RAY_gcs_server_request_timeout_seconds": str(2 * _PATIENCE),
}


@contextlib.contextmanager
def on_cluster(job: Job, address: str | None, threads: int | None = None) -> Iterator[Job]:
    """Yield `job` with the cluster at `address`, which is HOST:PORT or local:N. With None, yield it as it is.

    `threads` is what the user asked of each worker. What a stage makes lazily must be used in the block.
    """
    if address is None:
        yield job
        return
    if job.card:
        raise OptionError("--device cuda trains on this machine, so it cannot go with --cluster")
    host, number = _parse(address)
    if importlib.util.find_spec("ray") is None:
        if sys.version_info >= (3, 15):
            raise ResourceError("--cluster needs Python 3.14, because Ray has no build for this version")
        raise ResourceError("--cluster needs Ray; in the checkout, run `pip install '.[ray]'`")
    start = time.monotonic()
    with contextlib.ExitStack() as stack:
        memory, folder = job.memory, job.temp_dir
        if host == "local":
            memory //= number
            cores = threads or max(1, usable_cores() // number)
            nodes = stack.enter_context(local_nodes(number, cores, memory, folder))
            address, folder, access = nodes
        else:
            access = LOOPBACK if _knock(host, number, address) else {}
        stack.enter_context(_environment(_DRIVER_SETTINGS | os.environ | access))
        stack.enter_context(_driver(address, loopback=bool(access)))
        from glovetools.runtime.cluster import Cluster

        cluster = Cluster(threads, memory, folder)
        workers = len(cluster.places())
        summary = f"joined {workers} x {cluster.threads} cores"
        job.finished("cluster", start, summary, workers=workers, threads=cluster.threads)
        yield replace(job, cluster=cluster)


def _parse(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:([\w.-]+)|\[([0-9a-fA-F:.]+)\]):([0-9]{1,5})", address)
    if not match or int(match[3]) > 65535:
        raise OptionError(f"--cluster must be the head node's HOST:PORT, or local:N, not {address!r}")
    if match[1] == "local" and not 1 <= int(match[3]) <= MAX_LOCAL_NODES:
        raise OptionError(f"--cluster local:N takes 1 to {MAX_LOCAL_NODES} nodes, not {match[3]}")
    return match[1] or match[2], int(match[3])


def _knock(host: str, port: int, address: str) -> bool:
    """Refuse an address where nothing listens, which Ray would try for minutes. Tell if it is loopback."""
    try:
        with socket.create_connection((host, port), _PATIENCE) as connection:
            return connection.getpeername()[0] in ("127.0.0.1", "::1")
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ResourceError(f"{address}: cannot reach a Ray cluster: {reason}; check --cluster") from None


@contextlib.contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values if os.environ.get(name) != values[name]}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    """Until it has a log file, Ray's core writes its warnings to standard error."""
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)


@contextlib.contextmanager
def _driver(address: str, *, loopback: bool) -> Iterator[None]:
    import ray
    from ray._private import ray_constants, worker
    from ray._private.authentication_test_utils import reset_auth_token_state

    if ray.is_initialized():
        raise ResourceError("this process is already connected to Ray; call ray.shutdown() first")
    # Ray reads these from the environment only once, and may have been imported before.
    reset_auth_token_state()
    routed, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, not loopback
    worker._worker_logs_enabled = False  # Or news of a dead node would go into the standard output.
    handler = signal.getsignal(signal.SIGTERM)
    try:
        try:
            with _hushed():
                ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
        except ray.exceptions.AuthenticationError:
            raise ResourceError(
                f"{address}: the cluster refused this job's token; "
                "set RAY_AUTH_TOKEN to the cluster's own, or RAY_AUTH_MODE=disabled if it has none"
            ) from None
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            reason = " ".join(str(error.__cause__ or error).partition("Last connection")[0].split())[:300]
            raise ResourceError(
                f"{address}: cannot join a Ray cluster; run glove on one of its nodes ({reason})"
            ) from None
        finally:
            if handler is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, handler)  # Ray sets its own.
        yield
    finally:
        ray.shutdown()
        ray_constants.ENABLE_RAY_CLUSTER, worker._worker_logs_enabled = routed, True
