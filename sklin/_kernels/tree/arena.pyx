"""Memory that is handed out piece by piece and released all at once."""

import numpy as np

cdef enum:
    FIRST_CHUNK = 1 << 16
    LAST_CHUNK = 1 << 22


cdef class Arena:
    """Its memory comes from NumPy, which asks for huge pages and so spares most page faults."""

    def __cinit__(self):
        self.arrays = []
        self.chunk = FIRST_CHUNK

    cdef void* take(self, Py_ssize_t size) except NULL nogil:
        """`size` bytes, not cleared, aligned for doubles."""
        size = max((size + 7) & ~7, 8)
        if size > self.left:
            with gil:
                if 2 * size > self.chunk:
                    return self.new_array(size)
                self.cursor, self.left = self.new_array(self.chunk), self.chunk
                self.chunk = min(2 * self.chunk, LAST_CHUNK)
        self.left -= size
        self.cursor += size
        return self.cursor - size

    cdef char* new_array(self, Py_ssize_t size) except NULL:
        array = np.empty(size, np.uint8)
        cdef unsigned char[::1] view = array
        self.arrays.append(array)
        return <char*>&view[0]
