"""The compiled copy of `BertNormalizer`, and of the normalizers that do only one of its steps.

BERT's normalizer changes so much of a text that the kernel writes the whole text anew, in one pass. ASCII
goes through a table of bytes, and other characters that have no entry in the table are copied. The rest is
done a *cluster* at a time: a character and the marks that follow it, which NFD may have to sort.

The invariant for offsets is that each old character gives one piece of the new text. A piece that is one
character of the same size needs no record, since every position in it stays what it was.

In "Né猫", "N" becomes "n" with no record. "é" is taken apart into "e" and U+0301, of which the mark is
stripped, so its piece is "e". The piece of "猫" is " 猫 ".
"""

cdef enum:
    DROPPED = CHANGES << 1
    PADDED = CHANGES << 2
    STRIPPED = CHANGES << 3
    REPLACED = CHANGES << 4  # without this flag, a character's string is its decomposition
    # Marks are sorted across a character that is dropped.
    JOINING = COMBINING | DROPPED


def table_of(rules):
    """A table for the rules, which apply in this order. Each is optional.

    `dropped` and `padded` are ranges: those characters vanish, and these get a space on each side.
    `decomposed` is a dict that turns on NFD. Then the characters in the ranges `stripped` vanish, and the
    dict `replaced` applies. No character may be a key of both dicts.
    """
    table, rules = CharacterTable(), rules()
    table.flag(DROPPED, rules.get("dropped", ()))
    table.flag(PADDED, rules.get("padded", ()))
    if "decomposed" in rules:
        table.set_strings(rules["decomposed"])
        table.flag(CHANGES, [(FIRST_SYLLABLE, FIRST_SYLLABLE + SYLLABLES - 1)])
        for mark in _unicode.COMBINING:
            table.flag_each(COMBINING | _forms.combining_class(mark), mark)
    table.flag(STRIPPED, rules.get("stripped", ()))
    table.flag_each(REPLACED, rules.get("replaced", {}))
    table.set_strings(rules.get("replaced", {}))
    return table


cdef class CharacterKernel(Rewriter):
    """`ascii` is what each ASCII character becomes. `rules()` gives the argument of `table_of`."""

    interface = INTERFACE

    cdef DeferredTable table
    cdef byte[256] ascii  # 0 where the table must decide

    def __cinit__(self, ascii, rules):
        self.table = DeferredTable(functools.partial(table_of, rules))
        for code in range(128):
            if len(ascii[code]) == 1 and ascii[code].isascii():
                self.ascii[code] = ord(ascii[code])

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef const byte* ascii = self.ascii
        cdef const Table* table = NULL
        cdef size_t at = 0, following
        cdef byte* out
        while at < size:
            reserve(&edits.text, size - at)
            out = edits.text.data + edits.text.size
            while at < size:
                out[0] = ascii[text[at]]
                if out[0]:
                    at, out = at + 1, out + 1
                    continue
                if not table:
                    table = self.table.load()
                following = at
                if table.entries[read_character(text, &following)]:
                    break
                memcpy(out, text + at, 4)
                at, out = following, out + (following - at)
            edits.text.size = out - edits.text.data
            if at < size:
                following = cluster_end(table, JOINING, text, following, size)
                convert_cluster(table, text, at, following, edits)
                at = following
        edits.done, edits.changed = size, True
        return check_growth(edits, edits.text.size)

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        size = cluster_start(self.table, JOINING, text, size)
        self.rewrite(text, size, edits)
        return size


cdef inline int convert_cluster(
    const Table* table, const byte* text, size_t start, size_t end, Edits* edits
) except -1 nogil:
    cdef size_t at = start
    cdef uint32_t code
    edits.scratch.size = 0
    while at < end:
        code = read_character(text, &at)
        if table.entries[code] & DROPPED:
            continue
        if table.entries[code] & REPLACED:
            put_step(&edits.scratch, code, 1)
        else:
            put_parts(table, code, &edits.scratch)
    if edits.scratch.size > 1:
        sort_marks(table, &edits.scratch)
    put_step(&edits.scratch, 0, 1)  # ends the last character's share
    return write_pieces(table, text, start, end, steps_in(&edits.scratch), edits)


cdef inline int write_pieces(
    const Table* table, const byte* text, size_t at, size_t end, const Step* step, Edits* edits
) except -1 nogil:
    """Each old character that is not dropped takes the next step, and those after it that use up nothing."""
    cdef Bytes* out = &edits.text
    cdef size_t start, first
    cdef uint32_t entry
    while at < end:
        start, first = at, out.size
        entry = table.entries[read_character(text, &at)]
        if not entry & DROPPED:
            if entry & PADDED:
                put_character(out, c' ')
            finish(table, step.code, out)
            step += 1
            while not step.used:
                finish(table, step.code, out)
                step += 1
            if entry & PADDED:
                put_character(out, c' ')
        if edits.tracking and not (out.size - first == at - start == character_size(out.data[first])):
            put_span(&edits.old, start, at)
            put_span(&edits.new, first, out.size)
    return 0


cdef inline int finish(const Table* table, uint32_t code, Bytes* out) except -1 nogil:
    """The steps after NFD."""
    cdef uint32_t i, entry = table.entries[code]
    cdef const uint32_t* new = string_of(table, entry)
    if entry & STRIPPED:
        return 0
    if not entry & REPLACED:
        return put_character(out, code)
    for i in range(new[0]):
        put_character(out, new[1 + i])
    return 0


cdef inline int put_character(Bytes* out, uint32_t code) except -1 nogil:
    reserve(out, 4)
    out.size += write_character(out.data + out.size, code)
    return 0
