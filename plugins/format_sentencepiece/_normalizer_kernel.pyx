"""The compiled copy of `SentencePieceNormalizer` and of `Charsmap.matches`.

The kernel skips ASCII with which no match can start, and at each other character looks for a spared piece,
a key of the charsmap, or a space. Whether a space is extra depends only on the match before it, so each
edit is put at once. Only the spaces at the end of the text are taken back afterwards.

In " a  b " the prefix "▁" is put first. The first space comes after it, and the third after another
space, so both are dropped. That gives "▁a▁b▁", and the last "▁" is taken back.
"""

from libc.stdint cimport uint32_t
from libc.string cimport memcmp, memcpy, strlen

from tokfw.kernel.base cimport INTERFACE, Edits, Rewriter, put_edit
from tokfw.kernel.buffers cimport Bytes, Span, byte, character_size, is_continuation, reserve
from tokfw.kernel.trie cimport NO_VALUE, ROOT, Trie, longest_key
from tokfw.kernel.vectors cimport ByteSet, add_byte, find_byte, has_byte

from tokfw_plugins.format_sentencepiece._charsmap import LONGEST_KEY

cdef enum:
    # The parts of a unit of the trie.
    ENDS_KEY = 0x100
    VALUE = 0x7FFFFFFF
cdef uint32_t LABEL = 0x800000FFU

cdef struct Match:
    size_t end
    const byte* new
    size_t size


