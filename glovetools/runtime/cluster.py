"""Work as Ray's tasks. Ray places them, moves their results, and makes again what a dead node held."""

import collections
import contextlib
import functools
import importlib.metadata
import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import IO, Any

import numpy as np
import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from glovetools.runtime.errors import GloveError, ResourceError
from glovetools.runtime.job import MIN_MEMORY, Job
from glovetools.runtime.shared import SharedFile

type Ref = Any  # A value in Ray's store, or one that a task will put there.

_RETRIES = 8
_FAN_IN = 8  # Buffers that one task of a reduction takes.
_FETCHED = 3  # Results that the driver holds at a time.


class Lost(ResourceError):
    """A worker or a node died, and Ray could not make up for it."""


def _outcome(future: Future[Any]) -> Any:
    try:
        return future.result()
    except RayError as error:
        cause: BaseException = error
        while isinstance(cause, RayTaskError):
            cause = cause.cause
        if isinstance(cause, GloveError | OSError | MemoryError):
            raise cause from None
        if not isinstance(cause, RayError):
            raise
        raise Lost(
            f"the cluster keeps losing work ({type(cause).__name__}); check its nodes' memory"
        ) from None


def fetch(refs: Iterable[Ref]) -> list[Any]:
    """Wait for values. Unlike `ray.get`, this lets a signal's handler raise what it likes."""
    return [_outcome(future) for future in [ref.future() for ref in refs]]


def pinned(node: str) -> dict[str, Any]:
    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}


def _as_arrays(value: Any) -> Any:
    """Ray cannot send a memoryview, but hands out an array without copying it."""
    if type(value) is tuple:
        return tuple(map(_as_arrays, value))
    return np.frombuffer(value, np.uint8) if isinstance(value, memoryview) else value


def _as_views(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_as_views, value))
    return value.data if isinstance(value, np.ndarray) else value


@functools.cache
def _version() -> str:
    return importlib.metadata.version("glovetools")


def _other_version(node: str, theirs: str, ours: str) -> ResourceError:
    return ResourceError(f"the node {node} has {theirs}, but this is {ours}; install the same on every node")


@functools.cache
def _worker_job(version: str, threads: int, memory: int) -> Job:
    if version != _version():  # A node may have joined since the start.
        raise _other_version(os.uname().nodename, f"glovetools {_version()}", version)
    return Job.create(threads, max(memory, MIN_MEMORY))


def _call(function: Callable[..., Any], job: Callable[[], Job], *arguments: Any) -> Any:
    return _as_arrays(function(job(), *map(_as_views, arguments)))


def _produce(function: Callable[..., Iterator[Any]], job: Callable[[], Job], item: Any) -> Iterator[Any]:
    yield from map(_as_arrays, function(job(), item))


def _look(_: Job, files: list[SharedFile]) -> None:
    for file in files:
        os.close(file.open())


