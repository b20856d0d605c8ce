"""A text that is UTF-8 already."""

cimport cython

from tokfw.kernel.buffers cimport as_str


@cython.final
cdef class Utf8:
    """Compiled batches take it in the place of a str. Its maker vouches for the bytes."""

    def __len__(self):
        return self.size

    def __str__(self):
        return as_str(self.data, self.size)
