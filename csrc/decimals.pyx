"""Rows of float32 to and from lines of decimal text, whatever the locale."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.math cimport fabs, isfinite, pow, signbit
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.string cimport memchr, memcpy

from bits cimport load64

cdef enum:
    NARROW = 10  # The bytes of a number below 9, with its sign and a separator.
    WIDE = 48  # Of any float32.

cdef bytes triples = b"".join([b"%03d " % number for number in range(1000)])
cdef const char *TRIPLES = triples  # "000" to "999", four bytes apart.
cdef double[23] TENS = [float(10 ** <object>power) for power in range(23)]  # All that a double holds exactly.


cdef inline char *put_number(float value, char *out) noexcept nogil:
    """Write what `%f` would. Spoils the byte behind it."""
    cdef double size = fabs(value)
    cdef uint64_t millionths = 0
    out[0] = c'-'
    out += signbit(value) != 0
    if size < 1e9:
        # The product is exact, and adding 2^52 rounds it half to even into the low bits.
        size = size * 1e6 + 4503599627370496.0
        millionths = load64(&size) & ((<uint64_t>1 << 52) - 1)
        if millionths < 10_000_000:
            out[0] = c'0' + millionths // 1_000_000
            out += 1
        else:
            out += snprintf(out, WIDE, "%u", <unsigned>(millionths // 1_000_000))
    else:  # A float32 this large has no fraction.
        out += snprintf(out, WIDE, "%.0f", size)
        if not isfinite(size):
            return out
    cdef uint32_t fraction = millionths % 1_000_000
    out[0] = c'.'
    memcpy(out + 1, &TRIPLES[4 * (fraction // 1000)], 4)
    memcpy(out + 4, &TRIPLES[4 * (fraction % 1000)], 4)
    return out + 7


def format_rows(const float[:, ::1] rows, bytes labels, char separator):
    """Return a line for each row. `labels` is None, or holds a line for each row to begin with."""
    cdef const float *values = &rows[0, 0]
    cdef size_t k, row, columns = rows.shape[1], count = rows.shape[0] * columns, length
    cdef size_t left = 0 if labels is None else len(labels), wide = 0
    cdef const char *label = NULL if labels is None else PyBytes_AS_STRING(labels)
    cdef const char *end
    if not count or (label and labels.count(b"\n") != rows.shape[0]):
        raise ValueError("expected some numbers, and a label for each row")
    with nogil:
        for k in range(count):
            wide += not (-9 < values[k]) & (values[k] < 9)
    text = PyBytes_FromStringAndSize(NULL, left + NARROW * count + WIDE * wide)
    cdef char *start = PyBytes_AS_STRING(text)
    cdef char *out = start
    with nogil:
        for row in range(<size_t>rows.shape[0]):
            if label:
                end = <const char *>memchr(label, c'\n', left)
                length = end + 1 - label
                memcpy(out, label, length)
                out, label, left = out + length, end + 1, left - length
                (out - 1)[0] = separator
            for k in range(columns):
                out = put_number(values[row * columns + k], out)
                out[0] = separator
                out += 1
            (out - 1)[0] = c'\n'
    return memoryview(text)[: out - start]


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    return byte == c' ' or byte == c'\t'


cdef inline bint is_end(uint8_t byte) noexcept nogil:
    return byte == c'\n' or byte == c'\r'


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - c'0') < 10


cdef inline const uint8_t *get_number(const uint8_t *at, float *value) noexcept nogil:
    """Read a finite number that fills its field, and return where it ends, or else NULL."""
    cdef int negative = at[0] == c'-'
    cdef uint64_t digits = 0, full = 10**18
    cdef int64_t power = 0, exponent = 0
    cdef double size
    cdef bint shrinks
    at += negative | (at[0] == c'+')
    if not (is_digit(at[0]) or (at[0] == c'.' and is_digit(at[1]))):
        return NULL
    while is_digit(at[0]):
        if digits < full:
            digits = 10 * digits + (at[0] - c'0')
        else:
            power += 1
        at += 1
    if at[0] == c'.':
        at += 1
        while is_digit(at[0]):
            if digits < full:
                digits = 10 * digits + (at[0] - c'0')
                power -= 1
            at += 1
    if at[0] | 0x20 == c'e':
        shrinks = at[1] == c'-'
        at += 1 + (shrinks or at[1] == c'+')
        if not is_digit(at[0]):
            return NULL
        while is_digit(at[0]):
            exponent = min(10 * exponent + (at[0] - c'0'), 1_000_000_000)
            at += 1
        power += -exponent if shrinks else exponent
    size = <double>digits
    if -23 < power <= 0:
        size /= TENS[-power]
    elif digits:
        size *= pow(10, <double>power)
    value[0] = <float>size * (1 - 2 * negative)
    return at if isfinite(value[0]) and (is_blank(at[0]) or is_end(at[0])) else NULL


cdef inline const uint8_t *get_row(const uint8_t *at, float *row, size_t columns) noexcept nogil:
    """Read the rest of a line as `columns` numbers, and return its end, or else NULL."""
    cdef size_t k
    for k in range(columns):
        while is_blank(at[0]):
            at += 1
        at = get_number(at, &row[k])
        if not at:
            return NULL
    while is_blank(at[0]):
        at += 1
    return at if is_end(at[0]) else NULL


def parse_rows(const uint8_t[::1] text, size_t start, float[:, ::1] rows):
    """Read lines of one word and a row of numbers each, from byte `start`, until one is anything else.

    Returns where it stopped, the lines and the rows read, and their words, each with a newline behind it.
    """
    cdef size_t size = text.shape[0], count = 0, lines = 0, written = 0, length
    if start >= size or not is_end(text[size - 1]):
        raise ValueError("expected whole lines")
    cdef const uint8_t *at = &text[start]
    cdef const uint8_t *limit = &text[0] + size
    cdef const uint8_t *end
    words = PyBytes_FromStringAndSize(NULL, size - start)
    cdef char *out = PyBytes_AS_STRING(words)
    with nogil:
        while at < limit and count < <size_t>rows.shape[0]:
            end = at
            if not is_end(at[0]):
                length = 0
                while not (is_blank(at[length]) or is_end(at[length])):
                    length += 1
                end = get_row(at + length, &rows[count, 0], rows.shape[1])
                if not end:
                    break
                memcpy(out + written, at, length)
                out[written + length] = c'\n'
                written += length + 1
                count += 1
            at = end + 1 + (end[0] == c'\r' and end + 1 < limit and end[1] == c'\n')
            lines += 1
    return at - &text[0], lines, count, out[:written]
