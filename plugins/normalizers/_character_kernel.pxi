"""The compiled copy of `BertNormalizer`, and of the normalizers that do only one of its steps.

BERT's normalizer changes so much of a text that the kernel writes the whole text anew, in one pass. ASCII
needs only a table of bytes, and other characters that no rule names are copied. The rest is done a
*cluster* at a time: a character and the marks that follow it, which NFD may have to sort.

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
    LONGEST_REPLACEMENT = 2  # in characters; the lower case of "İ" has two

cdef uint64_t EACH_BYTE = 0x0101010101010101ULL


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
    replaced = rules.get("replaced", {})
    if max(map(len, replaced.values()), default=0) > LONGEST_REPLACEMENT:
        raise ValueError("a replacement is too long for the kernel")
    table.flag_each(REPLACED, replaced)
    table.set_strings(replaced)
    return table


cdef class CharacterKernel(Rewriter):
    """`ascii` is what each ASCII character becomes. `rules()` gives the argument of `table_of`."""

    interface = INTERFACE

    cdef DeferredTable table
    cdef byte[256] ascii  # 0 where the table must decide
    cdef uint64_t case_bits  # what lowers eight capitals, or 0 if they stay

    def __cinit__(self, ascii, rules):
        self.table = DeferredTable(functools.partial(table_of, rules))
        for code in range(128):
            if len(ascii[code]) == 1 and ascii[code].isascii():
                self.ascii[code] = ord(ascii[code])
        printable = bytes(range(0x20, 0x7F))
        if self.ascii[0x20:0x7F] == printable.lower():
            self.case_bits = 0x20 * EACH_BYTE
        elif self.ascii[0x20:0x7F] != printable:
            raise ValueError("printable ASCII must stay as it is, or be lowered")

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef const Table* table = NULL
        cdef size_t at = 0, following
        cdef uint32_t entry
        cdef byte* out = room_for(edits, size)
        while at < size:  # `out` has room for the rest of the text as it is
            if self.ascii[text[at]]:
                if at + 8 <= size and is_printable(load(text + at)):
                    copy_lowered(out, text + at, self.case_bits)
                    at, out = at + 8, out + 8
                else:
                    out[0] = self.ascii[text[at]]
                    at, out = at + 1, out + 1
                continue
            if not table:
                table = self.table.load()
            following = at
            entry = table.entries[read_character(text, &following)]
            if not entry:
                memcpy(out, text + at, 4)
                at, out = following, out + (following - at)
                continue
            edits.text.size = out - edits.text.data
            if entry == PADDED:
                pad(text, at, following, edits)
            else:
                following = cluster_end(table, JOINING, text, following, size)
                convert_cluster(table, text, at, following, edits)
            at, out = following, room_for(edits, size - following)
        edits.text.size, edits.done, edits.changed = out - edits.text.data, size, True
        return check_growth(edits, edits.text.size)

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        size = cluster_start(self.table, JOINING, text, size)
        self.rewrite(text, size, edits)
        return size


cdef inline byte* room_for(Edits* edits, size_t size) except NULL nogil:
    reserve(&edits.text, size)
    return edits.text.data + edits.text.size


cdef inline uint64_t at_least(uint64_t eight, byte least) noexcept nogil:
    """For eight bytes of ASCII: the top bit of each that is not below `least`."""
    return (eight + (0x80 - least) * EACH_BYTE) & 0x80 * EACH_BYTE


cdef inline bint is_printable(uint64_t eight) noexcept nogil:
    return at_least(eight, 0x20) & ~at_least(eight, 0x7F) & ~eight == 0x80 * EACH_BYTE


cdef inline void copy_lowered(byte* out, const byte* text, uint64_t case_bits) noexcept nogil:
    """Copies eight bytes of ASCII, and sets the `case_bits` of its capitals."""
    cdef uint64_t eight
    memcpy(&eight, text, 8)
    eight |= (at_least(eight, c'A') & ~at_least(eight, c'Z' + 1)) >> 2 & case_bits
    memcpy(out, &eight, 8)


cdef inline int pad(const byte* text, size_t start, size_t end, Edits* edits) except -1 nogil:
    """A short cut for an ideograph that needs nothing but its spaces."""
    cdef byte* out = room_for(edits, 6)
    memcpy(out + 1, text + start, 4)
    out[0] = out[1 + end - start] = c' '
    return add_piece(edits, start, end, 2 + end - start)


cdef inline int add_piece(Edits* edits, size_t start, size_t end, size_t size) except -1 nogil:
    """Takes the bytes that have been written after the new text as the piece of one old character."""
    cdef size_t first = edits.text.size
    edits.text.size += size
    if edits.tracking and not size == end - start == character_size(edits.text.data[first]):
        put_span(&edits.old, start, end)
        put_span(&edits.new, first, first + size)
    return 0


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
    cdef size_t start, size
    cdef uint32_t entry
    cdef byte* out
    reserve(&edits.text, (4 * LONGEST_REPLACEMENT + 2) * edits.scratch.size)
    while at < end:
        start, out, size = at, edits.text.data + edits.text.size, 0
        entry = table.entries[read_character(text, &at)]
        if not entry & DROPPED:
            if entry & PADDED:
                size += write_character(out, c' ')
            size += finish(table, step.code, out + size)
            step += 1
            while not step.used:
                size += finish(table, step.code, out + size)
                step += 1
            if entry & PADDED:
                size += write_character(out + size, c' ')
        add_piece(edits, start, at, size)
    return 0


cdef inline size_t finish(const Table* table, uint32_t code, byte* out) noexcept nogil:
    """Does the steps after NFD to a character, and returns the size of what it has written."""
    cdef uint32_t i, entry = table.entries[code]
    cdef const uint32_t* new = string_of(table, entry)
    cdef size_t size = 0
    if entry & STRIPPED:
        return 0
    if not entry & REPLACED:
        return write_character(out, code)
    for i in range(new[0]):
        size += write_character(out + size, new[1 + i])
    return size
