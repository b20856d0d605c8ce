"""The compiled copy of `Precompiled`, with its graphemes and its walk through the trie.

The kernel skips the characters that are no key of the table and cannot bind a neighbour, since each of
those is a grapheme that stays as it is. It goes through the rest a grapheme at a time.

A replacement's steps wait in `edits.scratch`, because what is dropped right after it is added to its last
step. The invariant is that those steps stand for exactly the old text from `Waiting.start` to `Waiting.end`.

In "a½", U+0001, "b" the table turns "½" into the steps "1", "⁄" and "2", of which the first uses up one
character. It drops U+0001, so "2" now uses up one too. The steps become edits at the end of the text.
"""

cdef enum:
    # The classes in `grapheme_pattern`.
    CONTROL = 1 << 0
    PREPENDED = 1 << 1
    TRAILING = 1 << 2
    EXTENDING = 1 << 3
    PICTOGRAPH = 1 << 4
    JOINER = 1 << 5
    CONSONANT = 1 << 6
    LINKER = 1 << 7
    CONJUNCT_EXTENDING = 1 << 8
    LEAD = 1 << 9
    VOWEL = 1 << 10
    TAIL = 1 << 11
    SYLLABLE = 1 << 12
    OPEN_SYLLABLE = 1 << 13
    # As `binding_pattern`, but for the carriage return.
    BINDING = TRAILING | PREPENDED | LEAD | VOWEL | TAIL
    BASIC_PLANE = 0x10000

cdef enum:
    # The parts of a unit of the trie, as in _charsmap.py.
    ENDS_KEY = 0x100
    VALUE = 0x7FFFFFFF
cdef uint32_t LABEL = 0x800000FFU

cdef struct Text:
    const byte* data
    size_t size
    const Table* classes

cdef struct Waiting:
    size_t start, end


def table_of_classes():
    table = CharacterTable()
    for bits, members in [
        (CONTROL, _graphemes.CONTROLS),
        (PREPENDED, _graphemes.PREPENDED),
        (TRAILING, _graphemes.TRAILING),
        (EXTENDING, _graphemes.EXTENDING),
        (PICTOGRAPH, _graphemes.PICTOGRAPHS),
        (CONSONANT, _graphemes.CONSONANTS),
        (LINKER, _graphemes.LINKERS),
        (CONJUNCT_EXTENDING, _graphemes.CONJUNCT_EXTENDING),
        (LEAD, _graphemes.LEADS),
        (VOWEL, _graphemes.VOWELS),
        (TAIL, _graphemes.TAILS),
    ]:
        table.flag(bits, members.ranges)
    table.flag_each(JOINER, _graphemes.JOINER)
    table.flag(SYLLABLE, [(FIRST_SYLLABLE, FIRST_SYLLABLE + SYLLABLES - 1)])
    table.flag_each(OPEN_SYLLABLE, _graphemes.OPEN_SYLLABLES)
    return table


cdef DeferredTable CLASSES = DeferredTable(table_of_classes)


cdef class PrecompiledKernel(Rewriter):
    """A grapheme of up to `short_size` bytes is looked up whole."""

    interface = INTERFACE

    cdef object charsmap
    cdef bytes _units, _texts
    cdef const uint32_t* units
    cdef const byte* texts  # each ends in a NUL, which for the last is that of the bytes object
    cdef size_t unit_count, texts_size, root, short_size
    cdef bytearray _is_key
    cdef const byte* is_key  # for each character of the basic plane
    cdef ByteSet notable

    def __cinit__(self, charsmap, short_size):
        self.charsmap, self.root, self.short_size = charsmap, charsmap.root, short_size
        self._units, self._texts = charsmap.units.tobytes(), charsmap.texts
        self.units, self.unit_count = <const uint32_t*><const char*>self._units, len(charsmap.units)
        self.texts, self.texts_size = self._texts, len(self._texts)
        cdef byte* is_key
        cdef const byte* new
        cdef byte[4] spelling
        cdef uint32_t code
        self._is_key = bytearray(BASIC_PLANE)
        self.is_key = is_key = self._is_key
        for code in range(<uint32_t>BASIC_PLANE):
            is_key[code] = self.shortest_match(spelling, write_character(spelling, code), &new)
        for code in range(256):
            if code >= 0x80 or code == c'\r' or is_key[code]:
                add_byte(&self.notable, code)

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        self.convert(text, size, edits, False)
        return 0

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        return self.convert(text, size, edits, True)

    cdef Py_ssize_t convert(self, const byte* data, size_t size, Edits* edits, bint goes_on) except -1 nogil:
        """Returns how far it got. If the text goes on, that is before its last grapheme."""
        cdef Text text = Text(data, size, NULL)
        cdef Waiting waiting = Waiting(0, 0)
        cdef size_t at = 0, end
        edits.scratch.size = 0
        while at < size:
            end = self.skip(&text, at)
            if end == size:
                at = character_start(data, size - 1) if goes_on else size
                break
            if end > at:  # the last character that was skipped may start the grapheme
                at = character_start(data, end - 1)
            if not text.classes:
                text.classes = CLASSES.load()
            end = grapheme_end(&text, at)
            if goes_on and end == size:
                break
            self.convert_grapheme(data, at, end, &waiting, edits)
            at = end
        if goes_on and waiting.end == at:  # what follows may still add to the steps
            return waiting.start
        put_shares(edits, data, waiting.start)
        return at

    cdef inline Py_ssize_t skip(self, Text* text, size_t at) except -1 nogil:
        """The position of the next character that may be a key or bind a neighbour."""
        cdef const byte* data = text.data
        cdef size_t following
        cdef uint32_t code
        while at < text.size:
            if data[at] < 0x80:
                if has_byte(&self.notable, data[at]):
                    break
                at = at + 1 if data[at + 1] >= 0x80 else find_byte(&self.notable, data, at, text.size)
                continue
            if not text.classes:
                text.classes = CLASSES.load()
            following = at
            code = read_character(data, &following)
            if code >= BASIC_PLANE or self.is_key[code] or text.classes.entries[code] & BINDING:
                break
            at = following
        return at

    cdef inline int convert_grapheme(
        self, const byte* text, size_t at, size_t end, Waiting* waiting, Edits* edits
    ) except -1 nogil:
        cdef const byte* new
        cdef size_t size
        if character_size(text[at]) < end - at <= self.short_size:
            if self.shortest_match(text + at, end - at, &new):
                return replace(text, at, end, new, waiting, edits)
        while at < end:
            size = character_size(text[at])
            if self.shortest_match(text + at, size, &new):
                replace(text, at, at + size, new, waiting, edits)
            at += size
        return 0

    cdef inline bint shortest_match(self, const byte* key, size_t size, const byte** new) except -1 nogil:
        """Whether a start of the key has a replacement. If so, `new` is set to it."""
        cdef size_t i, start, node = self.root
        cdef uint32_t unit
        for i in range(size):
            node ^= key[i]
            if node >= self.unit_count:
                self.refuse(key, size)
            unit = self.units[node]
            if not key[i] or unit & LABEL != key[i]:
                break
            node ^= (unit >> 10) << (8 if unit & 0x200 else 0)
            if unit & ENDS_KEY:
                start = self.units[node] & VALUE if node < self.unit_count else self.texts_size + 1
                if start > self.texts_size or is_continuation(self.texts[start]):
                    self.refuse(key, size)
                new[0] = self.texts + start
                return True
        return False

    cdef int refuse(self, const byte* key, size_t size) except -1 with gil:
        """The trie is damaged on this key's way. The Python twin has the words for that."""
        self.charsmap.shortest_match(key[:size])
        raise AssertionError("the kernel has found damage in a charsmap where Python finds none")


