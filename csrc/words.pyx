"""A hash table of words, which counts tokens or turns them into ids.

Counted words leave a table as entries, packed end to end: an 8-byte count, a 2-byte length, the word.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memchr, memcmp, memcpy

from bits cimport load64, mix, prefetch

import os
from array import array

from glovetools._native.buffers import allocate


cdef extern from "scan.h" nogil:
    uint32_t *find_edges(const uint8_t *, uint32_t, uint64_t *, uint32_t *)

cpdef enum:
    MAX_TOKEN = 999

cdef enum:
    SHORT = 16  # A word this short is its own key.
    BATCH = 1024  # Bytes of text whose slots are fetched together.
    HEADER = 10

cdef uint32_t BREAK = 0xFFFFFFFFU

cdef struct Slot:
    # A short word, padded with zeros. For a long one: its hash with a zero first byte, which no word
    # has, then its place in the arena and its length.
    uint64_t low, high
    uint64_t value  # Zero in an empty slot.

cdef struct Token:
    uint64_t low, high, hash
    const uint8_t *text
    size_t size

cdef uint8_t[2 * SHORT] MASKS = [255] * 16 + [0] * 16


cdef inline size_t cut(const uint8_t *text) noexcept nogil:
    """Return where an overlong token ends: at MAX_TOKEN, or before a character that this would split."""
    if text[MAX_TOKEN - 1] < 0x80:
        return MAX_TOKEN
    if text[MAX_TOKEN - 1] >= 0xC0:
        return MAX_TOKEN - 1
    if text[MAX_TOKEN - 2] >= 0xE0:
        return MAX_TOKEN - 2
    return MAX_TOKEN - 3 if text[MAX_TOKEN - 3] & 0xF8 == 0xF0 else MAX_TOKEN


cdef inline uint64_t slot_hash(uint64_t low, uint64_t high) noexcept nogil:
    return mix(low, high if low & 0xFF else 0)


cdef inline void describe(Token *token, const uint8_t *text, size_t size) noexcept nogil:
    """Reads SHORT bytes of `text` at the least."""
    cdef uint64_t state
    cdef size_t k
    if size <= SHORT:
        token.low = load64(text) & load64(&MASKS[SHORT - size])
        token.high = load64(text + 8) & load64(&MASKS[SHORT + 8 - size])
    else:
        state = size
        for k in range(0, size - 8, 8):
            state = mix(state, load64(text + k))
        token.low = mix(state, load64(text + size - 8)) << 8
        token.high = 0
    token.hash = mix(token.low, token.high)
    token.text = text
    token.size = size


cdef inline void describe_unpadded(Token *token, const uint8_t *text, size_t size) noexcept nogil:
    cdef uint64_t[2] padded = [0, 0]
    if size <= SHORT:
        memcpy(padded, text, size)
    describe(token, <const uint8_t *>padded if size <= SHORT else text, size)
    token.text = text


cdef inline size_t entry_length(const uint8_t *entry) noexcept nogil:
    return entry[8] | entry[9] << 8


@cython.final
cdef class Table:
    cdef Slot *slots
    cdef object memory
    cdef uint8_t[::1] arena
    cdef size_t arena_size, capacity
    cdef int shift
    cdef uint64_t salt
    cdef readonly size_t words
    cdef readonly int64_t tokens

    def __init__(self, size_t expected=0):
        # Tables that shared an order would pile each other's entries into one long cluster.
        self.salt = int.from_bytes(os.urandom(8)) | 1
        self.arena = allocate(1024)
        self.reserve(expected + BATCH, 0)

    @property
    def nbytes(self):
        return self.capacity * sizeof(Slot) + self.arena_size

    cdef int reserve(self, size_t words, size_t text) except -1 nogil:
        """Make room for `words` more words, of `text` bytes in all."""
        if self.arena_size + text > <size_t>self.arena.shape[0]:
            with gil:
                self.grow_arena(2 * (self.arena_size + text))
        if 2 * (self.words + words) > self.capacity:
            with gil:
                self.grow(self.words + words)
        return 0

    cdef grow_arena(self, size_t size):
        cdef uint8_t[::1] fresh = allocate(size)
        memcpy(&fresh[0], &self.arena[0], self.arena_size)
        self.arena = fresh

    cdef grow(self, size_t words):
        cdef int bits = int(2 * words - 1).bit_length()
        cdef uint8_t[::1] fresh = allocate(sizeof(Slot) << bits)
        cdef Slot *old = self.slots
        cdef size_t k, at, old_capacity = self.capacity
        self.slots, self.capacity, self.shift = <Slot *>&fresh[0], <size_t>1 << bits, 64 - bits
        with nogil:
            for k in range(old_capacity):
                if old[k].value:
                    at = self.home(slot_hash(old[k].low, old[k].high))
                    while self.slots[at].value:
                        at = (at + 1) & (self.capacity - 1)
                    self.slots[at] = old[k]
        self.memory = fresh

    cdef inline size_t home(self, uint64_t hash) noexcept nogil:
        return hash * self.salt >> self.shift

    cdef inline Slot *find(self, const Token *token) noexcept nogil:
        """Return the token's slot, or the empty one where it belongs."""
        cdef size_t at = self.home(token.hash)
        cdef Slot *slot
        while True:
            slot = &self.slots[at]
            if slot.low == token.low:
                if token.size <= SHORT:
                    if slot.high == token.high:
                        return slot
                elif slot.high & 0xFFFF == token.size:
                    if memcmp(&self.arena[slot.high >> 16], token.text, token.size) == 0:
                        return slot
            if not slot.value:
                return slot
            at = (at + 1) & (self.capacity - 1)

    cdef inline void add(self, const Token *token, uint64_t amount) noexcept nogil:
        cdef Slot *slot = self.find(token)
        if not slot.value:
            slot.low, slot.high = token.low, token.high
            self.words += 1
            if token.size > SHORT:
                slot.high = self.arena_size << 16 | token.size
                memcpy(&self.arena[self.arena_size], token.text, token.size)
                self.arena_size += token.size
        slot.value += amount

    cdef Py_ssize_t scan(self, const uint8_t *text, size_t size, uint32_t *ids) except -1 nogil:
        """Count the tokens of clean text or, given `ids`, write their ids and return how many."""
        cdef uint32_t[BATCH + 16] edges
        cdef Token[(BATCH >> 1) + 1] tokens
        cdef uint32_t *end = edges
        cdef uint64_t inside = 0, value
        cdef size_t k, found, length, offset = 0, stop, gap = 0, written = 0
        while offset + 64 <= size:
            stop = min(offset + BATCH, size - 63)
            while offset < stop:
                end = find_edges(text, offset, &inside, end)
                offset += 64
            found = (end - edges) // 2
            for k in range(found):
                length = edges[2 * k + 1] - edges[2 * k]
                if length >= MAX_TOKEN:
                    length = cut(text + edges[2 * k])
                describe(&tokens[k], text + edges[2 * k], length)
                prefetch(&self.slots[self.home(tokens[k].hash)])
            if ids:
                for k in range(found):
                    while gap < edges[2 * k]:
                        ids[written] = BREAK
                        written += text[gap] == c'\n'
                        gap += 1
                    gap = edges[2 * k + 1]
                    value = self.find(&tokens[k]).value
                    ids[written] = value - 1
                    written += value != 0
            else:
                self.reserve(found, BATCH + MAX_TOKEN)
                for k in range(found):
                    self.add(&tokens[k], 1)
                self.tokens += found
            if inside:
                edges[0] = edges[2 * found]
            end = edges + inside
        while ids and gap < size:
            ids[written] = BREAK
            written += text[gap] == c'\n'
            gap += 1
        return written

    def count(self, const uint8_t[::1] text):
        """Add the tokens of text from `Cleaner.clean`."""
        with nogil:
            self.scan(&text[0], text.shape[0], NULL)

    def encode(self, const uint8_t[::1] text, uint32_t[::1] ids):
        """Write the id of each known token and a break for each newline; return how many.

        Safe for threads. `ids` needs a place for each byte of the text.
        """
        cdef Py_ssize_t written
        if ids.shape[0] < text.shape[0]:
            raise ValueError("no room for the ids")
        with nogil:
            written = self.scan(&text[0], text.shape[0], &ids[0])
        return written

    def number(self, const uint8_t[::1] lines):
        """Give each line of a vocabulary's text its line number as an id."""
        cdef size_t start = 0, length, size = lines.shape[0]
        cdef uint64_t line = 0
        cdef const uint8_t *end
        cdef Token token
        with nogil:
            while start < size:
                end = <const uint8_t *>memchr(&lines[start], c'\n', size - start)
                length = end - &lines[start] if end else size - start
                line += 1
                if 0 < length <= MAX_TOKEN and lines[start]:
                    describe_unpadded(&token, &lines[start], length)
                    self.reserve(1, length)
                    if not self.find(&token).value:
                        self.add(&token, line)
                start += length + 1

    def merge(self, const uint8_t[::1] entries):
        """Add packed entries."""
        cdef size_t at = 0, length
        cdef Token token
        with nogil:
            while at < <size_t>entries.shape[0]:
                length = entry_length(&entries[at])
                describe_unpadded(&token, &entries[at + HEADER], length)
                self.reserve(1, length)
                self.add(&token, load64(&entries[at]))
                at += HEADER + length

    cdef inline size_t word(self, const Slot *slot, const uint8_t **text) noexcept nogil:
        if not slot.low & 0xFF:
            text[0] = &self.arena[slot.high >> 16]
            return slot.high & 0xFFFF
        text[0] = <const uint8_t *>slot
        cdef const uint8_t *end = <const uint8_t *>memchr(slot, 0, SHORT)
        return end - text[0] if end else SHORT

    def pack(self, size_t parts, uint64_t min_count):
        """Return the entries that reach `min_count`, in `parts` parts by hash, and the parts' bounds."""
        bounds = array("q", bytes(8 * (parts + 1)))
        cdef int64_t[::1] ends = bounds
        cdef uint8_t[::1] out = None
        cdef const uint8_t *text
        cdef Slot *slot
        cdef size_t k, part
        cdef uint16_t length
        cdef int64_t total = 0, size
        cdef bint writing
        for writing in (False, True):
            with nogil:
                for k in range(self.capacity):
                    slot = &self.slots[k]
                    if slot.value and slot.value >= min_count:
                        length = self.word(slot, &text)
                        part = 1 + ((slot_hash(slot.low, slot.high) & 0xFFFFFFFFU) * parts >> 32)
                        if writing:
                            memcpy(&out[ends[part]], &slot.value, 8)
                            memcpy(&out[ends[part] + 8], &length, 2)
                            memcpy(&out[ends[part] + HEADER], text, length)
                        ends[part] += HEADER + length
            if not writing:
                for part in range(1, parts + 1):
                    size = ends[part]
                    ends[part] = total
                    total += size
                packed = allocate(total)
                out = packed
        return packed, bounds


