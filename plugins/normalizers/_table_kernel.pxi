"""Tables of Unicode data for the normalizers' kernels: some flags and one string for each code point.

The data comes from the Python normalizers, so the two cannot drift apart. Filling a table takes a few
milliseconds, and text in ASCII seldom needs one, so a kernel holds a `DeferredTable`, which fills it at the
first use. A table never changes once a kernel has seen it, so threads share it without a lock.

In the table of NFC, "é" has no flag, as it may stay, and the string "e", U+0301. U+0301 has its combining
class, 230, and a flag that says that it may change the character before it.
"""

cdef enum:
    CODE_POINTS = 0x110000
    FLAG_BITS = 16
    POOL_SIZE = 1 << (32 - FLAG_BITS)

cdef struct Table:
    # An entry's low bits are flags. Its high bits are 0, or the index in `pool` of the character's string.
    uint32_t entries[CODE_POINTS]
    # Each string is its length, and then its code points.
    uint32_t pool[POOL_SIZE]
    # The first byte of each character that has a flag.
    ByteSet flagged


cdef inline const uint32_t* string_of(const Table* table, uint32_t entry) noexcept nogil:
    """The entry's string, which is empty if it has none."""
    return table.pool + (entry >> FLAG_BITS)


cdef class CharacterTable:
    """Starts out empty. It takes memory only for the pages that are written."""

    cdef Table* table
    cdef size_t pool_used

    def __cinit__(self):
        self.table, self.pool_used = <Table*>calloc(1, sizeof(Table)), 1  # the empty string comes first
        if not self.table:
            raise MemoryError

    def __dealloc__(self):
        free(self.table)

    def flag(self, uint32_t bits, ranges):
        """Sets these bits for the code points in some inclusive ranges."""
        cdef uint32_t code, first, last
        cdef byte[4] spelling
        for first, last in ranges:
            for code in range(first, min(last + 1, <uint32_t>CODE_POINTS)):
                self.table.entries[code] |= bits
                if code == first or code < 0x80 or code % 64 == 0:  # where the first byte can change
                    write_character(spelling, code)
                    add_byte(&self.table.flagged, spelling[0])

    def flag_each(self, uint32_t bits, characters):
        self.flag(bits, [(code, code) for code in map(ord, characters)])

    def set_strings(self, dict strings not None):
        """Gives each key, a character that has no string yet, its value."""
        cdef str string
        cdef Py_UCS4 character
        for key, string in strings.items():
            if self.pool_used + 1 + len(string) > POOL_SIZE:
                raise ValueError("the strings do not fit in the table")
            self.table.entries[ord(key)] |= self.pool_used << FLAG_BITS
            self.table.pool[self.pool_used] = len(string)
            self.pool_used += 1
            for character in string:
                self.table.pool[self.pool_used] = character
                self.pool_used += 1


cdef class DeferredTable:
    """The `CharacterTable` that `build()` returns, from the moment when a kernel first needs it."""

    cdef object build
    cdef dict built
    cdef const Table* table
    cdef uint32_t ready

    def __cinit__(self, build):
        self.build, self.built = build, {}

    cdef inline const Table* load(self) except NULL nogil:
        if not read_shared(&self.ready):
            self.fill()
        return self.table

    cdef int fill(self) except -1 with gil:
        # Several threads may build a table at once. All of them then use the one that was stored first.
        self.table = (<CharacterTable?>self.built.setdefault("first", self.build())).table
        write_shared(&self.ready, True)
        return 0
