"""The compiled copy of `Step`, `shares` and `decompose`, for the kernels that take characters apart."""

cdef enum:
    # The flags that all tables of decompositions have.
    RANK = 0xFF  # the combining class
    COMBINING = 1 << 8
    CHANGES = 1 << 9
    # Hangul syllables are computed, as section 3.12 of the Unicode Standard describes.
    FIRST_SYLLABLE = 0xAC00
    FIRST_LEAD = 0x1100
    FIRST_VOWEL = 0x1161
    NO_TAIL = 0x11A7
    LEADS = 19
    VOWELS = 21
    TAILS = 28
    SYLLABLES = LEADS * VOWELS * TAILS
    NO_CHARACTER = 0x110000

cdef struct Step:
    # A new character, and how many old ones it uses up. It has a Span's size, to fit in `Edits.scratch`.
    uint32_t code, used


cdef inline Step* steps_in(const Spans* scratch) noexcept nogil:
    return <Step*>scratch.data


cdef inline int put_step(Spans* steps, uint32_t code, uint32_t used) except -1 nogil:
    reserve(steps, 1)
    steps_in(steps)[steps.size] = Step(code, used)
    steps.size += 1
    return 0


cdef inline uint32_t rank_of(const Table* table, uint32_t code) noexcept nogil:
    return table.entries[code] & RANK


cdef inline int put_parts(const Table* table, uint32_t code, Spans* steps) except -1 nogil:
    """As `decompose_character`."""
    cdef const uint32_t* parts = string_of(table, table.entries[code])
    cdef uint32_t i, syllable = code - FIRST_SYLLABLE
    if syllable < SYLLABLES:
        put_step(steps, FIRST_LEAD + syllable // (VOWELS * TAILS), 1)
        put_step(steps, FIRST_VOWEL + syllable // TAILS % VOWELS, 0)
        return put_step(steps, NO_TAIL + syllable % TAILS, 0) if syllable % TAILS else 0
    for i in range(parts[0]):
        put_step(steps, parts[1 + i], i == 0)
    return 0 if parts[0] else put_step(steps, code, 1)


cdef inline int sort_marks(const Table* table, Spans* steps) except -1 nogil:
    """Sorts each run of marks by combining class."""
    cdef size_t i, start = 0
    cdef uint32_t rank, previous = 0
    cdef bint is_sorted = True
    for i in range(steps.size + 1):
        rank = rank_of(table, steps_in(steps)[i].code) if i < steps.size else 0
        if not rank:
            if not is_sorted:
                counting_sort(table, steps, start, i)
            start, is_sorted = i + 1, True
        elif rank < previous:
            is_sorted = False
        previous = rank
    return 0


cdef inline int counting_sort(const Table* table, Spans* steps, size_t start, size_t end) except -1 nogil:
    """Takes linear time however long the run is, and keeps the order of marks of one class."""
    reserve(steps, end - start)
    cdef Step* run = steps_in(steps) + start
    cdef Step* copy = <Step*>memcpy(steps_in(steps) + steps.size, run, (end - start) * sizeof(Step))
    cdef uint32_t[RANK + 1] places
    cdef uint32_t rank, total = 0
    cdef size_t i
    memset(places, 0, sizeof(places))
    for i in range(end - start):
        places[rank_of(table, copy[i].code)] += 1
    for rank in range(<uint32_t>RANK + 1):
        places[rank], total = total, total + places[rank]
    for i in range(end - start):
        rank = rank_of(table, copy[i].code)
        run[places[rank]] = copy[i]
        places[rank] += 1
    return 0


cdef inline int put_shares(Edits* edits, const byte* text, size_t at) except -1 nogil:
    """As `edits(old, shares(steps))`, for the steps in `edits.scratch` and the old text from `at` on."""
    cdef byte[4] spelling
    cdef size_t i, start, size
    cdef Step step
    for i in range(edits.scratch.size):
        step, start = steps_in(&edits.scratch)[i], at
        size = 0 if step.code == NO_CHARACTER else write_character(spelling, step.code)
        # A step that uses up nothing is inserted, and so belongs to the character before it.
        if not step.used or read_character(text, &at) != step.code:
            put_edit(edits, start, at, spelling, size)
        if step.used > 1:
            start = at
            for _ in range(step.used - 1):
                at += character_size(text[at])
            put_edit(edits, start, at, spelling, 0)
    edits.scratch.size = 0
    return 0


cdef inline Py_ssize_t cluster_start(
    DeferredTable table, uint32_t joining, const byte* text, size_t end
) except -1 nogil:
    """The start of the last character before `end` that has none of the `joining` flags, or else 0."""
    cdef size_t at
    while end:
        end = at = character_start(text, end - 1)
        if c' ' <= text[at] <= c'~' or not table.load().entries[read_character(text, &at)] & joining:
            break
    return end


cdef inline size_t cluster_end(
    const Table* table, uint32_t joining, const byte* text, size_t end, size_t size
) noexcept nogil:
    """The end of the characters from `end` on that have one of the `joining` flags."""
    cdef size_t following = end
    while end < size and table.entries[read_character(text, &following)] & joining:
        end = following
    return end
