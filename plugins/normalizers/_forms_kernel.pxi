"""The compiled copy of the four normal forms.

Nearly all text is normal already, so the kernel runs Unicode's quick check (UAX #15, section 9), and skips
every byte with which no doubtful character begins. Where the check fails, it normalizes one *cluster*: a
character and the combining ones that follow it. No form reorders or composes across the edge of a cluster,
so the text around it is not affected.

In "cafe", U+0301, "!" the check fails at U+0301. The cluster "e", U+0301 gives two steps, which NFC composes
into one: "é", using up two characters. So "e" is replaced by "é", and U+0301 by nothing.
"""


def table_of_form(str form):
    """Each character's decomposition. It has the flag CHANGES unless the quick check says "yes"."""
    table, decompositions = CharacterTable(), _forms.decompositions(form.replace("C", "D"))
    table.set_strings(decompositions)
    table.flag(COMBINING, _unicode.COMBINING.ranges)
    for mark in _unicode.COMBINING:
        table.flag_each(_forms.combining_class(mark), mark)
    if form.endswith("D"):
        table.flag_each(CHANGES, decompositions)
        table.flag(CHANGES, [(FIRST_SYLLABLE, FIRST_SYLLABLE + SYLLABLES - 1)])
    else:
        table.flag_each(CHANGES, _forms.changed_by(form, decompositions))
        table.flag_each(CHANGES, {second for _, second in _forms.composites()})
        table.flag(CHANGES, [(FIRST_VOWEL, FIRST_VOWEL + VOWELS - 1), (NO_TAIL + 1, NO_TAIL + TAILS - 1)])
    return table


def table_of_composites():
    """A starter's string has pairs: a character that it composes with, and the composite."""
    table, strings = CharacterTable(), {}
    for (starter, second), composite in _forms.composites().items():
        strings[starter] = strings.get(starter, "") + second + composite
    table.set_strings(strings)
    return table


cdef dict FORMS = {
    form: DeferredTable(functools.partial(table_of_form, form)) for form in ("NFC", "NFD", "NFKC", "NFKD")
}
cdef DeferredTable COMPOSITES = DeferredTable(table_of_composites)


cdef class FormKernel(Rewriter):
    interface = INTERFACE

    cdef DeferredTable table
    cdef bint composes
    cdef ByteSet not_ascii

    def __cinit__(self, str form not None):
        self.table, self.composes = FORMS[form], form.endswith("C")
        for value in range(0x80, 0x100):
            add_byte(&self.not_ascii, value)

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef size_t at = find_byte(&self.not_ascii, text, 0, size)
        if at == size:
            return 0
        cdef const Table* table = self.table.load()
        cdef uint32_t entry, previous_rank = 0
        while at < size:
            if not has_byte(&table.flagged, text[at]):
                at, previous_rank = find_byte(&table.flagged, text, at, size), 0
                continue
            entry = table.entries[read_character(text, &at)]
            if entry & CHANGES or 0 < entry & RANK < previous_rank:
                at = cluster_end(table, COMBINING, text, at, size)
                self.normalize(table, text, cluster_start(self.table, COMBINING, text, at), at, edits)
            previous_rank = entry & RANK
        return 0

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        size = cluster_start(self.table, COMBINING, text, size)
        self.rewrite(text, size, edits)
        return size

    cdef int normalize(
        self, const Table* table, const byte* text, size_t start, size_t end, Edits* edits
    ) except -1 nogil:
        cdef size_t at = start
        edits.scratch.size = 0
        while at < end:
            put_parts(table, read_character(text, &at), &edits.scratch)
        sort_marks(table, &edits.scratch)
        if self.composes:
            compose(table, COMPOSITES.load(), &edits.scratch)
        return put_shares(edits, text, start)


cdef void compose(const Table* table, const Table* composites, Spans* scratch) noexcept nogil:
    """As `_compose`, in place."""
    cdef Step* steps = steps_in(scratch)
    cdef Step* starter = NULL
    cdef size_t i, kept = 0
    cdef uint32_t rank, composite
    for i in range(scratch.size):
        rank, composite = rank_of(table, steps[i].code), 0
        if starter and (starter == steps + kept - 1 or rank_of(table, steps[kept - 1].code) < rank):
            composite = composite_of(composites, starter.code, steps[i].code)
        if composite:
            starter[0] = Step(composite, starter.used + steps[i].used)
            continue
        if not rank:
            starter = steps + kept
        steps[kept] = steps[i]
        kept += 1
    scratch.size = kept


cdef inline uint32_t composite_of(const Table* composites, uint32_t starter, uint32_t code) noexcept nogil:
    """As `_composite`, with 0 for None."""
    cdef uint32_t i, lead = starter - FIRST_LEAD, vowel = code - FIRST_VOWEL, tail = code - NO_TAIL
    cdef uint32_t syllable = starter - FIRST_SYLLABLE
    if lead < LEADS and vowel < VOWELS:
        return FIRST_SYLLABLE + (lead * VOWELS + vowel) * TAILS
    if syllable < SYLLABLES and syllable % TAILS == 0 and 0 < tail < TAILS:
        return starter + tail
    cdef const uint32_t* pairs = string_of(composites, composites.entries[starter])
    for i in range(1, pairs[0], 2):
        if pairs[i] == code:
            return pairs[i + 1]
    return 0
