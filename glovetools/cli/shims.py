"""`glove shims`."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import click

from glovetools.cli.options import PATH, quiet_option
from glovetools.cli.progress import choose_progress
from glovetools.runtime.errors import ResourceError
from glovetools.runtime.outputs import check_outputs, open_output

PROGRAMS = ("vocab_count", "cooccur", "shuffle", "glove")
_HEAD = b"#!/bin/sh\n# Written by `glove shims`.\n"


def _launcher(name: str) -> bytes:
    # With -P, a file in the current folder cannot stand in for a module.
    line = f'exec {shlex.quote(sys.executable)} -P -m glovetools.cli.stanford.{name} "$@"\n'
    return _HEAD + os.fsencode(line)


def _check_replaceable(path: Path, force: bool) -> None:
    if path.is_dir():
        raise ResourceError(f"{path}: is a folder; move it, or name another place for the launchers")
    start = b""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(4096)
    if b"glovetools.cli.main" in start:
        raise ResourceError(f"{path}: is the `glove` command itself; name another folder")
    if path.exists(follow_symlinks=False) and not (force or start.startswith(_HEAD)):
        raise ResourceError(f"{path}: exists, and is not a launcher; pass --force to replace it")


@click.command("shims")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--force", is_flag=True, help="Replace programs that are there, as in Stanford's build folder.")
@quiet_option
def command(folder: str, force: bool, quiet: bool) -> None:
    """Write launchers named vocab_count, cooccur, shuffle and glove into DIR.

    They take the flags of Stanford's programs, and read and write the same files.

    \b
    Example:
      glove shims build
      build/vocab_count -min-count 5 < corpus.txt > vocab.txt
    """
    paths = [Path(folder, name) for name in PROGRAMS]
    for path in paths:
        _check_replaceable(path, force)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in paths:
        if not path.is_file(follow_symlinks=False):  # Replace a link, not the program behind it.
            path.unlink(missing_ok=True)
        check_outputs([path])
        with open_output(path) as file:
            file.write(_launcher(path.name))
        mode = path.stat().st_mode
        path.chmod(mode | (mode & 0o444) >> 2)
    progress = choose_progress(quiet)
    progress.note(f"wrote {', '.join(PROGRAMS)} into {folder}")
    if (found := shutil.which("glove")) and paths[-1].samefile(found):
        progress.note(
            f"{folder} is on PATH, so `glove` now means the launcher; `python -m glovetools` is this"
        )
