"""Hands tiles to the kernel in an order that no number of threads can change.

In round r, word group a meets context group a XOR masks[r]. A task waits only for the two before
it: the last of its word group and the last of its context group.
"""

cimport cython
from libc.errno cimport errno
from libc.math cimport log
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy
from posix.unistd cimport pread

from bits cimport substream
from tile cimport Tile, is_sound, tile_at, tile_size

import os

from glovetools._native.buffers import allocate


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef struct pthread_cond_t:
        pass
    int pthread_mutex_init(pthread_mutex_t *, void *)
    int pthread_mutex_destroy(pthread_mutex_t *)
    int pthread_mutex_lock(pthread_mutex_t *)
    int pthread_mutex_unlock(pthread_mutex_t *)
    int pthread_cond_init(pthread_cond_t *, void *)
    int pthread_cond_destroy(pthread_cond_t *)
    int pthread_cond_wait(pthread_cond_t *, pthread_mutex_t *)
    int pthread_cond_broadcast(pthread_cond_t *)

cdef extern from "kernel.h" nogil:
    enum:
        C_BIAS_LANES "BIAS_LANES"
        ROW_ALIGNMENT

    cpdef enum Loss:
        SQUARED, LOGISTIC

    cpdef enum Weighting:
        POWER, SATURATING, LOGARITHMIC

    ctypedef struct Rule:
        uint32_t size, stride, row_size
        Loss loss
        Weighting weighting
        float x_max, log_x_max, alpha, eta, bias_rate, clip, unobserved
        float keep[2]
        bint shared, exact

    ctypedef struct Block:
        float *rows
        uint32_t count
        const float *mass
        const float *share
        const uint16_t *draws
        uint32_t draw_count

    ctypedef struct Task:
        Block words, contexts
        Tile direct, mirrored
        bint diagonal, first
        uint64_t seed
        uint64_t *observed

    ctypedef struct InstructionSet:
        const char *name
        double (*run)(const Rule *, const Task *) noexcept nogil
        int (*streams)(const Rule *) noexcept nogil

    int find_instruction_sets(const InstructionSet **)

cdef enum:
    CHANGED = -1  # A tile on disk is no longer what was checked.

cdef const InstructionSet *SETS[3]
cdef int SET_COUNT = find_instruction_sets(SETS)

INSTRUCTION_SETS = tuple([SETS[k].name.decode() for k in range(SET_COUNT)])
BIAS_LANES = C_BIAS_LANES


cdef check(int error):
    if error:
        cause = "they have changed" if error == CHANGED else os.strerror(error)
        raise OSError(f"reading the counts again failed: {cause}")


cpdef uint32_t stride(uint32_t size):
    """Return the floats in a row's values."""
    return (size + C_BIAS_LANES + ROW_ALIGNMENT - 1) // ROW_ALIGNMENT * ROW_ALIGNMENT


cpdef uint32_t row_size(uint32_t size, bint shared):
    """Return the floats in a row's values and accumulators."""
    return stride(size) + stride(1 if shared else size)


@cython.final
cdef class Kernel:
    cdef Rule rule
    cdef const InstructionSet *code

    def __init__(
        self, instruction_set, *, size, loss, weighting, x_max, alpha, eta, bias_rate, clip, unobserved, keep,
        shared, exact,
    ):
        self.code = SETS[<int>INSTRUCTION_SETS.index(instruction_set)]
        self.rule = Rule(
            size, stride(size), row_size(size, shared), loss, weighting, x_max, log(x_max), alpha, eta, bias_rate,
            clip, unobserved, keep, shared, exact,
        )

    @property
    def streams(self):
        return self.code.streams(&self.rule)

    def __bytes__(self):
        """Return the rule as C lays it out."""
        return (<char *>&self.rule)[: sizeof(Rule)]


