# The weights of stochastic gradient descent, on which a step costs only as much as its row.
#
# The weights are scale · values, so the L2 penalty changes one number (Bottou, 2012). Their sum
# over the steps so far is sums + scale_sum · values (Xu, 2011). The L1 penalty is a debt that grows
# at every step, and that a weight pays when its feature next occurs (Tsuruoka, Tsujii and
# Ananiadou, 2009).

from libc.math cimport fabs

from sklin._kernels.linear.matrix cimport Row
from sklin._kernels.linear.vectors cimport axpy, dot, sparse_axpy, sparse_dot


cdef struct Weights:
    Py_ssize_t size
    Py_ssize_t stride  # in all three arrays; a sparse row's columns come multiplied by it
    double* values
    double scale
    double* sums  # NULL without averaging
    double scale_sum
    double* paid  # the L1 penalty's net change to each weight, or NULL without one
    double debt
    double squares, absolutes  # of `values`, which the caller keeps up if it needs them


cdef inline double row_dot(Row row, const double* v) noexcept nogil:
    """The next step waits on this, so even the last few terms get accumulators of their own."""
    cdef double sums[4]
    cdef Py_ssize_t lane, i = row.size & ~15, head = i
    if row.columns:
        return sparse_dot(row.values, row.columns, v, row.size)
    for lane in range(4):
        sums[lane] = 0
    while i + 4 <= row.size:
        for lane in range(4):
            sums[lane] += row.values[i + lane] * v[i + lane]
        i += 4
    cdef double rest = dot(row.values + i, <double>0, v + i, row.size & 3)
    return dot(row.values, <double>0, v, head) + (sums[0] + sums[1] + (sums[2] + sums[3]) + rest)


cdef inline void row_axpy(double a, Row row, double* v) noexcept nogil:
    if row.columns:
        sparse_axpy(a, row.values, row.columns, v, row.size)
    else:
        axpy(a, row.values, <double>0, v, row.size)


cdef inline void add_row(Weights* w, double a, Row row) noexcept nogil:
    """values += a · row, which leaves the past steps' sum as it is."""
    row_axpy(a, row, w.values)
    if w.scale_sum:
        row_axpy(-a * w.scale_sum, row, w.sums)


cdef inline void shrink(Weights* w, double factor) noexcept nogil:
    """A small scale makes the values large, and the sums then cancel, so it is folded in."""
    w.scale *= factor
    if w.scale < 1e-5:
        fold(w)


cdef inline void multiply(Weights* w, double* array, double factor) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(w.size):
        array[j * w.stride] *= factor


cdef inline bint is_finite(Weights* w) noexcept nogil:
    cdef Py_ssize_t j, found = 0
    for j in range(w.size):
        found += not fabs(w.values[j * w.stride]) < 1e150
    return not found


cdef inline void fold(Weights* w) noexcept nogil:
    """Make `values` the weights themselves, and `sums` their sum."""
    cdef Py_ssize_t j
    cdef double scale = w.scale
    if w.scale_sum:
        for j in range(w.size):
            w.sums[j * w.stride] += w.scale_sum * w.values[j * w.stride]
    if scale != 1:
        multiply(w, w.values, scale)
    w.squares *= scale * scale
    w.absolutes *= scale
    w.scale, w.scale_sum = 1, 0


cdef inline double _payment(double value, double paid, double debt, double inverse) noexcept nogil:
    """What the L1 penalty adds to a value. It stops at zero."""
    cdef double down = (debt + paid) * inverse, up = (debt - paid) * inverse
    cdef double fall = -down if down < value else -value, rise = up if up < -value else -value
    return fall if value > 0 else rise if value < 0 else 0


cdef inline void pay_debts(Weights* w, Row row) noexcept nogil:
    """Charge the features that occur in the row, or all of them if it has no values.

    A stored zero is no occurrence, so dense and sparse storage give the same weights.
    """
    cdef double* values = w.values
    cdef double* paid = w.paid
    cdef double scale = w.scale, inverse = 1 / scale, debt = w.debt, past = w.scale_sum, change
    cdef Py_ssize_t i, j
    if row.values and not row.columns and not past:  # the same, in a form that vectorises
        for j in range(row.size):
            change = _payment(values[j], paid[j], debt, inverse)
            change = change if row.values[j] != 0 else 0
            values[j] += change
            paid[j] += change * scale
        return
    for i in range(row.size):
        if not row.values or row.values[i] != 0:
            j = row.columns[i] if row.columns else i * w.stride
            change = _payment(values[j], paid[j], debt, inverse)
            values[j] += change
            paid[j] += change * scale
            if past:
                w.sums[j] -= change * past


cdef inline void tally(Weights* w, Row row, double sign) noexcept nogil:
    """Add the values at the row's features to the two norms, or take them off."""
    cdef double squares[4]
    cdef double absolutes[4]
    cdef double value
    cdef Py_ssize_t i = 0, lane
    for lane in range(4):
        squares[lane] = absolutes[lane] = 0
    while not row.columns and w.stride == 1 and i + 4 <= row.size:
        for lane in range(4):
            squares[lane] += w.values[i + lane] * w.values[i + lane]
            absolutes[lane] += fabs(w.values[i + lane])
        i += 4
    while i < row.size:
        value = w.values[row.columns[i] if row.columns else i * w.stride]
        squares[0] += value * value
        absolutes[0] += fabs(value)
        i += 1
    if not row.columns:
        w.squares = w.absolutes = 0
    w.squares += sign * (squares[0] + squares[1] + squares[2] + squares[3])
    w.absolutes += sign * (absolutes[0] + absolutes[1] + absolutes[2] + absolutes[3])
