"""The output of `cooccur` and of `shuffle`."""

from collections.abc import Iterable

from glovetools.cli.options import choose_format, output_options
from glovetools.formats.records import EXTENSIONS
from glovetools.runtime.errors import OptionError
from glovetools.runtime.outputs import open_output

counts_output_options = output_options(["native", "stanford"])


def wants_records(output: str, format_name: str | None) -> bool:
    chosen = choose_format(output, format_name, dict.fromkeys([".vec", *EXTENSIONS], "other"))
    if chosen == "other":
        raise OptionError(
            f"{output}: this stage writes binary counts; pipe them to `glove export -o {output}`"
        )
    return chosen == "stanford"


def write_records(output: str, batches: Iterable[memoryview]) -> None:
    with open_output(output) as file:
        file.writelines(batches)
