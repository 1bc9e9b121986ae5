"""The output of `cooccur` and of `shuffle`."""

from collections.abc import Iterable

from glovetools.cli.options import output_options
from glovetools.formats.extensions import choose_format
from glovetools.runtime.errors import OptionError
from glovetools.runtime.outputs import open_output

counts_output_options = output_options(["native", "stanford"])


def wants_records(output: str, format_name: str | None) -> bool:
    chosen = choose_format(output, format_name, "counts")
    if chosen not in ("native", "stanford"):
        raise OptionError(
            f"{output}: this stage writes binary counts; pipe them to `glove export -o {output}`"
        )
    return chosen == "stanford"


def write_records(output: str, batches: Iterable[memoryview]) -> None:
    with open_output(output) as file:
        file.writelines(batches)
