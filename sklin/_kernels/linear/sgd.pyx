"""Stochastic gradient descent and passive-aggressive steps, for several models in one pass."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cython cimport final
from libc.math cimport INFINITY, fabs, isfinite, pow, sqrt
from libc.stdint cimport int32_t, uint64_t

from sklin._kernels.common.hints cimport prefetch
from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.common.random cimport random_below, random_bits
from sklin._kernels.linear.lazy_weights cimport (
    Weights,
    add_row,
    fold,
    is_finite,
    multiply,
    pay_debts,
    row_dot,
    shrink,
    tally,
)
from sklin._kernels.linear.matrix cimport Matrix, Row
from sklin._kernels.linear.pointwise cimport (
    Expansion,
    hinge_loss,
    huber_loss,
    insensitive_loss,
    log_loss,
    modified_huber_loss,
    square_of,
    squared_loss,
)

cdef enum:
    HINGE, PERCEPTRON, SQUARED_HINGE, LOG, MODIFIED_HUBER
    SQUARED, HUBER, INSENSITIVE, SQUARED_INSENSITIVE
cdef enum:
    CONSTANT, OPTIMAL, INVSCALING, ADAPTIVE, PA1, PA2
cdef enum:
    AHEAD = 6  # rows between asking for one and using it
    DENSITY_SAMPLE = 64
    TAIL = 64  # the last rows, which show whether a run ends out of control

LOSSES = {
    "hinge": HINGE,
    "perceptron": PERCEPTRON,
    "squared_hinge": SQUARED_HINGE,
    "log_loss": LOG,
    "modified_huber": MODIFIED_HUBER,
    "squared_error": SQUARED,
    "huber": HUBER,
    "epsilon_insensitive": INSENSITIVE,
    "squared_epsilon_insensitive": SQUARED_INSENSITIVE,
}
SCHEDULES = {
    "constant": CONSTANT,
    "optimal": OPTIMAL,
    "invscaling": INVSCALING,
    "adaptive": ADAPTIVE,
    "pa1": PA1,
    "pa2": PA2,
}

cdef double MAX_SLOPE = 1e12  # relative to the target, if that is over one
cdef double MOSTLY_ZEROS = 0.1  # a share of non-zeros below which the intercept may be slowed
cdef double SLOWEST = 0.01  # the intercept's least pace
cdef double FORGETTING = 1.0 / 64
cdef double CHANCE_AGREEMENT = 0.05  # gradients of mean zero stay below this 99% of the time


cdef struct Memory:  # what a model keeps between calls besides its slopes: a row of `memory`
    double intercept, mean_intercept
    double averaged  # steps in the mean
    double density  # the share of non-zeros in the rows so far
    double drift, energy  # running means of the intercept's gradient and its square


cdef struct Model:
    Weights w
    Memory* memory
    double label, label_weight
    double eta, intercept_sum
    double loss, penalty  # summed over this epoch
    double best
    Py_ssize_t stalls
    bint running


cdef inline Expansion _expand(int loss, double z, double y, double epsilon) noexcept nogil:
    if loss == HINGE:
        return hinge_loss(z, y, 1)
    if loss == PERCEPTRON:
        return hinge_loss(z, y, 0)
    if loss == SQUARED_HINGE:
        return square_of(hinge_loss(z, y, 1))
    if loss == LOG:
        return log_loss(z, y)
    if loss == MODIFIED_HUBER:
        return modified_huber_loss(z, y)
    if loss == HUBER:
        return huber_loss(z, y, epsilon)
    if loss == INSENSITIVE:
        return insensitive_loss(z, y, epsilon)
    if loss == SQUARED_INSENSITIVE:
        return square_of(insensitive_loss(z, y, epsilon))
    return squared_loss(z, y)


cdef inline double _intercept_pace(Memory* memory, double gradient) noexcept nogil:
    """The share of its step that the intercept takes.

    Beside rare features it moves far more often than any slope, and its jitter costs accuracy.
    So there it is slowed, but only while its gradients cancel: while they agree it is far off.
    """
    if memory.density >= MOSTLY_ZEROS:
        return 1
    cdef double agreement = memory.drift * memory.drift / memory.energy if memory.energy else 0
    memory.drift += FORGETTING * (gradient - memory.drift)
    memory.energy += FORGETTING * (gradient * gradient - memory.energy)
    return max(agreement - CHANCE_AGREEMENT, SLOWEST)


@final
cdef class Run:
    """Models that visit the same rows in the same order. `Recipe` describes the settings."""

    cdef Matrix X
    cdef const double[::1] y, weight
    cdef bint weighted, intercept, watch_penalty
    cdef bint moves_together  # one pass over a row updates all the models
    cdef int loss, schedule
    cdef double epsilon, alpha, l1, l2, eta0, power, average_from, intercept_pull, t, t0
    cdef Model* models
    cdef Py_ssize_t n_models, stride, work
    cdef double* scratch
    cdef double* lanes  # a row's products with the models, and then their moves
    cdef int32_t* columns
    cdef Py_ssize_t* order
    cdef readonly bint finite
    cdef readonly bint clipped  # whether a slope was, in the tail
    cdef readonly double last_loss  # the mean over the tail

    def __init__(
        self, Matrix X, y, weight, recipe, double t, double[:, :] slopes,
        double[:, :] means, double[:, ::1] memory, labels,
    ):
        """Updates the last three arrays in place. `means` is None without averaging.

        For sparse X, `slopes` and `means` may be transposed parts of zero-padded tables.
        `labels` is None for regression, or for each model its class in y and that class's weight.
        """
        cdef Py_ssize_t k, p = X.n_columns
        cdef Model* model
        self.X, self.y, self.t, self.finite = X, y, t, True
        if weight is not None:
            self.weight, self.weighted = weight, True
        (
            self.loss, self.epsilon, self.schedule, self.eta0, self.power, self.alpha,
            self.l1, self.l2, self.intercept, self.intercept_pull, self.average_from,
        ) = recipe
        if self.schedule == OPTIMAL:  # the first step is the size of a typical weight
            self.t0 = pow(self.alpha, -0.75)
        self.n_models = slopes.shape[0]
        self.models = <Model*>_allocate(self.n_models, sizeof(Model))
        self.order = <Py_ssize_t*>_allocate(X.n_rows, sizeof(Py_ssize_t))
        self.stride = slopes.strides[1] // sizeof(double) if p > 1 else 1
        cdef Py_ssize_t width = max(self.stride, self.n_models)
        self.moves_together = self.stride > 1 and not self.l1 and means is None
        self.scratch = <double*>_allocate(p * (1 + width * (self.l1 > 0)), sizeof(double))
        self.lanes = <double*>_allocate(width, sizeof(double))
        if self.stride > 1:
            self.columns = <int32_t*>_allocate(p, sizeof(int32_t))
        cdef double density = self.density()
        for k in range(self.n_models):
            model = self.models + k
            model.memory = <Memory*>&memory[k, 0]
            model.memory.density += (density - model.memory.density) / (1 + (t - 1) / X.n_rows)
            model.w.size, model.w.values, model.w.scale = p, &slopes[k, 0], 1
            model.w.stride = self.stride
            if self.l1:
                model.w.paid = self.scratch + p + (k if self.stride > 1 else k * p)
            model.eta, model.best, model.running = self.eta0, INFINITY, True
            if labels is not None:
                model.label, model.label_weight = labels[k]
            else:
                model.label, model.label_weight = -1, 1
            if means is not None:
                model.w.sums = &means[k, 0]
                model.intercept_sum = model.memory.mean_intercept * model.memory.averaged
                multiply(&model.w, model.w.sums, model.memory.averaged)

    def __dealloc__(self):
        PyMem_Free(self.models)
        PyMem_Free(self.scratch)
        PyMem_Free(self.lanes)
        PyMem_Free(self.columns)
        PyMem_Free(self.order)

    def train(self, seed, Py_ssize_t max_epochs, tol, Py_ssize_t patience, held_out, report):
        """Run until every model has stopped. Returns the epochs made.

        A `seed` shuffles the rows. `held_out` is None, or marks rows that only score the models.
        `report` is None, or is called with each epoch, model and criterion.
        """
        cdef Py_ssize_t n = self.X.n_rows, n_training = 0, last = n, i, k, epoch = 0
        cdef const unsigned char[::1] marks = held_out
        cdef bint shuffle = seed is not None, stops = tol is not None, reports = report is not None
        cdef bint validates = held_out is not None
        cdef double tolerance = tol or 0, criterion
        cdef uint64_t state = seed or 0
        cdef Py_ssize_t running = self.n_models
        cdef Model* model
        state = random_bits(&state) + <uint64_t>self.t  # a stream is shuffled anew at each call
        self.watch_penalty = (stops or reports) and not validates and self.l1 + self.l2 > 0
        with nogil:
            for i in range(n):
                if validates and marks[i]:
                    last -= 1
                    self.order[last] = i
                else:
                    self.order[n_training] = i
                    n_training += 1
            while running and epoch < max_epochs and self.finite:
                epoch += 1
                for i in range(1, n_training if shuffle else 0):
                    k = random_below(&state, i + 1)
                    self.order[i], self.order[k] = self.order[k], self.order[i]
                self.run_epoch(n_training)
                for k in range(self.n_models):
                    model = self.models + k
                    if model.running and (stops or reports):
                        criterion = (model.loss + model.penalty) / n_training
                        if validates:
                            criterion = -self.score(model, n_training)
                        if reports:
                            with gil:
                                report(epoch, k, -criterion if validates else criterion)
                        if stops:
                            self.judge(model, criterion, tolerance, patience)
                            running -= not model.running
            for k in range(self.n_models):
                self.finish(self.models + k)
        return epoch

    cdef int run_epoch(self, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t position, i, k
        cdef Model* model
        cdef Row row, everything = Row(self.X.n_columns, NULL, NULL)
        cdef double eta = 0, square_norm, z, move
        for k in range(self.n_models):
            model = self.models + k
            model.loss = model.penalty = 0
            if self.watch_penalty and model.running:
                tally(&model.w, everything, 1)
        for position in range(count):
            if position + AHEAD < count:
                i = self.order[position + AHEAD]
                self.X.prefetch_row(i, self.order[min(position + 2 * AHEAD, count - 1)])
                prefetch(&self.y[i])
                if self.weighted:
                    prefetch(&self.weight[i])
            if position == max(count - TAIL, 0):
                self.clipped, self.last_loss = False, 0
            i = self.order[position]
            row = self.X.row(i, self.scratch) if self.moves_together else self.row(i)
            square_norm = -1
            if self.schedule == OPTIMAL:
                eta = 1 / (self.alpha * (self.t0 + self.t - 1))
            elif self.schedule == INVSCALING:
                eta = self.eta0 / (
                    sqrt(sqrt(self.t)) if self.power == 0.25 else pow(self.t, self.power)
                )
            if self.stride > 1:
                self.X.times(i, i + 1, self.models.w.values, self.stride, self.lanes)
            for k in range(self.n_models):
                model, move = self.models + k, 0
                if model.running:
                    z = self.lanes[k] if self.stride > 1 else row_dot(row, model.w.values)
                    move = self.step(model, row, i, z, eta or model.eta, &square_norm)
                self.lanes[k] = move
            if self.moves_together:
                self.X.add_transposed(i, i + 1, self.lanes, self.stride, self.models.w.values)
            self.t += 1
            count_work(&self.work, (16 + row.size) * self.n_models)
        for k in range(self.n_models):
            model = self.models + k
            if model.running:
                fold(&model.w)
                if model.w.paid:
                    pay_debts(&model.w, everything)
                self.finite &= isfinite(model.memory.intercept) and is_finite(&model.w)
                count_work(&self.work, model.w.size)
        self.last_loss /= min(count, TAIL)
        return 0

    cdef inline Row row(self, Py_ssize_t i) noexcept nogil:
        """Row i, with columns that index the weights."""
        cdef Row row = self.X.row(i, self.scratch)
        cdef int32_t stride = self.stride
        cdef Py_ssize_t j
        if stride > 1:
            for j in range(row.size):
                self.columns[j] = stride * row.columns[j]
            row.columns = self.columns
        return row

    cdef inline double step(
        self, Model* model, Row row, Py_ssize_t i, double z, double eta, double* square_norm
    ) noexcept nogil:
        """Learn from row i, whose product with the values is z. Returns the multiple to add.

        `square_norm` is the row's, or negative until a model needs it.
        """
        cdef Weights* w = &model.w
        cdef Memory* memory = model.memory
        cdef double y = self.y[i], weight = self.weight[i] if self.weighted else 1
        if model.label >= 0:
            weight *= model.label_weight if y == model.label else 1
            y = 1 if y == model.label else -1
        z *= w.scale
        cdef Expansion loss = _expand(self.loss, z + memory.intercept, y, self.epsilon)
        cdef double slope = loss.slope, change, move = 0
        if not fabs(z) < INFINITY:  # any bad value in the row shows, even times zero
            self.finite = False
        if weight:
            model.loss += loss.value + self.intercept_pull * memory.intercept
            self.last_loss += loss.value
        if self.watch_penalty:
            model.penalty += w.scale * (self.l1 * w.absolutes + self.l2 * w.scale * w.squares / 2)

        if slope and square_norm[0] < 0 and (self.schedule >= PA1 or self.watch_penalty):
            square_norm[0] = row_dot(Row(row.size, row.values, NULL), row.values)
        if slope and self.schedule == PA1:  # in an empty row, the intercept is the only feature
            slope *= min(1.0, loss.value / (eta * (square_norm[0] or 1)))
        elif slope and self.schedule == PA2:
            slope *= loss.value / (eta * square_norm[0] + 0.5)
        elif fabs(slope) > MAX_SLOPE * max(1.0, fabs(y)):
            slope = (MAX_SLOPE if slope > 0 else -MAX_SLOPE) * max(1.0, fabs(y))
            self.clipped |= weight > 0
        slope *= weight

        if self.l2:
            change = max(0.0, 1 - eta * self.l2)
            z *= change
            shrink(w, change)
        if w.paid and self.watch_penalty and row.columns:
            tally(w, row, -1)
        if slope:
            move = slope * (-eta / w.scale)
            if not self.moves_together:
                add_row(w, move, row)
            if self.watch_penalty and not w.paid:
                w.squares += move * (2 * z / w.scale + move * square_norm[0])
        if w.paid:
            w.debt += eta * self.l1
            pay_debts(w, row)
            if self.watch_penalty:
                tally(w, row, 1)
        slope += self.intercept_pull
        if self.intercept and slope:
            change = eta * _intercept_pace(memory, slope)
            if model.label < 0:  # an offset in y must be learnt, and steps this short do no harm
                change = max(change, min(eta, SLOWEST))
            memory.intercept -= change * slope
        if w.sums and self.t >= self.average_from:
            w.scale_sum += w.scale
            model.intercept_sum += memory.intercept
            memory.averaged += 1
        return move

    cdef double score(self, Model* model, Py_ssize_t first) noexcept nogil:
        """The weighted accuracy or R² on the rows that follow the training rows in `order`."""
        cdef double total = 0, errors = 0, mean = 0, squares = 0, weight, y, z, before
        cdef Py_ssize_t position, i
        for position in range(first, self.X.n_rows):
            i = self.order[position]
            y, weight = self.y[i], self.weight[i] if self.weighted else 1
            z = row_dot(self.row(i), model.w.values) + model.memory.intercept
            total += weight
            if model.label >= 0:
                errors += weight * ((z > 0) != (y == model.label))
            elif weight:
                errors += weight * (z - y) * (z - y)
                before = y - mean
                mean += weight / total * before
                squares += weight * before * (y - mean)
        if model.label >= 0:
            return 1 - errors / total
        return 1 - errors / squares if squares else <double>(errors == 0)

    cdef void judge(
        self, Model* model, double criterion, double tol, Py_ssize_t patience
    ) noexcept nogil:
        """Stop a model, or shorten its steps, once its criterion has stalled for long enough."""
        model.stalls = model.stalls + 1 if criterion > model.best - tol else 0
        model.best = min(model.best, criterion)
        if model.stalls >= patience:
            model.running = self.schedule == ADAPTIVE and model.eta > 1e-6
            model.eta, model.stalls = model.eta / 5, 0

    cdef void finish(self, Model* model) noexcept nogil:
        """Turn the sums back into means."""
        if model.w.sums and model.memory.averaged:
            model.memory.mean_intercept = model.intercept_sum / model.memory.averaged
            multiply(&model.w, model.w.sums, 1 / model.memory.averaged)

    cdef double density(self) noexcept:
        """The share of non-zeros in some evenly spaced rows."""
        cdef Py_ssize_t n = self.X.n_rows, count = min(n, DENSITY_SAMPLE), found = 0, i, j
        cdef Row row
        for i in range(count):
            row = self.X.row(i * n // count, self.scratch)
            for j in range(row.size):
                found += row.values[j] != 0
        return found / <double>(count * self.X.n_columns)


cdef void* _allocate(Py_ssize_t count, size_t size) except NULL:
    cdef void* block = PyMem_Calloc(count, size)
    if not block:
        raise MemoryError
    return block