class Cluster:
    """A worker is `threads` cores of one node with a budget of `memory`. `folder` is to be shared."""

    def __init__(self, threads: int | None, memory: int, folder: Path | None) -> None:
        cores = [int(node["Resources"]["CPU"]) for node in self._nodes()]
        if not cores or (threads or 1) > max(cores):
            raise ResourceError(
                f"no node of the cluster has {threads or 1} CPUs; add one, or lower --threads"
            )
        self.threads, self.memory = threads or min(cores), memory
        self.folder = folder or Path(tempfile.gettempdir())
        self._call = ray.remote(max_retries=_RETRIES)(_call)
        self._produce = ray.remote(max_retries=_RETRIES)(_produce)
        self._check_versions()

    @staticmethod
    def _nodes() -> list[dict[str, Any]]:
        return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]

    def places(self) -> list[str]:
        """Return the node of each worker that there is room for, going round the nodes."""
        nodes = [[node["NodeID"]] * int(node["Resources"]["CPU"] // self.threads) for node in self._nodes()]
        if not any(nodes):
            raise ResourceError("the cluster has no node left to work on")
        return [node for turn in itertools.zip_longest(*nodes) for node in turn if node]

    def job(self, threads: int) -> Callable[[], Job]:
        """Return what makes, on a node, the job for `threads` of a worker's cores."""
        return functools.partial(_worker_job, _version(), threads, self.memory * threads // self.threads)

    def _on_each_node(self, task: Any, *arguments: Any) -> Iterator[tuple[str, Any]]:
        """Yield each node's name and answer, even if it is busy. One that dies meanwhile gets no work."""
        asked = [
            (
                node["NodeManagerHostname"],
                task.options(num_cpus=0, **pinned(node["NodeID"])).remote(*arguments),
            )
            for node in self._nodes()
        ]
        for name, ref in asked:
            with contextlib.suppress(Lost):
                yield name, fetch([ref])[0]

    def _check_versions(self) -> None:
        def installed(wanted: str) -> str:
            """Sent by value, as a local function is, so that it runs where glovetools is missing."""
            try:
                if (found := importlib.metadata.version("glovetools")) == wanted:
                    for module in ("stages.run", "backends.ring"):
                        importlib.import_module(f"glovetools.{module}")
            except ImportError as error:
                return f"no working glovetools ({error})"
            return f"glovetools {found}"

        for node, found in self._on_each_node(ray.remote(installed), _version()):
            if found != f"glovetools {_version()}":
                raise _other_version(node, found, _version())

    def require(self, files: list[SharedFile]) -> None:
        """Refuse files that some node does not see."""
        list(self._on_each_node(self._call, _look, self.job(1), files))

    def temporary_file(self, folder: Path | None = None) -> IO[bytes]:
        """Make an empty file that every node sees, which goes when it is closed or dropped."""
        file = tempfile.NamedTemporaryFile(prefix="glove-", dir=folder or self.folder)  # noqa: SIM115
        try:
            self.require([SharedFile.of(file.name)])
        except ResourceError:
            file.close()
            advice = "use a folder" if folder else "pass a --temp-dir"
            raise ResourceError(
                f"{folder or self.folder}: some node cannot read files here; {advice} on shared storage"
            ) from None
        return file

    def scatter[T](
        self, function: Callable[[Job, T], Iterator[Any]], items: Iterable[T], parts: int
    ) -> Iterator[tuple[list[Ref], Any]]:
        """Give each item to a worker, where `function` yields `parts` buffers and then a summary.

        Yields, in order, references to the buffers, which stay on the nodes, and the summary.
        """
        task = self._produce.options(
            num_cpus=self.threads, num_returns=parts + 1, scheduling_strategy="SPREAD"
        )
        shared = ray.put(function)
        for *buffers, summary in [task.remote(shared, self.job(self.threads), item) for item in items]:
            yield buffers, fetch([summary])[0]

    def reduce(self, function: Callable[..., Any], parts: list[list[Ref]]) -> Iterator[Any]:
        """Yield `function(job, part, True, *buffers)` for each part, and empty `parts` on the way.

        Many buffers are first made into fewer, by `function(job, part, False, *some)`.
        """
        job = self.job(1)

        def submit(part: int) -> Ref:
            refs, parts[part] = parts[part], []
            while len(refs) > _FAN_IN:
                batches = itertools.batched(refs, _FAN_IN, strict=False)
                refs = [self._call.remote(function, job, part, False, *batch) for batch in batches]
            return self._call.remote(function, job, part, True, *refs)

        return self._in_order(map(submit, range(len(parts))), len(parts))

    def map(self, function: Callable[..., Any], items: Iterable[Sequence[Any]], most: int) -> Iterator[Any]:
        """Yield `function(job, *item)` for each item, with at `most` so many on their way."""
        job = self.job(1)
        return self._in_order((self._call.remote(function, job, *_as_arrays(item)) for item in items), most)

    def _in_order(self, refs: Iterator[Ref], most: int) -> Iterator[Any]:
        ahead = max(1, min(most, 4 * self.threads * len(self.places())))
        running = collections.deque(itertools.islice(refs, ahead))
        coming: collections.deque[tuple[Ref, Future[Any]]] = collections.deque()
        while running or coming:
            while running and len(coming) < _FETCHED:
                coming.append((ref := running.popleft(), ref.future()))
            result = _as_views(_outcome(coming.popleft()[1]))
            running.extend(itertools.islice(refs, 1))
            yield result
