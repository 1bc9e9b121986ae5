"""Records to and from lines of a word, a context and a value."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.float cimport FLT_MAX, FLT_MIN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.string cimport memchr, memcmp, memcpy

from bits cimport mix
from tile cimport Record

from array import array

from glovetools._native.buffers import allocate

cdef enum:
    MAX_FIELDS = 16
    NUMBER_ROOM = 24  # Bytes.
    MAX_DIGITS = 19  # All that 64 bits hold.

cdef double[MAX_DIGITS + 1] TENS = [float(10 ** <object>power) for power in range(MAX_DIGITS + 1)]

cdef struct Field:
    const char *text
    size_t size


cdef inline char *put_value(float value, char *out) noexcept nogil:
    """Write the fewest decimals that read back as `value`."""
    cdef char[NUMBER_ROOM] reverse
    cdef int places = 0, size = 0
    cdef uint64_t digits
    if not 1e-5 <= value < 1e9:
        return out + snprintf(out, NUMBER_ROOM, "%.10g", <double>value)
    digits = <int64_t>(value * TENS[0] + 0.5)
    while <float>(<int64_t>digits / TENS[places]) != value:
        places += 1
        digits = <int64_t>(value * TENS[places] + 0.5)
    while digits or size <= places:
        reverse[size] = c'0' + digits % 10
        digits //= 10
        size += 1
    while size:
        out[0] = c'.'
        out += size == places
        size -= 1
        out[0] = reverse[size]
        out += 1
    return out


@cython.final
cdef class Labels:
    """The text that stands for each id, from 1."""

    cdef bytes text
    cdef const char *start
    cdef int64_t[::1] ends

    def __init__(self, list labels):
        self.start = self.text = b"".join(labels)
        self.ends = array("q", bytes(8 * (len(labels) + 1)))
        cdef Py_ssize_t k
        for k in range(len(labels)):
            self.ends[k + 1] = self.ends[k] + len(labels[k])

    cdef inline size_t size(self, int32_t id) except 0 nogil:
        """Return a label's bytes, with its separator."""
        if not 1 <= id < self.ends.shape[0]:
            with gil:
                raise IndexError(id)
        return self.ends[id] - self.ends[id - 1] + 1

    cdef inline char *put(self, int32_t id, char separator, char *out) noexcept nogil:
        cdef size_t size = self.ends[id] - self.ends[id - 1]
        memcpy(out, self.start + self.ends[id - 1], size)
        out[size] = separator
        return out + size + 1


def format_lines(const uint8_t[::1] data, Labels rows not None, Labels columns not None, char separator):
    """Return a line for each record."""
    cdef const Record *records = <const Record *>&data[0]
    cdef size_t k, count = data.shape[0] // sizeof(Record), room = count * NUMBER_ROOM
    with nogil:
        for k in range(count):
            room += rows.size(records[k].row) + columns.size(records[k].column)
    text = PyBytes_FromStringAndSize(NULL, room)
    cdef char *start = PyBytes_AS_STRING(text)
    cdef char *out = start
    with nogil:
        for k in range(count):
            out = columns.put(records[k].column, separator, rows.put(records[k].row, separator, out))
            out = put_value(<float>records[k].value, out)
            out[0] = c'\n'
            out += 1
    return memoryview(text)[: out - start]


cdef inline bint is_blank(char byte) noexcept nogil:
    return byte == c' ' or byte == c'\t'


cdef inline const char *skip_padding(const char *at, const char *end, char separator) noexcept nogil:
    while at < end and is_blank(at[0]) and (separator == c' ' or at[0] != separator):
        at += 1
    return at


cdef inline bint separates(char byte, char separator) noexcept nogil:
    return byte == separator or (separator == c' ' and byte == c'\t')


cdef const char *skip_quoted(const char *start, const char *end, char separator) noexcept nogil:
    """Return the end of the field that a quote opens, or `start` if that quote is just a character."""
    cdef const char *at = start + 1
    while at < end:
        at += 1
        if (at - 1)[0] == c'"':
            if at == end or at[0] != c'"':
                return at if at == end or at[0] == separator or is_blank(at[0]) else start
            at += 1
    return start


