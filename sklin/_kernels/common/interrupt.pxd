# Lets Ctrl-C, or the failure of a sibling task, stop a loop that runs without the GIL.

from cpython.exc cimport PyErr_CheckSignals


cdef inline int check_interrupt() except -1 with gil:
    PyErr_CheckSignals()
    from sklin._threads import checkpoint
    checkpoint()
    return 0


cdef inline int count_work(Py_ssize_t* done, Py_ssize_t work) except -1 nogil:
    """Add `work` simple operations to a counter, and check for an interrupt every 2²⁴ of them.

    Taking the GIL can wait for another thread's whole time slice, so it must be rare.
    """
    done[0] += work
    if done[0] >> 24:
        done[0] = 0
        check_interrupt()
    return 0