cdef int compare(const uint8_t *a, const uint8_t *b) noexcept nogil:
    """Stanford's order: by count, descending, then as C strings of signed chars."""
    if load64(a) != load64(b):
        return -1 if load64(a) > load64(b) else 1
    cdef size_t k = 0, left = entry_length(a), right = entry_length(b)
    while k < left and k < right and a[HEADER + k] == b[HEADER + k]:
        k += 1
    return (<signed char>a[HEADER + k] if k < left else 0) - (<signed char>b[HEADER + k] if k < right else 0)


cdef int compare_pointers(const void *a, const void *b) noexcept nogil:
    return compare((<const uint8_t **>a)[0], (<const uint8_t **>b)[0])


cdef class Ranking:
    """Packed entries in the order of a vocabulary."""

    cdef const uint8_t[::1] entries
    cdef uint64_t[::1] memory
    cdef const uint8_t **order
    cdef size_t size

    def __init__(self, const uint8_t[::1] entries):
        cdef size_t at = 0
        self.entries = entries
        self.memory = allocate(8 * (entries.shape[0] // HEADER + 1)).cast("Q")
        self.order = <const uint8_t **>&self.memory[0]
        with nogil:
            while at < <size_t>entries.shape[0]:
                self.order[self.size] = &entries[at]
                self.size += 1
                at += HEADER + entry_length(&entries[at])
            qsort(self.order, self.size, sizeof(void *), compare_pointers)

    def __len__(self):
        return self.size

    def entry(self, size_t rank):
        if rank >= self.size:
            raise IndexError(rank)
        return self.order[rank][:HEADER + entry_length(self.order[rank])]

    def split(self, splitters):
        """Return the entries in order, and the bounds of the parts that begin at each of `splitters`."""
        packed = allocate(self.entries.shape[0])
        cdef uint8_t[::1] out = packed
        cdef const uint8_t *splitter
        cdef size_t k = 0, at = 0, length
        bounds = array("q", [0])
        for entry in [*splitters, None]:
            splitter = NULL
            if entry is not None:
                splitter = entry
            with nogil:
                while k < self.size and (not splitter or compare(self.order[k], splitter) < 0):
                    length = HEADER + entry_length(self.order[k])
                    memcpy(&out[at], self.order[k], length)
                    at += length
                    k += 1
            bounds.append(at)
        return packed, bounds

    def columns(self):
        """Return the words, each with a newline behind it, and their counts."""
        text = bytearray(self.entries.shape[0] - (HEADER - 1) * self.size)
        counts = array("q", bytes(8 * self.size))
        cdef uint8_t *out = text
        cdef int64_t[::1] tallies = counts
        cdef size_t k, length
        with nogil:
            for k in range(self.size):
                length = entry_length(self.order[k])
                tallies[k] = load64(self.order[k])
                memcpy(out, self.order[k] + HEADER, length)
                out[length] = c'\n'
                out += length + 1
        return bytes(text), counts


def skip_lines(const uint8_t[::1] text, size_t start, size_t lines):
    """Return the offset `lines` lines past `start`, or the text's end."""
    while lines and start < <size_t>text.shape[0]:
        lines -= text[start] == c'\n'
        start += 1
    return start
