"""A text that is UTF-8 already."""

cimport cython

from tokfw.kernel.buffers cimport as_str


@cython.final
cdef class Utf8:
    """A view of bytes that compiled batches take in the place of a str, which spares decoding them.

    The kernel that makes one must have checked that the bytes are valid UTF-8. `owner` keeps them alive.
    """

    def __len__(self):
        return self.size

    def __str__(self):
        return as_str(self.data, self.size)
