"""Raw bytes to clean text, in which only a space or a newline separates tokens."""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from glovetools._native.buffers import allocate


cdef extern from "scan.h" nogil:
    size_t copy_plain(const uint8_t *, size_t, uint8_t *, bint, bint, int64_t *)

# A character's rule is its replacement's code point, with any of these flags.
cpdef enum:
    DROP = 1 << 24
    INVALID = 1 << 25
    ATTACHED = 1 << 26  # Dropped unless it follows part of a token.
    CONTEXTUAL = 1 << 27  # Its replacement depends on its neighbours.

cdef enum:
    KNOWN = 1 << 28
    POINT = (1 << 21) - 1
    POISON = 0xFF  # Never in UTF-8. Marks a token to skip.
    PADDING = 128  # Spaces behind the text, which let the scanner read past its end.

cdef enum Outcome:
    DONE
    STOPPED
    NEEDS_CONTEXT

cdef struct Tally:
    size_t read, written
    int64_t lines, invalid


cdef inline int decode(const uint8_t *text, size_t size, uint32_t *point) noexcept nogil:
    """Return the length of the UTF-8 character at `text`, or 0 if it is none."""
    cdef uint32_t value = text[0]
    cdef int k, length = 1 if value < 0x80 else 2 if value < 0xE0 else 3 if value < 0xF0 else 4
    if length > 1:
        if value < 0xC2 or value > 0xF4 or <size_t>length > size:
            return 0
        value &= 0x7F >> length
        for k in range(1, length):
            if text[k] & 0xC0 != 0x80:
                return 0
            value = value << 6 | text[k] & 0x3F
        if length == 3 and (value < 0x800 or 0xD800 <= value <= 0xDFFF):
            return 0
        if length == 4 and not 0x10000 <= value <= 0x10FFFF:
            return 0
    point[0] = value
    return length


cdef inline int encode(uint32_t point, uint8_t *out) noexcept nogil:
    if point < 0x80:
        out[0] = point
        return 1
    cdef int k, length = 2 if point < 0x800 else 3 if point < 0x10000 else 4
    for k in range(length - 1, 0, -1):
        out[k] = 0x80 | point & 0x3F
        point >>= 6
    out[0] = (0xF00 >> length) & 0xFF | point
    return length


cdef inline bint separates(uint8_t byte) noexcept nogil:
    return byte == c' ' or byte == c'\n'


cdef int64_t blank_poisoned(uint8_t *text, size_t size) noexcept nogil:
    cdef size_t k, start = 0
    cdef bint poisoned = False
    cdef int64_t tokens = 0
    for k in range(size + 1):
        if separates(text[k]):
            if poisoned:
                memset(text + start, c' ', k - start)
                tokens += 1
            start, poisoned = k + 1, False
        elif text[k] == POISON:
            poisoned = True
    return tokens


cdef class Cleaner:
    """Applies `rule(code point)` to text, asking once for each character. Safe for threads.

    `lowercase` and `tokenize` say what the rule does to printable ASCII. With `raw`, bytes past
    ASCII are copied unchecked.
    """

    cdef object rule
    cdef uint32_t[::1] rules
    cdef bint lowercase, tokenize, raw, skip

    def __init__(self, rule, bint lowercase, bint tokenize, bint raw, bint skip):
        self.rule, self.lowercase, self.tokenize, self.raw, self.skip = rule, lowercase, tokenize, raw, skip
        self.rules = allocate(4 * 0x110000).cast("I")

    cdef int run(
        self, const uint8_t *text, size_t size, uint8_t *out, bint settled, Tally *tally
    ) except -1 nogil:
        cdef size_t at = 0, written = 0, plain
        cdef uint32_t point = 0, rule
        cdef int length
        cdef uint32_t *rules = &self.rules[0]
        while at < size:
            if c' ' <= text[at] < 0x80:
                plain = copy_plain(
                    text + at, size - at, out + written, self.lowercase, self.tokenize, &tally.lines
                )
                at += plain
                written += plain
                if at == size:
                    break
            if self.raw and text[at] >= 0x80:
                out[written] = text[at]
                at += 1
                written += 1
                continue
            length = decode(text + at, size - at, &point)
            rule = rules[point] if length else <uint32_t>INVALID
            if not rule:
                with gil:
                    rule = rules[point] = self.rule(point) | KNOWN
            if rule & INVALID:
                if not self.skip:
                    tally.read = at
                    return STOPPED
                tally.invalid += 1
                out[written] = POISON
                at += 1
                written += 1
                continue
            if rule & CONTEXTUAL and not settled:
                return NEEDS_CONTEXT
            at += length
            if rule & DROP or (rule & ATTACHED and (written == 0 or separates(out[written - 1]))):
                continue
            if point == c'\r' and at < size and text[at] == c'\n':
                continue
            tally.lines += rule & POINT == c'\n'
            written += encode(rule & POINT, out + written)
        tally.written = written
        return DONE

    def clean(self, const uint8_t[::1] text, uint8_t[::1] out, bint settled):
        """Clean `text` into `out`, which must hold `room(len(text))` bytes.

        Returns (size, lines, invalid bytes, skipped tokens), or None at a CONTEXTUAL character
        unless the text is `settled`. Where an invalid byte stops it, size is -1 - its offset.
        """
        cdef size_t size = text.shape[0]
        cdef Tally tally = Tally(0, 0, 0, 0)
        cdef int64_t skipped = 0
        cdef int outcome
        if out.shape[0] < room(size):
            raise ValueError("no room for the clean text")
        with nogil:
            outcome = self.run(&text[0], size, &out[0], settled, &tally)
            memset(&out[tally.written], c' ', PADDING)
            if tally.invalid and outcome == DONE:
                skipped = blank_poisoned(&out[0], tally.written)
        if outcome == NEEDS_CONTEXT:
            return None
        if outcome == STOPPED:
            return -1 - <int64_t>tally.read, tally.lines, 1, 0
        return tally.written + PADDING, tally.lines, tally.invalid, skipped


cpdef Py_ssize_t room(Py_ssize_t size):
    """Return the most that `size` bytes can become: lowercasing turns some 2 bytes into 3."""
    return size + size // 2 + PADDING + 16
