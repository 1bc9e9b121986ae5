"""The state of training after some epoch: every parameter and accumulator, group by group."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from glovetools.formats.container import Reader, Settings, Writer
from glovetools.formats.model import Floats


@dataclass(frozen=True)
class State:
    settings: Settings
    counts: str  # A digest of the counts, in the order of training.
    costs: list[float]  # One for each epoch so far.


def write_checkpoint(file: BinaryIO, state: State, groups: Iterable[Floats]) -> None:
    writer = Writer(file, "checkpoint", state.settings, counts=state.counts, costs=state.costs)
    for rows in groups:
        writer.write("rows", np.ascontiguousarray(rows, "<f4").data)
    writer.finish()


def read_state(reader: Reader) -> State:
    costs = reader.field("costs", list)
    if not all(isinstance(cost, float) for cost in costs):
        raise reader.damaged("its costs are not numbers")
    return State(reader.settings, reader.field("counts", str), costs)


def read_groups(reader: Reader, groups: Iterable[Floats]) -> None:
    """Fill each of `groups` from the file."""
    for rows in groups:
        rows[:] = np.frombuffer(reader.read("rows", rows.nbytes), "<f4").reshape(rows.shape)
    reader.finish()