cdef int split(const char *at, const char *end, char separator, bint quoting, Field *fields) noexcept nogil:
    """Find a line's fields, with their quotes and without padding. Empty ones at the end do not count."""
    cdef int k, count = 0
    cdef const char *start
    for k in range(MAX_FIELDS):
        start = at = skip_padding(at, end, separator)
        if quoting and at < end and at[0] == c'"':
            at = skip_quoted(at, end, separator)
        while at < end and not separates(at[0], separator):
            at += 1
        fields[k] = Field(start, at - start)
        while fields[k].size and is_blank(start[fields[k].size - 1]):
            fields[k].size -= 1
        if fields[k].size:
            count = k + 1
        if at == end:
            return count
        at += 1
    while at < end and (at[0] == separator or is_blank(at[0])):
        at += 1
    return count if at == end else MAX_FIELDS


cdef inline int split_any(const char *at, const char *end, char separator, Field *fields) noexcept nogil:
    """Between blanks a quote is most often part of a word, so it groups only where it has to."""
    cdef int count = split(at, end, separator, not is_blank(separator), fields)
    return split(at, end, separator, True, fields) if count > 3 and is_blank(separator) else count


def split_line(bytes line, char separator):
    """Return a line's fields as `Parser` sees them."""
    cdef Field[MAX_FIELDS] fields
    cdef const char *text = line
    cdef int k, count = split_any(text, text + len(line), separator, fields)
    return [fields[k].text[: fields[k].size] for k in range(count)]


cdef inline double get_value(Field field, char separator, int *marks) except? -1:
    """Return a field's number, or -1 if it has none. `marks` gathers the decimal marks seen."""
    cdef uint64_t digits = 0
    cdef size_t k, places = 0
    if separator == c';':
        for k in range(field.size):
            marks[0] |= (field.text[k] == c'.') | (field.text[k] == c',') << 1
        if marks[0] == 3:  # One of the two must separate thousands.
            return -1
    for k in range(min(field.size, <size_t>MAX_DIGITS)):
        if <uint8_t>(field.text[k] - c'0') < 10:
            digits = 10 * digits + (field.text[k] - c'0')
        elif field.text[k] == c'.' and not places and k + 1 < field.size:
            places = field.size - k - 1
        else:
            break
    else:
        if 0 < field.size <= MAX_DIGITS:
            return digits / TENS[places]
    text = field.text[: field.size].strip(b'"')
    try:  # Spreadsheets use semicolons where the comma is the decimal mark.
        return float(text.replace(b",", b".") if separator == c';' else text)
    except ValueError:
        return -1


cdef inline int32_t get_id(Field field) noexcept nogil:
    """Return a field's whole number, or 0 if it has none."""
    cdef int32_t id = 0
    cdef size_t k
    for k in range(field.size):
        if k == 9 or <uint8_t>(field.text[k] - c'0') >= 10:
            return 0
        id = 10 * id + (field.text[k] - c'0')
    return id


cdef struct Spelling:
    const char *text
    uint32_t size, hash
    int64_t line
    double total