cdef int replace(
    const byte* text, size_t start, size_t end, const byte* new, Waiting* waiting, Edits* edits
) except -1 nogil:
    """As `_steps`, for one replacement."""
    cdef size_t i, at = 0, length = 0
    for i in range(start, end):
        length += not is_continuation(text[i])
    if new[0] or start > waiting.end or not edits.scratch.size:
        put_shares(edits, text, waiting.start)
        waiting.start = start
        if not new[0]:
            put_step(&edits.scratch, NO_CHARACTER, 0)
    while new[at]:
        put_step(&edits.scratch, read_character(new, &at), length > 0)
        length -= length > 0
    steps_in(&edits.scratch)[edits.scratch.size - 1].used += length
    waiting.end = end
    return 0


cdef inline uint32_t class_at(const Text* text, size_t at) noexcept nogil:
    return text.classes.entries[read_character(text.data, &at)] if at < text.size else CONTROL


cdef inline size_t after(const Text* text, size_t at) noexcept nogil:
    return at + character_size(text.data[at])


cdef inline size_t run_end(const Text* text, size_t at, uint32_t classes) noexcept nogil:
    while class_at(text, at) & classes:
        at = after(text, at)
    return at


cdef inline size_t grapheme_end(const Text* text, size_t at) noexcept nogil:
    """As `grapheme_pattern`."""
    cdef uint32_t classes = class_at(text, at)
    cdef bint is_crlf
    if classes & CONTROL:
        is_crlf = text.data[at] == c'\r' and at + 1 < text.size and text.data[at + 1] == c'\n'
        return after(text, at) + is_crlf
    while classes & PREPENDED and not class_at(text, after(text, at)) & CONTROL:
        at = after(text, at)
        classes = class_at(text, at)
    if classes & (LEAD | VOWEL | TAIL | SYLLABLE):
        at = hangul_end(text, at)
    elif classes & PICTOGRAPH:
        at = emoji_end(text, after(text, at))
    elif classes & CONSONANT:
        at = conjunct_end(text, after(text, at))
    else:
        at = after(text, at)
    return run_end(text, at, TRAILING)


cdef inline size_t hangul_end(const Text* text, size_t start) noexcept nogil:
    cdef size_t at = run_end(text, start, LEAD)
    cdef uint32_t classes = class_at(text, at)
    if classes & (VOWEL | OPEN_SYLLABLE):
        return run_end(text, run_end(text, after(text, at), VOWEL), TAIL)
    if classes & SYLLABLE:
        return run_end(text, after(text, at), TAIL)
    return at if at > start else run_end(text, at, TAIL)


cdef inline size_t emoji_end(const Text* text, size_t end) noexcept nogil:
    """Takes each further pictograph that a joiner binds to the one that ends at `end`."""
    cdef size_t at = run_end(text, end, EXTENDING)
    while class_at(text, at) & JOINER and class_at(text, after(text, at)) & PICTOGRAPH:
        end = after(text, after(text, at))
        at = run_end(text, end, EXTENDING)
    return end


cdef inline size_t conjunct_end(const Text* text, size_t end) noexcept nogil:
    """Takes each further consonant that a linker binds to the one that ends at `end`."""
    cdef size_t at = end
    cdef uint32_t classes, passed = 0
    while True:
        classes = class_at(text, at)
        if classes & (LINKER | CONJUNCT_EXTENDING):
            at, passed = after(text, at), passed | classes
        elif classes & CONSONANT and passed & LINKER:
            end = at = after(text, at)
            passed = 0
        else:
            return end