@cython.final
cdef class Tiles:
    """Where each tile is: in memory, or in the file open as `descriptor`."""

    cdef readonly uint32_t groups
    cdef readonly bint symmetric
    cdef public int descriptor
    cdef int64_t[:, ::1] bounds
    cdef uint64_t[::1] addresses
    cdef dict held

    def __init__(self, uint32_t groups, bint symmetric):
        self.groups, self.symmetric, self.descriptor, self.held = groups, symmetric, -1, {}
        self.bounds = allocate(8 * groups * (groups + 1)).cast("q", (groups, groups + 1))
        self.addresses = allocate(8 * groups).cast("Q")

    def place(self, uint32_t group, const int64_t[::1] bounds, const uint8_t[::1] data, int64_t offset):
        """Take a checked strip's bounds, and its `data` or else its `offset` in the file."""
        cdef uint32_t k
        if data is not None:
            self.held[group] = memoryview(data.base)
            self.addresses[group], offset = <size_t>&data[0], 0
        for k in range(self.groups + 1):
            self.bounds[group, k] = offset + bounds[k]

    cdef int fetch(
        self, uint32_t row, uint32_t column, uint32_t rows, uint32_t columns, uint8_t **buffer, Tile *tile
    ) noexcept nogil:
        """Find a tile, reading it into `buffer` if need be. Returns an errno, or CHANGED."""
        cdef int64_t start = self.bounds[row, column], size = self.bounds[row, column + 1] - start, done = 0, got
        cdef uint8_t *grown
        if self.addresses[row]:
            tile[0] = tile_at(<const uint8_t *><size_t>self.addresses[row] + start)
            return 0
        grown = <uint8_t *>realloc(buffer[0], size)
        if not grown:
            return errno
        buffer[0] = grown
        while done < size:
            got = pread(self.descriptor, grown + done, size - done, start + done)
            if got <= 0:
                return errno if got else CHANGED
            done += got
        if tile_size((<uint32_t *>grown)[0], (<uint32_t *>grown)[1]) != <size_t>size:
            return CHANGED
        tile[0] = tile_at(grown)
        return 0 if is_sound(tile[0], rows, columns) else CHANGED

    def read(self, uint32_t row, uint32_t first, uint32_t stop, uint32_t rows, uint32_t columns):
        """Return the bytes of a strip's tiles from column `first` to `stop`."""
        cdef int64_t start = self.bounds[row, first], end = self.bounds[row, stop]
        if self.addresses[row]:
            return self.held[row][start:end]
        data = allocate(end - start)
        cdef uint8_t[::1] out = data
        cdef uint8_t *buffer = NULL
        cdef Tile tile
        cdef int error = 0
        with nogil:
            while first < stop and not (error := self.fetch(row, first, rows, columns, &buffer, &tile)):
                memcpy(&out[self.bounds[row, first] - start], buffer, tile_size(tile.run_count, tile.cell_count))
                first += 1
            free(buffer)
        check(error)
        return data


@cython.final
cdef class Side:
    """The rows of neighbouring groups of words or of contexts, from group `first`.

    Every array has an entry for each group. A group's unused rows have no share.
    """

    cdef float[:, :, ::1] rows
    cdef const float[:, ::1] mass, share
    cdef const uint16_t[:, ::1] draws
    cdef uint32_t first

    def __init__(self, uint32_t first, rows, mass, share, draws):
        self.first, self.rows, self.mass, self.share, self.draws = first, rows, mass, share, draws

    cdef Block block(self, uint32_t group) noexcept nogil:
        group -= self.first
        return Block(
            &self.rows[group, 0, 0],
            self.rows.shape[1],
            &self.mass[group, 0],
            &self.share[group, 0],
            &self.draws[group, 0],
            self.draws.shape[1],
        )


cdef inline uint64_t spread(uint64_t bits) noexcept nogil:
    """Move bit k of a 16-bit number to bit 2k."""
    bits = (bits | bits << 8) & 0x00FF00FF
    bits = (bits | bits << 4) & 0x0F0F0F0F
    bits = (bits | bits << 2) & 0x33333333
    return (bits | bits << 1) & 0x55555555


