"""Running tiles on a GPU. csrc/plan.cuh orders each task's records, and csrc/gpu.cu trains them.

Rounds go in batches, as large as the card's memory allows. A batch is an aligned run of masks, so its
tiles are one slice of each strip. Batches stay on the card as far as they fit. Each of the others is
copied in while the one before it trains.
"""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glovetools._native import trainer as native
from glovetools.backends.schedule import Epoch
from glovetools.backends.threads import instruction_set
from glovetools.formats.counts import Layout
from glovetools.models.rows import Rows, rows_bytes
from glovetools.runtime import cuda
from glovetools.runtime.errors import ResourceError
from glovetools.runtime.job import Job
from glovetools.runtime.progress import Meter
from glovetools.runtime.resources import format_size

SOURCE = Path(native.__file__).with_name("cuda") / "gpu.cu"
_WARP = 32
_ENTRY_BYTES, _SET_BYTES = 16, 8  # For each planned record, and for each cell if pairs are drawn.
_BATCH_BYTES = 6 << 30  # Planning takes milliseconds however few its tasks, and this is enough to hide them.


def constants(size: int, shared: bool) -> dict[str, int]:
    """Return what the kernel is compiled with."""
    team = 8 if size <= 62 else 16 if size <= 126 else 32
    row_size = native.row_size(size, shared)
    return {"SIZE": size, "STRIDE": native.stride(size), "ROW_SIZE": row_size, "SHARED": shared, "TEAM": team}


def require_room(layout: Layout, size: int, shared: bool, work: int = 0) -> int:
    """Refuse a model that does not fit the card with `work` more bytes, or return the bytes left."""
    # A row has 24 bytes of tables, and a task 40.
    need = work + 40 * layout.groups**2
    for count in (layout.rows, layout.columns):
        need += rows_bytes(count, layout.groups, size, shared) + 24 * (count + layout.groups)
    if need > (free := cuda.free_memory()):
        raise ResourceError(
            f"a model of {layout.rows:,} words and {size} dimensions needs {format_size(need)} on the GPU "
            f"({need} bytes), but {format_size(free)} is free; lower --vector-size, or pass --device cpu"
        )
    return free - need


