"""Counts made ready for many epochs: in memory as far as they fit, and on disk past that.

On a cluster they all stay in a shared file, from which each worker reads its own tiles.
"""

import math
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

from glovetools._native.trainer import Tiles
from glovetools.formats.counts import Counts
from glovetools.models.parameters import Marginals
from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job
from glovetools.runtime.shared import SharedFile, stamp
from glovetools.runtime.spool import OnDisk, Spool


class LoadedCounts:
    def __init__(self, counts: Counts, budget: int, job: Job, *, marginals: bool, digest: bool) -> None:
        layout = counts.layout
        self.tiles = Tiles(layout.groups, layout.symmetric)
        self.marginals = Marginals.zeros(layout) if marginals else None
        self.records = 0  # With both halves of a symmetric matrix.
        self.least, self.greatest = math.inf, 0.0  # Of the values.
        self.spool = Spool(0, job.temp_dir)
        self.path: str | None = None  # Of the shared file.
        self.bounds = np.zeros((layout.groups, layout.groups + 1), np.int64)  # Of the tiles, as placed.
        descriptor = counts.descriptor
        if job.cluster:
            budget = 0
            if descriptor is not None and (path := Path(f"/proc/self/fd/{descriptor}").resolve()).is_file():
                self.path = str(path)
                job.cluster.require([SharedFile.of(self.path, descriptor)])
            else:
                self._copy, descriptor = job.cluster.temporary_file(), None
                self.path, self.spool = self._copy.name, Spool(0, job.cluster.folder)
                self.spool.descriptor = self._copy.fileno()
        hashed = xxh3_128(counts.vocabulary.text)
        for strip in counts.strips:
            self.records += strip.records
            self.least, self.greatest = min(self.least, strip.least), max(self.greatest, strip.greatest)
            if self.marginals:
                strip.add_sums(self.marginals.rows, self.marginals.columns)
            if digest:
                hashed.update(strip.data)
            if (budget := budget - len(strip.data)) >= 0:
                self.tiles.place(strip.group, strip.bounds, strip.data, 0)
                self.bounds[strip.group] = strip.bounds
                continue
            if descriptor is not None:
                offset = counts.offsets[strip.group]
            else:
                handle = self.spool.put(strip.data)
                assert isinstance(handle, OnDisk)
                offset = handle.offset
            self.tiles.place(strip.group, strip.bounds, None, offset)
            self.bounds[strip.group] = np.add(strip.bounds, offset)
        if not self.records:
            raise DataError("the counts are empty: there is nothing to train on")
        self.tiles.descriptor = self.spool.descriptor if descriptor is None else descriptor
        self.digest = hashed.hexdigest()
        self._is_reread = budget < 0 and descriptor is not None
        self._stamp = self._take_stamp()

    def _take_stamp(self) -> int | None:
        return stamp(self.tiles.descriptor) if self._is_reread else None

    def check_unchanged(self) -> None:
        """Refuse a file that was written over while its tiles were being read from it."""
        if self._take_stamp() != self._stamp:
            raise DataError("the file of counts was written over during training; train again")