@cython.final
cdef class Spellings:
    """Numbers the distinct fields from 1, as they appear."""

    cdef list texts  # Keeps each spelling's text alive.
    cdef uint8_t[::1] memory
    cdef Spelling *entries
    cdef uint32_t[::1] slots

    def __init__(self):
        self.texts = []
        self.grow(1024)

    def __len__(self):
        return len(self.texts)

    def __iter__(self):
        """Yield each one's text, its first line, and the sum of the values beside it."""
        for k in range(len(self.texts)):
            yield self.texts[k], self.entries[k].line, self.entries[k].total

    cdef grow(self, size_t slots):
        cdef uint8_t[::1] memory = allocate(slots // 2 * sizeof(Spelling))
        cdef size_t k, at
        self.slots = allocate(4 * slots).cast("I")
        for k in range(<size_t>len(self.texts)):
            (<Spelling *>&memory[0])[k] = self.entries[k]
            at = self.entries[k].hash & (slots - 1)
            while self.slots[at]:
                at = (at + 1) & (slots - 1)
            self.slots[at] = k + 1
        self.memory, self.entries = memory, <Spelling *>&memory[0]

    cdef int32_t add(self, Field field, int64_t line, double value) except -1:
        cdef uint64_t hash = 0
        cdef size_t k, mask = self.slots.shape[0] - 1
        cdef Spelling *entry
        for k in range(field.size):
            hash = (hash + <uint8_t>field.text[k]) * 0x100000001B3ULL
        hash = <uint32_t>mix(hash, field.size)
        k = hash & mask
        while self.slots[k]:
            entry = &self.entries[self.slots[k] - 1]
            if entry.hash == hash and entry.size == field.size:
                if not memcmp(entry.text, field.text, field.size):
                    entry.total += value
                    return self.slots[k]
            k = (k + 1) & mask
        text = field.text[: field.size]
        self.entries[len(self.texts)] = Spelling(PyBytes_AS_STRING(text), field.size, hash, line, value)
        self.texts.append(text)
        self.slots[k] = len(self.texts)
        if 2 * <size_t>len(self.texts) > mask:
            self.grow(2 * (mask + 1))
        return len(self.texts)


@cython.final
cdef class Parser:
    """Reads lines of up to `fields` fields, with the row, the column and any value at `places`.

    Rows and columns go to `spellings` or, if that is None, are numbers from 1 to `rows` and `columns`.
    """

    cdef char separator
    cdef int marks, fields, needed, row_place, column_place, value_place
    cdef int32_t rows, columns
    cdef Spellings spellings
    cdef readonly int64_t line  # The number of the last line looked at.
    cdef readonly int64_t entries  # Lines that were not empty. Those whose value is 0 give no record.

    def __init__(self, char separator, int fields, places, line, Spellings spellings, rows=0, columns=0):
        if min(places) < 0:
            raise ValueError("a place is negative")
        self.separator, self.fields, self.needed, self.line = separator, fields, max(places) + 1, line
        self.row_place, self.column_place, self.value_place = [*places, -1][:3]
        self.spellings, self.rows, self.columns = spellings, rows, columns

    def parse(self, bytes text):
        """Return the records of whole lines, and the first line that is wrong, or None."""
        cdef const char *at = text
        cdef const char *limit = at + len(text)
        cdef const char *end
        cdef Field[MAX_FIELDS] fields
        cdef Field row, column
        cdef Record record
        cdef int found
        data = allocate(sizeof(Record) * (text.count(b"\n") + 1))
        cdef uint8_t[::1] out = data
        cdef size_t size = 0
        while at < limit:
            end = <const char *>memchr(at, c'\n', limit - at)
            end = end if end else limit
            self.line += 1
            found = split_any(at, end, self.separator, fields)
            if found:
                if not self.needed <= found <= self.fields:
                    break
                row, column = fields[self.row_place], fields[self.column_place]
                if not row.size or not column.size:
                    break
                record.value = 1
                if self.value_place >= 0:
                    record.value = get_value(fields[self.value_place], self.separator, &self.marks)
                if record.value and not FLT_MIN <= record.value <= FLT_MAX:
                    break
                if self.spellings is None:
                    record.row, record.column = get_id(row), get_id(column)
                    if not (1 <= record.row <= self.rows and 1 <= record.column <= self.columns):
                        break
                elif record.value:
                    record.row = self.spellings.add(row, self.line, record.value)
                    record.column = self.spellings.add(column, self.line, record.value)
                self.entries += 1
                if record.value:
                    memcpy(&out[size], &record, sizeof(Record))
                    size += sizeof(Record)
            at = end + 1
        else:
            return data[:size], None
        return data[:size], at[: end - at]
