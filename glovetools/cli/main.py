"""The entry point: finds the subcommand, and turns every failure into one line and an exit code."""

import contextlib
import importlib
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn, override

import click

from glovetools.runtime.errors import GloveError, OptionError, Signalled
from glovetools.runtime.signals import raise_on_signals

# Listed here so that `--help` imports no command.
COMMANDS = {
    "Train": {
        "run": "Turn text into vectors: the next four in one.",
        "vocab": "Count the words of a corpus.",
        "cooccur": "Count which words stand near each other.",
        "shuffle": "Put counts in random order.",
        "train": "Fit vectors to counts.",
        "svd": "Factorise counts with a truncated SVD.",
    },
    "Use vectors": {
        "neighbors": "List the words nearest to a word.",
        "analogy": "Complete 'man is to king as woman is to ...'.",
        "eval": "Score vectors on analogy and similarity sets.",
        "plot": "Draw words in two dimensions, or a run's cost.",
    },
    "Study counts": {
        "ratios": "Compare two words by their contexts.",
        "biases": "Compare learned biases with log counts.",
    },
    "Files": {
        "info": "Say what a file holds and how it was made.",
        "export": "Write vectors, counts or a vocabulary in another format.",
        "import": "Read counts from another format.",
        "shims": "Write launchers that stand in for Stanford's four programs.",
    },
}
_NAMES = [name for section in COMMANDS.values() for name in section]
_MODULES = {"import": "import_"}
# These run threads of their own, and an idle pool of BLAS threads costs time and address space.
_WITHOUT_BLAS = {"run", "cooccur", "shuffle", "train", "import", "info", "svd", "ratios", "biases"}


class _Commands(click.Group):
    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _NAMES

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _NAMES:
            return None
        if cmd_name in _WITHOUT_BLAS:
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        module = importlib.import_module(f"glovetools.cli.{_MODULES.get(cmd_name, cmd_name)}")
        command: click.Command = module.command
        return command

    @override
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:  # click suggests only commands that are already loaded.
            raise click.NoSuchCommand(args[0], possibilities=_NAMES, ctx=ctx) from None

    @override
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", text) for name, text in section.items()])


def _print_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        from importlib.metadata import version

        from glovetools.backends.threads import instruction_set

        click.echo(f"glove {version('glovetools')} ({instruction_set()})")
        ctx.exit()


@click.group("glove", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and the instruction set in use.",
)
def glove() -> None:
    """Turn text into word vectors.

    \b
    Examples:
      glove run corpus.txt -o vectors.txt
      glove vocab corpus.txt | glove cooccur | glove shuffle | glove train -o vectors.txt
      glove neighbors vectors.txt frog
    """


def _flush() -> None:
    if sys.stdout is not None:  # None under `>&-`.
        sys.stdout.flush()


def outcome(action: Callable[[], object]) -> tuple[int, str | None]:
    """Return the exit code of `action`, and the line that says why it failed."""
    try:
        result = action()
        _flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2, None
    except click.UsageError as error:
        return 2, f"{error.format_message()} See --help."
    except OptionError as error:
        return 2, str(error)
    except (GloveError, click.ClickException) as error:
        return 1, str(error)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE, None
    except SystemExit as stop:  # click exits with 0 after shell completion, and with 1 at a closed pipe.
        return (128 + signal.SIGPIPE if stop.code else 0), None
    except OSError as error:
        return 1, f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    except MemoryError:
        return 1, "out of memory; pass a smaller --memory or fewer --threads"
    except RuntimeError as error:
        if "start new thread" not in str(error):
            raise
        return 1, "the system allows no more threads; pass fewer --threads"
    except Signalled as stop:
        return 128 + stop.number, f"stopped by {signal.Signals(stop.number).name}"
    return (result if isinstance(result, int) else 0), None


def run_program(command: click.Command, name: str) -> NoReturn:
    """Run a command as the whole of this process."""

    def act() -> object:
        raise_on_signals()
        return command.main(prog_name=name, standalone_mode=False)

    code, message = outcome(act)
    with contextlib.suppress(OSError, Signalled):
        if message:
            stage = f" {sys.argv[1]}" if command is glove and sys.argv[1] in _NAMES else ""
            click.echo(f"{name}{stage}: error: {' '.join(message.splitlines())}", err=True)
        _flush()
    # Outputs are closed by now. Waiting for threads that are still in native code would delay Ctrl-C.
    os._exit(code)


def main() -> NoReturn:
    run_program(glove, "glove")
