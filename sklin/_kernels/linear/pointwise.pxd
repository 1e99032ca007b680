# The one definition of each loss of a score z. They are inlined, so a caller pays only for the
# fields that it reads, and a loop over rows vectorises.

from libc.math cimport INFINITY, fabs

from sklin._kernels.linear.elementary cimport exp, log, log1p


cdef struct Expansion:
    double value
    double slope  # the derivative in z
    double curvature  # the second derivative, or its expectation where the loss is not convex


cdef inline Expansion squared_loss(double z, double y) noexcept nogil:
    """½ (z − y)²."""
    return Expansion((z - y) * (z - y) / 2, z - y, 1)


cdef inline Expansion log_loss(double z, double y) noexcept nogil:
    """log(1 + exp(−y z)), for y = ±1."""
    cdef double margin = y * z
    cdef double odds = exp(-fabs(margin))  # of the less likely class
    cdef double likelier = 1 / (1 + odds)
    return Expansion(
        log1p(odds) - (margin if margin < 0 else 0),
        -y * (likelier if margin < 0 else odds * likelier),
        odds * likelier * likelier,
    )


cdef inline Expansion hinge_loss(double z, double y, double margin) noexcept nogil:
    """max(margin − y z, 0), for y = ±1. The perceptron's margin is 0, so the kink has a slope."""
    return Expansion(margin - y * z, -y, 0) if y * z <= margin else Expansion(0, 0, 0)


cdef inline Expansion insensitive_loss(double z, double y, double epsilon) noexcept nogil:
    """max(|z − y| − epsilon, 0)."""
    cdef double excess = fabs(z - y) - epsilon
    return Expansion(excess, 1 if z > y else -1, 0) if excess > 0 else Expansion(0, 0, 0)


cdef inline Expansion square_of(Expansion kinked) noexcept nogil:
    """The square of either of those two."""
    return Expansion(
        kinked.value * kinked.value, 2 * kinked.value * kinked.slope, 2 * fabs(kinked.slope)
    )


cdef inline Expansion modified_huber_loss(double z, double y) noexcept nogil:
    """The squared hinge, continued as a line where y z < −1."""
    return Expansion(-4 * y * z, -4 * y, 0) if y * z < -1 else square_of(hinge_loss(z, y, 1))


cdef inline Expansion huber_loss(double z, double y, double epsilon) noexcept nogil:
    """The squared loss, continued as a line where |z − y| > epsilon."""
    if fabs(z - y) <= epsilon:
        return squared_loss(z, y)
    return Expansion(epsilon * (fabs(z - y) - epsilon / 2), epsilon if z > y else -epsilon, 0)


# The rest are half the deviance of a Tweedie distribution, less a term in y alone.

cdef inline Expansion poisson_loss(double z, double y) noexcept nogil:
    """Power 1, with the mean exp(z)."""
    cdef double mean = exp(z)
    return Expansion(mean - y * z, mean - y, mean)


cdef inline Expansion gamma_loss(double z, double y) noexcept nogil:
    """Power 2, with the mean exp(z)."""
    cdef double ratio = y * exp(-z)
    return Expansion(z + ratio, 1 - ratio, ratio)


cdef inline Expansion tweedie_loss(double z, double y, double power) noexcept nogil:
    """Any other power, with the mean exp(z). It is convex for powers between 1 and 2."""
    cdef double a = exp((2 - power) * z), b = a * (y * exp(-z))
    cdef double share = power - 1 if fabs(power - 1.5) < 0.5 else 0
    return Expansion(a * (1 / (2 - power)) - b * (1 / (1 - power)), a - b, a + share * (b - a))


cdef inline Expansion identity_link_loss(double z, double y, double power) noexcept nogil:
    """Any power but 0, with the mean z, which must be positive."""
    cdef double log_mean = log(z)
    cdef Expansion of_log
    if not z > 1e-300:
        return Expansion(INFINITY, 0, 0)
    if power == 1:
        of_log = poisson_loss(log_mean, y)
    elif power == 2:
        of_log = gamma_loss(log_mean, y)
    else:
        of_log = tweedie_loss(log_mean, y, power)
    return Expansion(of_log.value, of_log.slope / z, exp(-power * log_mean))
