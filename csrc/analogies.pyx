"""The best answers to many analogies, from cosines that they share."""

from libc.stdint cimport int64_t


cdef inline float score(float a, float b, float c, bint multiply, float epsilon) noexcept nogil:
    cdef float one = 1, half = 0.5
    if multiply:
        return (one + b) * half * (one + c) * half / ((one + a) * half + epsilon)
    return b - a + c


def improve(
    const float[:, ::1] cosines,
    int64_t first,
    const int64_t[::1] words,
    const int64_t[:, ::1] questions,
    bint multiply,
    float epsilon,
    float[::1] best,
    int64_t[::1] answers,
):
    """Update `best` and `answers` with the candidates whose ids begin at `first`.

    `cosines` has a row for each of `words` and a column for each candidate. A question is three of those
    rows, for "a is to b as c is to". Its own words are no answer, nor is a column of NaN.
    """
    cdef Py_ssize_t q, k, size = cosines.shape[1]
    cdef const float *a
    cdef const float *b
    cdef const float *c
    cdef float top, value
    cdef int better
    with nogil:
        for q in range(questions.shape[0]):
            a, b, c = &cosines[questions[q, 0], 0], &cosines[questions[q, 1], 0], &cosines[questions[q, 2], 0]
            top, better = best[q], 0
            for k in range(size):  # The compiler vectorises this, and it nearly always finds nothing.
                better |= -(score(a[k], b[k], c[k], multiply, epsilon) > top)
            if not better:
                continue
            for k in range(size):
                value = score(a[k], b[k], c[k], multiply, epsilon)
                if value > top and first + k not in (
                    words[questions[q, 0]], words[questions[q, 1]], words[questions[q, 2]]
                ):
                    top = best[q] = value
                    answers[q] = first + k
