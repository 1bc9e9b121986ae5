"""Counts made ready for many epochs: in memory as far as they fit, and on disk past that."""

import math

from xxhash import xxh3_128

from glovetools._native.trainer import Tiles
from glovetools.formats.counts import Counts
from glovetools.models.parameters import Marginals
from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job
from glovetools.runtime.spool import OnDisk, Spool


class LoadedCounts:
    def __init__(self, counts: Counts, budget: int, job: Job, *, marginals: bool, digest: bool) -> None:
        layout = counts.layout
        self.tiles = Tiles(layout.groups, layout.symmetric)
        self.marginals = Marginals.zeros(layout) if marginals else None
        self.records = 0  # With both halves of a symmetric matrix.
        self.widest_log = 0.0  # The greatest size of a value's logarithm.
        self.spool = Spool(0, job.temp_dir)
        hashed = xxh3_128(counts.vocabulary.text)
        for strip in counts.strips:
            self.records += strip.records
            self.widest_log = max(self.widest_log, math.log(strip.greatest), -math.log(strip.least))
            if self.marginals:
                strip.add_sums(self.marginals.rows, self.marginals.columns)
            if digest:
                hashed.update(strip.data)
            if (budget := budget - len(strip.data)) >= 0:
                self.tiles.place(strip.group, strip.bounds, strip.data, 0)
            elif counts.descriptor is not None:
                self.tiles.place(strip.group, strip.bounds, None, counts.offsets[strip.group])
            else:
                handle = self.spool.put(strip.data)
                assert isinstance(handle, OnDisk)
                self.tiles.place(strip.group, strip.bounds, None, handle.offset)
        if not self.records:
            raise DataError("the counts are empty: there is nothing to train on")
        self.tiles.descriptor = self.spool.descriptor if counts.descriptor is None else counts.descriptor
        self.digest = hashed.hexdigest()