@cython.final
cdef class Sweep:
    """One pass over the tiles of `words` and `contexts`, which any number of threads can `work` on."""

    cdef Kernel kernel
    cdef Tiles tiles
    cdef Side words, contexts
    cdef const uint32_t[::1] masks
    cdef uint64_t seed
    cdef uint32_t size, first_mask
    cdef uint32_t[::1] word_round, context_round
    cdef uint8_t[::1] busy
    cdef int64_t waiting
    cdef pthread_mutex_t lock
    cdef pthread_cond_t changed
    cdef double[::1] sums
    cdef readonly object costs  # One for each task.

    def __cinit__(self):
        pthread_mutex_init(&self.lock, NULL)
        pthread_cond_init(&self.changed, NULL)

    def __dealloc__(self):
        pthread_cond_destroy(&self.changed)
        pthread_mutex_destroy(&self.lock)

    def __init__(self, Kernel kernel, Tiles tiles, Side words, Side contexts, epoch):
        seed, masks, self.first_mask = epoch
        self.kernel, self.tiles, self.words, self.contexts = kernel, tiles, words, contexts
        self.masks, self.seed, self.size = masks, seed, len(masks)
        for side in (words, contexts):
            if (<Side>side).rows.shape[0] != self.size or (<Side>side).rows.shape[2] != kernel.rule.row_size:
                raise ValueError("the rows have the wrong shape")
        if sorted([words.first ^ mask for mask in masks]) != list(range(contexts.first, contexts.first + self.size)):
            raise ValueError("the masks do not pair these words with these contexts")
        self.word_round = allocate(4 * self.size).cast("I")
        self.context_round = allocate(4 * self.size).cast("I")
        self.busy = allocate(self.size)
        self.waiting = self.size * self.size
        self.sums = self.costs = allocate(8 * self.waiting).cast("d")

    cdef inline uint32_t partner(self, uint32_t word) noexcept nogil:
        return ((self.words.first + word) ^ self.masks[self.word_round[word]]) - self.contexts.first

    cdef int64_t claim(self) noexcept nogil:
        """Wait for a task that can run, and return its word group, or -1 if none is left. Holds the lock.

        Of those that can, the first in Z-order goes, so that a few groups stay in the cache together.
        """
        cdef uint32_t word, round
        cdef uint64_t rank, best_rank = 0
        cdef int64_t best = -1
        while self.waiting > 0:
            for word in range(self.size):
                round = self.word_round[word]
                if round < self.size and not self.busy[word] and self.context_round[self.partner(word)] == round:
                    rank = spread(round) << 1 | spread(word)
                    if best < 0 or rank < best_rank:
                        best, best_rank = word, rank
            if best >= 0:
                self.busy[best] = True
                self.waiting -= 1
                break
            pthread_cond_wait(&self.changed, &self.lock)
        return best

    cdef int run(self, uint32_t word, uint32_t context, Task *task, uint8_t **buffers, double *cost) noexcept nogil:
        cdef uint32_t words = self.words.rows.shape[1], contexts = self.contexts.rows.shape[1]
        cdef int error = self.tiles.fetch(word, context, words, contexts, &buffers[0], &task.direct)
        if not error and self.tiles.symmetric:
            error = self.tiles.fetch(context, word, contexts, words, &buffers[1], &task.mirrored)
        if not error:
            task.words, task.contexts = self.words.block(word), self.contexts.block(context)
            task.diagonal, task.first = word == context, word ^ context == self.first_mask
            task.seed = substream(self.seed, word * self.tiles.groups + context)
            cost[0] = self.kernel.code.run(&self.kernel.rule, task)
        return error

    def scratch(self):
        """Return the scratch space that one thread needs for `work`."""
        cells = self.words.rows.shape[1] * self.contexts.rows.shape[1] if self.kernel.rule.unobserved else 0
        return allocate(8 * (cells // 64 + 1)).cast("Q")

    def work(self, uint64_t[::1] scratch, int64_t quota):
        """Run tasks until they add up to `quota` cells. Returns the cells, or None when no task is left."""
        cdef Task task
        cdef uint8_t *buffers[2]
        cdef int64_t word = 0, done = 0
        cdef uint32_t context
        cdef int error = 0
        buffers[0] = buffers[1] = NULL
        task.mirrored = task.direct = Tile(0, 0, NULL, NULL, NULL)
        task.observed = &scratch[0]
        with nogil:
            pthread_mutex_lock(&self.lock)
            while done < quota:
                word = self.claim()
                if word < 0:
                    break
                context = self.partner(word)
                pthread_mutex_unlock(&self.lock)
                error = self.run(
                    self.words.first + word,
                    self.contexts.first + context,
                    &task,
                    buffers,
                    &self.sums[word * self.size + context],
                )
                done += task.direct.cell_count + task.mirrored.cell_count
                pthread_mutex_lock(&self.lock)
                self.word_round[word] += 1
                self.context_round[context] += 1
                self.busy[word] = False
                if error:
                    self.waiting = 0
                pthread_cond_broadcast(&self.changed)
            pthread_mutex_unlock(&self.lock)
            free(buffers[0])
            free(buffers[1])
        check(error)
        return None if word < 0 and not done else done

    def cancel(self):
        """Start no more tasks."""
        with nogil:
            pthread_mutex_lock(&self.lock)
            self.waiting = 0
            pthread_cond_broadcast(&self.changed)
            pthread_mutex_unlock(&self.lock)