@dataclass(frozen=True)
class _Batches:
    rounds: int  # In each.
    places: np.ndarray  # [mask, word group, field], as `Place` in plan.cuh.
    tile_bytes: np.ndarray  # Of each.
    plan_bytes: int  # Of the largest.
    set_bytes: int

    @classmethod
    def cut(cls, bounds: np.ndarray, symmetric: bool, unobserved: float, rounds: int) -> _Batches:
        groups = np.arange(len(bounds))
        partners = groups[:, None] ^ groups
        cells = np.diff(bounds)[groups, partners] // 6  # A cell takes 6 bytes or more.
        if symmetric:
            cells += np.take_along_axis(cells, partners, 1)
        # Each stream of a task may round its draws up.
        entries = (cells * (1 + float(np.float32(unobserved)))).astype(np.int64) + 2 * _WARP
        firsts = partners // rounds * rounds
        slices = bounds[groups, firsts + rounds] - bounds[groups, firsts]
        tiles = slices.cumsum(1) - slices + bounds[groups, partners] - bounds[groups, firsts]
        cells, entries = (sizes.reshape(len(groups) // rounds, -1) for sizes in (cells, entries))
        starts = [(sizes.cumsum(1) - sizes).reshape(tiles.shape) for sizes in (cells, entries)]
        return cls(
            rounds,
            np.stack([tiles, *starts], -1),
            slices[::rounds].sum(1),
            _ENTRY_BYTES * int(entries.sum(1).max()),
            _SET_BYTES * int(cells.sum(1).max()) if unobserved else 0,
        )

    @property
    def work(self) -> int:
        """Return the bytes that training any batch needs."""
        return self.plan_bytes + self.set_bytes + int(self.tile_bytes.max())


class Card:
    """Trains `rows` on the GPU, where they stay until they are brought home."""

    def __init__(
        self,
        layout: Layout,
        tiles: native.Tiles,
        bounds: np.ndarray,
        rows: list[Rows],
        rule: dict[str, Any],
        records: int,
        job: Job,
    ) -> None:
        self._tiles, self._bounds, self._rows, self._records, self._job = (
            tiles,
            bounds,
            list(rows),
            records,
            job,
        )
        model, groups = (layout, rule["size"], rule["shared"]), layout.groups
        budget = min(require_room(*model) // 2, _BATCH_BYTES)
        for halvings in range(groups.bit_length()):
            batches = _Batches.cut(bounds, layout.symmetric, rule["unobserved"], groups >> halvings)
            if batches.work <= budget:
                break
        self._batches, self._room = batches, require_room(*model, batches.work)
        self._resident: dict[int, cuda.Memory] = {}
        self._is_ahead = False  # The card's rows are newer than the host's.
        with cuda.reported("could not start"):
            program = cuda.Program(SOURCE, **(compiled := constants(rule["size"], rule["shared"])))
            self._plan = program.kernel("plan", (groups, batches.rounds), _WARP)
            self._train = program.kernel("train", (groups,), _WARP * compiled["TEAM"])
            self._values = [cuda.Memory(side.array.nbytes) for side in rows]
            self._tables = [list(map(cuda.Memory.of, side.tables)) for side in rows]
            self._places, self._passing = (
                cuda.Memory.of(batches.places),
                cuda.Memory(int(batches.tile_bytes.max())),
            )
            self._plans, self._sets = cuda.Memory(batches.plan_bytes), cuda.Memory(batches.set_bytes)
            self._lengths, self._costs = cuda.Memory(8 * groups**2), cuda.Memory(8 * groups**2)

    def _block(self, side: int) -> bytes:
        """Return a side's first group, as `Block` in kernel.h."""
        rows, tables = self._rows[side], (table.address for table in self._tables[side])
        return struct.pack(
            "PIPPPI0P", self._values[side].address, rows.array.shape[1], *tables, rows.draws.shape[1]
        )

    def _load(self, batch: int) -> cuda.Memory:
        """Return a batch's tiles on the card."""
        if memory := self._resident.get(batch):
            return memory
        memory, size, rounds = self._passing, int(self._batches.tile_bytes[batch]), self._batches.rounds
        if size <= self._room:
            memory, self._room = cuda.Memory(size), self._room - size
        words, contexts = (rows.array.shape[1] for rows in self._rows)

        def read(group: int) -> memoryview:
            first = (group // rounds ^ batch) * rounds
            return self._tiles.read(group, first, first + rounds, words, contexts)

        groups, offset = self._tiles.groups, 0
        with cuda.side_stream() as stream:
            for data in self._job.map(
                read, range(groups), self._job.width(2 * size // groups, self._job.memory // 8)
            ):
                memory.put(data, offset, stream)
                offset += len(data)
        if memory is not self._passing:
            self._resident[batch] = memory
        return memory

    def run(self, rule: dict[str, Any], epoch: Epoch, meter: Meter) -> list[float]:
        """Train for an epoch, and return each task's cost."""
        groups, rounds = self._tiles.groups, self._batches.rounds
        packed = bytes(native.Kernel(instruction_set(), **rule))
        shared = packed, self._block(0), self._block(1), self._places, self._plans, self._lengths
        costs = np.empty(groups**2)
        with cuda.reported("failed"):
            if not self._is_ahead:
                for memory, rows in zip(self._values, self._rows, strict=True):
                    memory.put(rows.array.data)
                self._is_ahead = True
            for start in range(0, groups, rounds):
                batch = epoch.masks[start] // rounds
                numbers = np.uint32(batch * rounds), np.uint32(self._tiles.symmetric), np.uint64(epoch.seed)
                self._plan(*shared, self._load(batch), self._sets, *numbers)
                wait_for_plan = cuda.mark()
                for mask in epoch.masks[start : start + rounds]:
                    self._train(*shared, self._costs, np.uint32(mask), np.uint32(mask == epoch.first_mask))
                wait_for_plan()  # Then its tiles may be written over.
                meter.advance(self._records * (start + rounds) // groups - self._records * start // groups)
            cuda.mark()()
            self._costs.get(costs)
        return list(costs.tolist())

    def bring_home(self) -> None:
        """Update the host's rows. The next epoch starts from them, with any changes made meanwhile."""
        if self._is_ahead:
            with cuda.reported("failed"):
                for memory, rows in zip(self._values, self._rows, strict=True):
                    memory.get(rows.array)
            self._is_ahead = False

    def close(self) -> None:
        """Let go of the host's rows. The card's memory goes back when this is dropped."""
        self._rows = []
