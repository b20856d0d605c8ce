"""The functions of vectors.h."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

cdef extern from "tokfw/kernel/vectors.h" nogil:
    void prefetch "tokfw_prefetch"(const void* address)
    bint likely "tokfw_likely"(bint condition)
    int lowest_bit "tokfw_lowest_bit"(uint64_t bits)
    int highest_bit "tokfw_highest_bit"(uint64_t bits)
    uint64_t load "tokfw_load"(const uint8_t* data)
    const uint64_t FIRST_BYTES "tokfw_first_bytes"[16][2]

    # What one thread wrote before `write_shared`, another sees after `read_shared`.
    uint32_t read_shared "tokfw_read_shared"(uint32_t* address)
    void write_shared "tokfw_write_shared"(uint32_t* address, uint32_t value)

    ctypedef struct ByteSet "tokfw_ByteSet":
        pass

    void add_byte "tokfw_add_byte"(ByteSet* members, uint8_t value)
    bint has_byte "tokfw_has_byte"(const ByteSet* members, uint8_t value)
    # The position of the first member from `at` on, or `size`.
    size_t find_byte "tokfw_find_byte"(const ByteSet* members, const uint8_t* text, size_t at, size_t size)

    ctypedef struct Masks "tokfw_Masks":
        uint64_t letter, upper, digit, white, space, newline, apostrophe, slash, odd

    # Describes 64 bytes, or returns false if the processor has no vectors.
    bint classify "tokfw_classify"(const uint8_t* text, Masks* masks)
    # The least of one or more values. Seven times UINT32_MAX must follow them.
    uint32_t lowest "tokfw_lowest"(const uint32_t* values, size_t count)
    # Narrows UCS-2 up to its first character that is not ASCII, and returns how many it copied.
    size_t copy_ascii "tokfw_copy_ascii"(uint8_t* out, const uint16_t* text, size_t count)
