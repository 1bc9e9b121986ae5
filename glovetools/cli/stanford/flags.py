"""Stanford's way with a command line: one dash, and a value after every flag."""

import contextlib
import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, override

import click

from glovetools.cli.options import Command, Decorator, stack
from glovetools.cli.progress import Bars, choose_progress
from glovetools.formats.tokens import TextOptions
from glovetools.runtime.errors import GloveError, ResourceError, check_range
from glovetools.runtime.job import Job
from glovetools.runtime.resources import usable_cores, usable_memory

TEXT = TextOptions(stanford=True)
_HELP = ["-h", "-help", "--help"]
_LEAST_MEMORY = 16 << 20


class _Program(click.Command):
    @override
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and self.no_args_is_help:  # Stanford's programs call this a success.
            return super().parse_args(ctx, ["--help"])
        known = [name for parameter in self.get_params(ctx) for name in parameter.opts]
        given: dict[str, list[str]] = {}
        for at in range(0, len(args), 2):
            if args[at] not in known:
                raise click.NoSuchOption(args[at], possibilities=known, ctx=ctx)
            given.setdefault(args[at], args[at : at + 2])  # Of a flag given twice, the first counts.
        return super().parse_args(ctx, [word for pair in given.values() for word in pair])

    @override
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GloveError as error:  # Let advice name flags as this program spells them.
            message = str(error)
            for name in (name for parameter in self.params for name in parameter.opts):
                message = message.replace(f"-{name}", name)
            raise type(error)(message) from None


def flag(name: str, default: Any, text: str, kind: type | click.ParamType[Any] | None = None) -> Decorator:
    return click.option(f"-{name}", default=default, type=kind, show_default=True, help=text)


def ignored(name: str) -> Decorator:
    return click.option(f"-{name}", type=float, expose_value=False, help="Accepted; -memory decides.")


def memory_flag(default: float) -> Decorator:
    return flag("memory", default, "Gigabytes of buffers.")


seed_flag = flag("seed", 0, "The same seed gives the same bytes. 0 takes the clock.")


def program(*flags: Decorator, needs_flags: bool = False) -> Callable[[Command], click.Command]:
    finish = click.command(
        cls=_Program, no_args_is_help=needs_flags, context_settings={"help_option_names": _HELP}
    )
    add_flags = stack(flag("verbose", 2, "0 leaves out progress and summaries."), *flags)
    return lambda function: finish(add_flags(function))


def make_job(
    verbose: int, *, threads: int | None = None, memory: float | None = None, temp_file: str | None = None
) -> Job:
    """Take `memory` as a soft limit in gigabytes. Temporary files go to the folder of `temp_file`."""
    if memory is not None:
        check_range("memory", memory, 0, 10**9)
    folder = None if temp_file is None else Path(f"{temp_file}_").parent
    if folder and not (folder.is_dir() and os.access(folder, os.W_OK)):
        if folder != Path():
            raise ResourceError(f"{folder}: is not a folder that temporary files can be written to")
        folder = None
    job = Job.create(
        threads and min(threads, usable_cores()),
        None if memory is None else max(int(memory * 2**30), _LEAST_MEMORY),
        folder,
        choose_progress(quiet=verbose <= 0),
    )
    return replace(job, ceiling=usable_memory())


def say(line: str) -> None:
    """Print a line of Stanford's own, which scripts may look for, whatever the verbosity."""
    if sys.stderr is not None and sys.stderr.isatty():
        Bars().note(line)
    else:
        with contextlib.suppress(OSError):
            click.echo(line, err=True)


def choose_seed(seed: int) -> int:
    say(f"Using random seed {(seed := seed or int(time.time()))}")
    return seed % 2**64
