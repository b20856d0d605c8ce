"""The compiled copies of the pre-tokenizers.

Each reads the text once, and writes its words straight into the array of spans. `Cut` serves all those that
have a `behavior`. It lets a scanner fill the array with matches, moves them to the array's upper half, and
writes the words from the bottom. A match gives at most two words, itself and the gap before it, so the
writing never overtakes the reading.

For "a-b" with "MergedWithNext", the scanner finds (1, 2). `Cut` writes the gap (0, 1), then the match
(1, 2), and extends that by the last gap to (1, 3).
"""

from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memmove

from tokfw.kernel.base cimport INTERFACE, LONGEST_TEXT, Edits, Rewriter, Splitter, put_edit
from tokfw.kernel.buffers cimport Span, Spans, byte, character_size, put_span, read_character, reserve
from tokfw.kernel.replacing cimport Replacement, replace_each, set_replacement
from tokfw.kernel.vectors cimport Masks, classify, load, lowest_bit

from tokfw_plugins.pre_tokenizers._behavior import JOINED


cdef struct Cutting:
    Span* out
    int was_delimiter  # -1 at the start


cdef class Cut(Splitter):
    """As `cut`: the words that a behavior makes of a scanner's matches, which may be empty."""

    interface = INTERFACE

    cdef Splitter scanner
    cdef bint invert, removes, isolates
    cdef bint[4] joined

    def __init__(self, Splitter scanner not None, behavior, invert=False):
        self.scanner, self.invert = scanner, invert
        self.removes, self.isolates = behavior == "Removed", behavior == "Isolated"
        for left, right in JOINED.get(behavior, ()):
            self.joined[2 * left + right] = True

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        self.scanner.split(text, size, spans)
        return self.cut(size, spans)

    cdef Py_ssize_t split_start(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        size = self.scanner.split_start(text, size, spans)
        self.cut(size, spans)
        return size

    cdef int cut(self, size_t size, Spans* spans) except -1 nogil:
        """Turns the matches in a text of this size into its words."""
        if self.scanner.gapless and (self.isolates or (self.removes and self.invert)):
            return 0
        cdef size_t i, count = spans.size, position = 0
        reserve(spans, count + 2)
        cdef Span* matches = <Span*>memmove(spans.data + count + 2, spans.data, count * sizeof(Span))
        cdef Cutting cutting = Cutting(spans.data, -1)
        cdef Span match
        for i in range(count):
            match = matches[i]
            if match.start > position:
                self.stretch(&cutting, position, match.start, self.invert)
            self.stretch(&cutting, match.start, match.end, not self.invert)
            position = match.end
        if position < size:
            self.stretch(&cutting, position, size, self.invert)
        spans.size = cutting.out - spans.data
        if spans.size and spans.data[spans.size - 1].start == size:  # an empty match at the end
            spans.size -= 1
        return 0

    cdef inline void stretch(
        self, Cutting* cutting, size_t start, size_t end, bint is_delimiter
    ) noexcept nogil:
        """Takes the next match or gap."""
        cdef Span* out = cutting.out
        if self.removes:
            out[0] = Span(start, end)
            cutting.out += start < end and not is_delimiter
        elif cutting.was_delimiter >= 0 and (
            self.joined[2 * cutting.was_delimiter + is_delimiter] or (out - 1).start == start
        ):
            (out - 1).end = end  # the behavior joins the two, or the last word is still empty
        else:
            out[0] = Span(start, end)
            cutting.out += 1
        cutting.was_delimiter = is_delimiter


cdef class _Forward(Splitter):
    """A splitter that never looks ahead: whether it cuts before a character depends on nothing after it."""

    cdef Py_ssize_t split_start(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        self.split(text, size, spans)
        return size


cdef enum:
    # The kind of a character is 0 for white space, or else KEPT and perhaps one of the other two.
    KEPT = 1
    ALONE = 2
    IN_OWN_RUNS = 4

cdef uint64_t TOP_BITS = 0x8080808080808080ULL

cdef struct Cutter:
    # `out` is the next word. If the last character, whose kind is `previous`, was kept, it has its start.
    Span* out
    size_t at
    byte previous


cdef class ByClass(_Forward):
    """Cuts where the letter of `table_of` changes. White space is dropped, and members may stand alone."""

    interface = INTERFACE

    cdef bytes _table
    cdef const byte* table
    cdef byte[256] kinds
    cdef bint uses_masks

    def __init__(self, bytes table not None, members):
        """`members` is "apart", "in runs" or "as others"."""
        member = {"apart": KEPT | ALONE, "in runs": KEPT | IN_OWN_RUNS, "as others": KEPT}[members]
        self._table, self.table = table, table
        self.kinds[<byte>b"m"], self.kinds[<byte>b"o"] = member, KEPT
        # The masks tell signs from letters and digits, so they serve if the members in ASCII are its signs.
        self.uses_masks = members != "in runs" and all(
            [(table[code] == c'm') != chr(code).isalnum() for code in range(0x21, 0x7F)]
        )

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        reserve(spans, size + 1)
        cdef Cutter cutter = Cutter(spans.data, 0, 0)
        cdef bint is_plain
        while cutter.at < size:
            is_plain = self.uses_masks and not load(text + cutter.at) & TOP_BITS
            if not (is_plain and self.cut_ascii(text, size, &cutter)):
                self.cut_characters(text, min(cutter.at + 24, size), &cutter)
        cutter.out.end = size
        spans.size = cutter.out - spans.data + (cutter.previous & KEPT)
        return 0

    cdef inline void cut_characters(self, const byte* text, size_t stop, Cutter* cutter) noexcept nogil:
        """Has no branch that depends on the class, since the processor could not predict it."""
        cdef const byte* table = self.table
        cdef Span* out = cutter.out
        cdef size_t at = cutter.at, following = at, start = out.start if cutter.previous else at, cut
        cdef byte previous = cutter.previous, current
        while at < stop:
            current = self.kinds[table[read_character(text, &following)]]
            cut = (current != previous) | (current & ALONE != 0)
            out[0] = Span(start, at)
            out += cut & previous
            start += (at - start) & -cut
            at, previous = following, current
        out.start = start
        cutter[0] = Cutter(out, at, previous)

    cdef inline bint cut_ascii(self, const byte* text, size_t size, Cutter* cutter) noexcept nogil:
        """Takes up to 63 bytes of plain ASCII at once, with a bit for each. Returns whether it took any."""
        cdef Masks masks
        if not classify(text + cutter.at, &masks) or masks.odd & 1:
            return False
        cdef size_t count = lowest_bit(masks.odd | 1ULL << min(size - cutter.at, <size_t>63))
        cdef uint64_t kept = ~masks.white
        cdef uint64_t in_runs = masks.letter | masks.digit if self.kinds[c'm'] & ALONE else kept
        cdef uint64_t cuts = ~(in_runs & (in_runs << 1 | (cutter.previous == KEPT))) & (1ULL << count) - 1
        cdef uint64_t starts = cuts & kept, ends = cuts & (kept << 1 | cutter.previous & KEPT)
        cdef Span* started = cutter.out + (cutter.previous & KEPT)
        while starts:
            started.start = cutter.at + lowest_bit(starts)
            started, starts = started + 1, starts & starts - 1
        while ends:
            cutter.out.end = cutter.at + lowest_bit(ends)
            cutter.out, ends = cutter.out + 1, ends & ends - 1
        cutter.at += count
        cutter.previous = self.kinds[self.table[text[cutter.at - 1]]]
        return True


cdef class ByScript(_Forward):
    """As `UnicodeScripts.split`. The table gives each code point's script, or 0 if it goes with any."""

    interface = INTERFACE

    cdef bytes _table
    cdef const byte* table

    def __init__(self, bytes table not None):
        self._table, self.table = table, table

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        cdef size_t at = 0, following = 0, start = 0
        cdef byte current = 0, script
        while at < size:
            script = self.table[read_character(text, &following)]
            if script and script != current:
                if current:
                    put_span(spans, start, at)
                start, current = at, script
            at = following
        return put_span(spans, start, size) if current else 0


cdef class ByLength(_Forward):
    """As `FixedLength.split`."""

    interface = INTERFACE

    cdef size_t length

    def __init__(self, length):
        if length < 1:
            raise ValueError("length must be 1 or more")
        self.length = min(length, LONGEST_TEXT)

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        cdef size_t start = 0, end = 0, count = 0
        while end < size:
            end, count = end + character_size(text[end]), count + 1
            if count == self.length or end == size:
                put_span(spans, start, end)
                start, count = end, 0
        return 0


cdef class Marking(Rewriter):
    """Puts a mark in front of text that starts with neither it nor a space, and writes spaces as the mark."""

    interface = INTERFACE

    cdef bytes _mark
    cdef const byte* mark
    cdef size_t length
    cdef bint prepends, replaces
    cdef Replacement spaces

    def __init__(self, str mark not None, prepends):
        self._mark = mark.encode()
        self.mark, self.length = self._mark, len(self._mark)
        self.prepends, self.replaces = prepends, mark != " "
        set_replacement(&self.spaces, c' ', self._mark)

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef size_t at = character_size(text[0])
        cdef byte[8] marked
        if self.prepends and text[0] != c' ' and not (at == self.length and memcmp(text, self.mark, at) == 0):
            memmove(marked, self.mark, self.length)
            memmove(marked + self.length, text, 4)
            put_edit(edits, 0, at, marked, self.length + at)
        return replace_each(&self.spaces, text, size, edits) if self.replaces else 0

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        self.rewrite(text, size, edits)
        return size
