"""Memory for tables that are read at random. pages.h says why it is faster than `calloc`'s."""

from libc.string cimport memcpy

cdef extern from "tokfw/kernel/pages.h" nogil:
    void* table_or_null "tokfw_new_table"(size_t size)
    # `size` must be the one that the table was made with. NULL is allowed.
    void free_table "tokfw_free_table"(void* table, size_t size)


cdef inline void* new_table(size_t size) except NULL nogil:
    """Zeroed memory that starts at a cache line."""
    cdef void* table = table_or_null(size)
    if not table:
        with gil:
            raise MemoryError
    return table


cdef inline void* moved(void* table, size_t used, size_t size, size_t new_size) except NULL nogil:
    """A new table that starts with the `used` bytes of an old one, which it frees."""
    cdef void* new = new_table(new_size)
    if used:
        memcpy(new, table, used)
    free_table(table, size)
    return new
