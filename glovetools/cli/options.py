"""Options that many commands share."""

import contextlib
import functools
import json
import os
import time
from collections.abc import Callable, Iterable
from typing import Any, override

import click

from glovetools.cli.progress import choose_progress
from glovetools.runtime.errors import OptionError
from glovetools.runtime.inputs import STANDARD, StrPath
from glovetools.runtime.job import DEVICES, Job
from glovetools.runtime.outputs import check_outputs, open_output
from glovetools.runtime.resources import parse_size, peak_memory

type Command = Callable[..., Any]
type Decorator = Callable[[Command], Command]


class _Path(click.Path):
    @override
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # As from an unset variable. It would mean the current folder.
            self.fail("is empty; name a file.", param, ctx)
        return super().convert(value, param, ctx)


PATH = _Path(allow_dash=True, readable=False)  # For completion. Opening a file reports its errors.


def stack(*decorators: Decorator) -> Decorator:
    """Join decorators, so that their options appear in this order."""
    return lambda command: functools.reduce(lambda inner, wrap: wrap(inner), reversed(decorators), command)


def output_options(formats: Iterable[str]) -> Decorator:
    """Add `-o` as `output` and `--format` as `format_name`."""
    return stack(
        click.option(
            "-o", "--output", type=PATH, default=STANDARD, help="Where to write.  [default: standard output]"
        ),
        click.option(
            "--format",
            "format_name",
            type=click.Choice(list(formats)),
            help="The output's format.  [default: by its extension, or else native]",
        ),
    )


def check_files(
    outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None], *, binary: bool = False
) -> None:
    """Refuse bad outputs before any work. `binary` says whether the first is unfit for a terminal."""
    outputs = list(outputs)
    if binary and outputs[0] == STANDARD and os.isatty(1):
        raise OptionError("will not write binary data to a terminal; pass -o FILE, or pipe it on")
    check_outputs([*outputs, click.get_current_context().params.get("report")], inputs)


quiet_option = click.option("-q", "--quiet", is_flag=True, help="Print errors only.")


_CLUSTER_COMMANDS = {f"glovetools.cli.{name}" for name in ("vocab", "cooccur", "shuffle", "train", "run")}
_cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    help="Work on a Ray cluster: its head's HOST:PORT, or local:N for N nodes on this machine.",
)
_DEVICE_COMMANDS = {"glovetools.cli.train", "glovetools.cli.run"}
_device_option = click.option(
    "--device",
    type=click.Choice(DEVICES),
    default="cpu",
    show_default=True,
    help="Where to train. cuda is an NVIDIA GPU.",
)


def job_options(command: Command) -> Command:
    """Add the options that say what a job may use, and pass them on as `job`."""

    @(_device_option if command.__module__ in _DEVICE_COMMANDS else stack())
    @click.option("--threads", type=int, help="Threads to use.  [default: every core allowed]")
    @click.option(
        "--memory",
        metavar="SIZE",
        help="Memory budget, as 512M or 4G. More spills to disk.  [default: 4G, or a quarter of the limit]",
    )
    @click.option("--temp-dir", type=PATH, help="Where to spill.  [default: $TMPDIR, or /tmp]")
    @(_cluster_option if command.__module__ in _CLUSTER_COMMANDS else stack())
    @quiet_option
    @click.option("--report", type=PATH, metavar="FILE.json", help="Write counts, times and peak memory.")
    @functools.wraps(command)
    def with_job(
        *,
        threads: int | None,
        memory: str | None,
        temp_dir: str | None,
        quiet: bool,
        report: str | None,
        cluster: str | None = None,
        device: str = "cpu",
        **options: Any,
    ) -> None:
        start = time.monotonic()
        budget = None if memory is None else parse_size(memory)
        job = Job.create(threads, budget, temp_dir, choose_progress(quiet), device)
        with contextlib.ExitStack() as held:
            if cluster is not None:
                from glovetools.runtime.connection import on_cluster

                job = held.enter_context(on_cluster(job, cluster, threads))
                start = time.monotonic()  # A report leaves out Ray's start and stop.
            command(job=job, **options)
            seconds = time.monotonic() - start
        if report is not None:
            summary = {
                "command": click.get_current_context().info_name,
                "seconds": seconds,
                "peak_memory": peak_memory(),
                "threads": job.threads,
                "memory": job.memory,
                "stages": job.report,
            }
            with open_output(report) as file:
                file.write(json.dumps(summary, indent=2).encode() + b"\n")

    return with_job
