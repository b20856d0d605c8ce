"""One kernel for all the normalizers that work on characters and on short clusters of them.

It holds no Unicode data. It asks the Python normalizer about each character and cluster when it first
meets one, and remembers the edits. `_joins(char)` says whether a character can affect the one before it
and the one after it; a cluster is a stretch of characters that are joined so.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy

from tokfw.kernel.base cimport INTERFACE, Edits, Rewriter, put_edit
from tokfw.kernel.buffers cimport Cursor, as_str, byte, character_start, read_character, seek
from tokfw.kernel.vectors cimport ByteSet, add_byte, find_byte, has_byte, read_shared, write_shared

cdef enum:
    # A character's state is these flags, and above them the place of its record if it has edits.
    KNOWN = 1
    JOINS_BEFORE = 2
    JOINS_AFTER = 4
    FLAG_BITS = 3
    # Threads read records while others add to them, so their memory never moves, and is bounded.
    # Clusters may fill half of it. What finds no room is asked of Python each time.
    MEMORY = 1 << 24
    UNRECORDED = 1
    CLUSTER_SLOTS = 1 << 16
    PROBES = 8
    LONGEST_RECORDED = 60


cdef class ClusterKernel(Rewriter):
    """A record is bytes: a text's size, the text, its number of edits, and each one's start, end and text."""

    interface = INTERFACE

    cdef object normalizer
    cdef uint32_t* states
    cdef uint32_t* clusters
    cdef byte* records
    cdef size_t used
    cdef ByteSet active

    def __cinit__(self, normalizer):
        self.normalizer, self.used = normalizer, UNRECORDED + 1
        self.states = <uint32_t*>calloc(0x110000, sizeof(uint32_t))
        self.clusters = <uint32_t*>calloc(CLUSTER_SLOTS, sizeof(uint32_t))
        self.records = <byte*>calloc(MEMORY, 1)
        if not (self.states and self.clusters and self.records):
            raise MemoryError
        for code in range(256):
            if code >= 0x80 or self.learn_character(code) != KNOWN:
                add_byte(&self.active, code)

    def __dealloc__(self):
        free(self.states)
        free(self.clusters)
        free(self.records)

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef size_t at = 0, start, end, following
        cdef uint32_t state, last, next_state
        while at < size:
            if text[at] < 0x80 and not has_byte(&self.active, text[at]):
                at = find_byte(&self.active, text, at, size)
                continue
            start = at
            state = last = self.state_of(read_character(text, &at))
            if state == KNOWN:
                continue
            end = following = at
            while end < size:
                next_state = self.state_of(read_character(text, &following))
                if not (last & JOINS_AFTER or next_state & JOINS_BEFORE):
                    break
                end, last = following, next_state
            if state & JOINS_BEFORE and start > 0:
                self.rewrite_cluster(text, character_start(text, start - 1), end, edits)
            elif end > at:
                self.rewrite_cluster(text, start, end, edits)
            elif state >> FLAG_BITS:
                self.replay(state >> FLAG_BITS, text, start, end, edits)
            at = end
        return 0

    cdef inline uint32_t state_of(self, uint32_t code) except 0 nogil:
        cdef uint32_t state = read_shared(self.states + code)
        return state if state else self.learn_character(code)

    cdef uint32_t learn_character(self, uint32_t code) except 0 with gil:
        cdef str char = chr(code)
        before, after = self.normalizer._joins(char)
        changes = list(self.normalizer.normalize(char))
        cdef uint32_t state = KNOWN | (JOINS_BEFORE if before else 0) | (JOINS_AFTER if after else 0)
        if changes:
            state |= self.record(char, changes, MEMORY) << FLAG_BITS
        write_shared(self.states + code, state)
        return state

    cdef int rewrite_cluster(self, const byte* text, size_t start, size_t end, Edits* edits) except -1 nogil:
        cdef size_t i, size = end - start
        cdef uint64_t hashed = 0
        cdef uint32_t* slot
        cdef uint32_t record
        if size > LONGEST_RECORDED:
            return self.ask(text, start, end, edits)
        for i in range(start, end):
            hashed = (hashed + text[i]) * 0x9E3779B97F4A7C15ULL
        for i in range(<size_t>PROBES):
            slot = self.clusters + ((hashed >> 48) + i) % CLUSTER_SLOTS
            record = read_shared(slot)
            if not record:
                return self.replay(self.learn_cluster(text + start, size, slot), text, start, end, edits)
            if self.records[record] == size and memcmp(self.records + record + 1, text + start, size) == 0:
                return self.replay(record, text, start, end, edits)
        return self.ask(text, start, end, edits)

    cdef uint32_t learn_cluster(self, const byte* text, size_t size, uint32_t* slot) except 0 with gil:
        cdef str cluster = as_str(text, size)
        cdef uint32_t record = self.record(cluster, list(self.normalizer.normalize(cluster)), MEMORY // 2)
        if record != UNRECORDED:
            write_shared(slot, record)
        return record

    cdef uint32_t record(self, str text, list changes, size_t limit) except 0:
        cdef bytes spelling = text.encode(), new
        cdef Cursor cursor = Cursor(spelling, 0, 0)
        cdef bytearray record = bytearray([len(spelling)]) + spelling + bytes([len(changes)])
        for start, end, replacement in changes:
            new = replacement.encode()
            if len(new) > 255:
                return UNRECORDED
            record += bytes([seek(&cursor, start), seek(&cursor, end), len(new)]) + new
        cdef size_t place = self.used, size = len(record)
        if place + size > limit:
            return UNRECORDED
        memcpy(self.records + place, <char*>record, size)
        self.used += size
        return place

    cdef inline int replay(
        self, uint32_t record, const byte* text, size_t start, size_t end, Edits* edits
    ) except -1 nogil:
        if record == UNRECORDED:
            return self.ask(text, start, end, edits)
        cdef const byte* count = self.records + record + 1 + self.records[record]
        cdef const byte* edit = count + 1
        for _ in range(count[0]):
            put_edit(edits, start + edit[0], start + edit[1], edit + 3, edit[2])
            edit += 3 + edit[2]
        return 0

    cdef int ask(self, const byte* text, size_t start, size_t end, Edits* edits) except -1 with gil:
        cdef Cursor cursor = Cursor(text, 0, start)
        cdef bytes new
        for first, last, replacement in self.normalizer.normalize(as_str(text + start, end - start)):
            new, start = replacement.encode(), seek(&cursor, first)
            put_edit(edits, start, seek(&cursor, last), new, len(new))
        return 0
