"""What Python does not offer of the C library's allocator."""

cdef extern from *:
    """
    #ifdef __GLIBC__
    #include <malloc.h>
    #else
    #define malloc_trim(pad) 0
    #endif
    """
    int malloc_trim(size_t pad) nogil


def trim():
    """Gives freed memory back to the system. glibc would keep all that parsing a file has used."""
    with nogil:
        malloc_trim(0)