cdef class NormalizerKernel(Rewriter):
    interface = INTERFACE

    cdef object charsmap
    cdef bytes _units, _replacements, _space
    cdef const uint32_t* units
    cdef const byte* replacements
    cdef const byte* space
    cdef size_t unit_count, replacements_size, space_size, root, longest_key, longest_match
    cdef Trie spared
    cdef ByteSet notable, starts_spared
    cdef bint continuing, prefixes, suffixes, removes_extra

    def __cinit__(self, normalizer, continuing):
        self.continuing, self.removes_extra = continuing, normalizer.remove_extra_whitespaces
        self.suffixes = normalizer.add_dummy_prefix and normalizer.treat_whitespace_as_suffix
        self.prefixes = normalizer.add_dummy_prefix and not self.suffixes and not continuing
        self._space = normalizer._space.encode()
        self.space, self.space_size = self._space, len(self._space)

        self.charsmap = charsmap = normalizer._charsmap
        self._units, self._replacements = charsmap.units.tobytes(), charsmap.replacements
        self.units, self.unit_count = <const uint32_t*><const char*>self._units, len(charsmap.units)
        self.replacements, self.replacements_size = self._replacements, len(self._replacements)
        self.root, self.longest_key = charsmap.root, LONGEST_KEY

        spared = [piece for piece in normalizer.spared if piece]
        self.spared = Trie(spared, [0] * len(spared))
        self.longest_match = 4 * max(LONGEST_KEY, max(map(len, spared), default=0))
        for piece in spared:
            add_byte(&self.starts_spared, piece.encode(errors="surrogatepass")[0])
        for value in range(256):
            if value >= 0x80 or value == c' ' or has_byte(&self.starts_spared, value) or self.is_keyed(value):
                add_byte(&self.notable, value)

    cdef bint is_keyed(self, byte first) noexcept:
        """Whether this ASCII character is a key, or starts one that goes on in ASCII."""
        cdef size_t node = self.root, child
        cdef byte second
        cdef uint32_t unit = self.step(&node, first)
        for second in range(128 if unit else 0):
            child = node
            if self.step(&child, second):
                return True
        return unit & ENDS_KEY

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef bint is_blank
        self.convert(text, size, size, edits, &is_blank)
        if self.suffixes and not (self.removes_extra and is_blank):
            put_edit(edits, size, size, self.space, self.space_size)
        return 0

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef bint is_blank
        if size <= self.longest_match:
            return 0
        return self.convert(text, size - self.longest_match, size, edits, &is_blank)

    cdef Py_ssize_t convert(
        self, const byte* text, size_t stop, size_t size, Edits* edits, bint* is_blank
    ) except -1 nogil:
        """Handles the matches that start before `stop`, and returns where it has got to."""
        cdef size_t at = 0, done = 0, found
        cdef bint after_space = not self.continuing, only_spaces = True
        cdef Match match
        if self.prefixes:
            put_edit(edits, 0, 0, self.space, self.space_size)
        while at < stop:
            if not has_byte(&self.notable, text[at]):
                found = find_byte(&self.notable, text, at, stop)
                at = found - (found < size and text[found] >= 0x80)  # a letter and a mark may be one key
                if at == stop:
                    break
            if not self.match_at(text, at, size, &match):
                at += character_size(text[at])
                continue
            only_spaces &= at == done and match.size == 1 and match.new[0] == c' '
            after_space &= at == done
            while after_space and self.removes_extra and match.size and match.new[0] == c' ':
                match.new, match.size = match.new + 1, match.size - 1
            if match.size:
                after_space = match.new[match.size - 1] == c' '
            self.put_match(text, at, match, edits)
            at = done = match.end
        is_blank[0] = only_spaces and done == size
        if self.removes_extra:
            self.take_back_spaces(at, edits)
        return at

    cdef inline bint match_at(self, const byte* text, size_t at, size_t size, Match* match) except -1 nogil:
        cdef size_t end = at + 1
        if has_byte(&self.starts_spared, text[at]):
            if longest_key(self.spared.nodes, ROOT, text, at, size, &end) != NO_VALUE:
                match[0] = Match(end, text + at, end - at)
                return True
        if self.key_at(text, at, size, match):
            return True
        match[0] = Match(at + 1, text + at, 1)
        return text[at] == c' '

    cdef inline bint key_at(self, const byte* text, size_t at, size_t size, Match* match) except -1 nogil:
        cdef size_t node = self.root, leaf = 0, end = 0, characters = 0, start
        cdef uint32_t unit
        while at < size and characters < self.longest_key:
            unit = self.step(&node, text[at])
            if not unit:
                break
            at += 1
            if at == size or not is_continuation(text[at]):
                characters += 1
                if unit & ENDS_KEY:
                    leaf, end = node, at
        if not end:
            return False
        start = self.units[leaf] & VALUE if leaf < self.unit_count else self.replacements_size
        if start >= self.replacements_size or is_continuation(self.replacements[start]):
            self.refuse(leaf)
        match[0] = Match(end, self.replacements + start, strlen(<const char*>self.replacements + start))
        return True

    cdef inline uint32_t step(self, size_t* node, byte label) noexcept nogil:
        """Moves to the node's child and returns the unit that leads there, or 0 if there is none."""
        cdef size_t index = node[0] ^ label
        if not label or index >= self.unit_count or self.units[index] & LABEL != label:
            return 0
        cdef uint32_t unit = self.units[index]
        node[0] = index ^ (unit >> 10) << (8 if unit & 0x200 else 0)
        return unit

    cdef int refuse(self, size_t leaf) except -1 with gil:
        """The trie is damaged at this leaf. The Python twin has the words for that."""
        self.charsmap.replacement(leaf)
        raise AssertionError("the kernel has found damage in a charsmap where Python finds none")

    cdef int put_match(self, const byte* text, size_t start, Match match, Edits* edits) except -1 nogil:
        """Writes the spaces of the match as `space`, and puts an edit unless that gives the old text."""
        cdef const byte* new = self.space
        cdef size_t i, size = self.space_size
        cdef byte* out
        if match.size != 1 or match.new[0] != c' ':
            edits.scratch.size = size = 0
            reserve(&edits.scratch, self.space_size * match.size // sizeof(Span) + 1)
            new = out = <byte*>edits.scratch.data
            for i in range(match.size):
                if match.new[i] == c' ':
                    memcpy(out + size, self.space, self.space_size)
                    size += self.space_size
                else:
                    out[size] = match.new[i]
                    size += 1
        if size == match.end - start and memcmp(new, text + start, size) == 0:
            return 0
        return put_edit(edits, start, match.end, new, size)

    cdef int take_back_spaces(self, size_t end, Edits* edits) except -1 nogil:
        """As `_without_final`."""
        cdef Bytes* new = &edits.text
        cdef size_t size = self.space_size
        put_edit(edits, end, end, self.space, 0)  # copies the rest of the old text
        while new.size >= size and memcmp(new.data + new.size - size, self.space, size) == 0:
            new.size -= size
        while edits.new.size and edits.new.data[edits.new.size - 1].start >= new.size:
            edits.old.size = edits.new.size = edits.new.size - 1
        return 0
