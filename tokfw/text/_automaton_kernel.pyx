r"""The compiled copy of `Automaton`, whose module explains the three passes.

The passes have no branch that depends on the matches, so the processor has little to mispredict. They
share one array of *marks*, with an item for each character: first its context, and then its outlook's
row of `walk`.

The text is taken in blocks, which keeps the marks in the fastest cache. The invariant is that a block ends
where the outlook does not depend on what follows: at the end of the text, or on a *settling* context.
Between matches, the kernel also skips each position whose first two bytes rule out a match.

Take `[0-9]{3}` on a long text with "2024 " in it. The kernel skips to the "20". Every character but a digit
is settling, since no read succeeds there, so the block ends a few bytes later, and the skipping goes on.
"""

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free

from tokfw.kernel.base cimport INTERFACE, Splitter, check_size
from tokfw.kernel.buffers cimport (
    Bytes, Spans, byte, character_start, is_continuation, length_of, read_character, reserve, write_character,
    write_str,
)
from tokfw.kernel.splitting cimport clip
from tokfw.kernel.vectors cimport ByteSet, add_byte, find_byte, load

cdef enum:
    IDLE = 0
    # A block is short after a long skip, since the next skip may be near. Otherwise each is twice the last.
    LONG_SKIP = 32
    SHORTEST_BLOCK = 4
    LONGEST_BLOCK = 2048
    # Pass 2 keeps about this many characters ahead of pass 3.
    LEAD = 128
    # The marks start this many spans after the last one that is complete.
    MARKS_GAP = 2
    # For a shorter text, getting the GIL back can take longer than the work.
    WORTH_THE_GIL = 8192

cdef uint64_t TOP_BITS = 0x8080808080808080ULL

cdef struct Move:
    uint16_t state, context

cdef struct Outlook:
    uint16_t number
    uint16_t row  # of `walk`, which many outlooks may share

cdef struct Step:
    # A place is kept as the address of its steps, which saves an addition between two look-ups.
    const Step* place
    size_t boundaries

cdef struct Mark:
    uint32_t position, value

cdef struct Reader:
    size_t at
    const Move* row  # that of its state

cdef struct Walker:
    const Step* place
    uint32_t* out  # for the next boundary; two of them make a Span


cdef class AutomatonKernel(Splitter):
    """Gives a span for each match, and so an empty span for an empty match."""

    interface = INTERFACE

    cdef list owned
    cdef const byte* symbols
    cdef size_t end_symbol
    cdef const Move* behind  # by state, then symbol
    cdef Outlook** ahead  # by context, then outlook
    cdef const Step* idle  # by row; the other places follow
    cdef const byte* is_settling  # by context
    cdef bint looks_behind, can_skip
    cdef uint16_t[128] ascii_contexts
    # Whether a byte can stand where a match starts, and whether it can stand right after that.
    cdef byte[256] can_be_first, can_be_second
    cdef ByteSet first_bytes

    def __cinit__(self, automaton):
        self.owned = []
        self.symbols, self.end_symbol = self.keep(automaton.symbols), automaton.end_symbol
        columns = list(zip(*automaton.ahead))
        self.copy_tables(automaton.behind, columns, automaton.walk)
        self.looks_behind = len(automaton.behind) > 1
        for code in range(128):
            self.ascii_contexts[code] = self.behind[self.symbols[code]].context
        behind = [row[: self.end_symbol] for row in automaton.behind]
        self.find_short_cuts(behind, columns, [row[IDLE] for row in automaton.walk])

    cdef byte* keep(self, memory) except NULL:
        """The address of a bytes or a bytearray, which then lives as long as the kernel."""
        self.owned.append(memory)
        return <byte*><char*>memory

    cdef copy_tables(self, list behind, list columns, list walk):
        cdef Move* moves = <Move*>self.keep(bytearray(len(behind) * len(behind[0]) * sizeof(Move)))
        cdef size_t i, j
        for i, (state, context) in enumerate([move for row in behind for move in row]):
            moves[i] = Move(state, context)

        cdef dict rows = {id(row): row for row in walk}
        cdef size_t height = len(rows)
        cdef Step* steps = <Step*>self.keep(bytearray(len(walk[0]) * height * sizeof(Step)))
        for j, row in enumerate(rows.values()):
            for i, (place, boundaries) in enumerate(row):
                steps[i * height + j] = Step(steps + <size_t>place * height, boundaries)
        self.behind, self.idle = moves, steps

        cdef dict row_numbers = {key: number for number, key in enumerate(rows)}
        cdef list row_of = [row_numbers[id(row)] for row in walk]
        self.ahead = <Outlook**>self.keep(bytearray(len(columns) * sizeof(Outlook*)))
        for i, column in enumerate(columns):
            self.ahead[i] = <Outlook*>self.keep(bytearray(len(column) * sizeof(Outlook)))
            for j, outlook in enumerate(column):
                self.ahead[i][j] = Outlook(outlook, row_of[outlook])

    cdef find_short_cuts(self, list behind, list columns, list idle_steps):
        """Works out from the tables where a block may end, and what may be skipped."""
        outlooks = [set(column) for column in columns]  # those that each context can lead to
        self.is_settling = self.keep(bytes([len(some) == 1 for some in outlooks]))
        always_taken = [all([idle_steps[outlook][0] != IDLE for outlook in some]) for some in outlooks]
        self.gapless = all([always_taken[context] for row in behind for _, context in row])
        # After a skip, the last character alone must tell the state.
        self.can_skip = len({tuple([state for state, _ in row]) for row in behind}) == 1

        # The contexts that each symbol can have, anywhere but at the start of the text.
        later_rows = [behind[state] for state in {state for row in behind for state, _ in row}]
        contexts = [{context for _, context in moves} for moves in zip(*later_rows)]
        starts = {outlook for outlook, (_, boundaries) in enumerate(idle_steps) if boundaries}
        can_start = [not starts.isdisjoint(some) for some in outlooks]
        self.set_first_bytes(bytes([any([can_start[context] for context in some]) for some in contexts]))

        ascii_contexts = set().union(*[contexts[self.symbols[code]] for code in range(128)])
        after_starts = {after for c in ascii_contexts for after, at in enumerate(columns[c]) if at in starts}
        can_follow = [not after_starts.isdisjoint(some) for some in outlooks]
        for code in range(128):
            self.can_be_second[code] = any([can_follow[context] for context in contexts[self.symbols[code]]])
            self.can_be_second[code + 128] = True

    cdef void set_first_bytes(self, const byte* can_start) noexcept:
        """Notes the first byte of each character whose symbol can start a match."""
        cdef byte[4] spelling
        cdef uint32_t code = 0
        while code < 0x110000:
            if can_start[self.symbols[code]]:
                write_character(spelling, code)
                add_byte(&self.first_bytes, spelling[0])
                self.can_be_first[spelling[0]] = True
                # Pass over the characters that have the same first byte.
                code |= 0 if code < 0x80 else 0x3F if code < 0x800 else 0xFFF
            code += 1

    def scan(self, text):
        """The matches in a str, with positions that count its characters."""
        cdef Bytes utf8 = Bytes(NULL, 0, 0)
        cdef Spans spans = Spans(NULL, 0, 0)
        try:
            reserve(&utf8, 4 * length_of(text))
            utf8.size = write_str(utf8.data, text)
            check_size(utf8.size)
            if utf8.size < WORTH_THE_GIL:
                self.split(utf8.data, utf8.size, &spans)
            else:
                with nogil:
                    self.split(utf8.data, utf8.size, &spans)
            return in_characters(utf8.data, &spans)
        finally:
            free(utf8.data)
            free(spans.data)

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        self.find(text, size, spans)
        return 0

    cdef Py_ssize_t split_start(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        return clip(spans, self.find(text, size, spans))

    cdef Py_ssize_t find(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        """Puts the matches, and returns a position before which no text that follows could change them."""
        cdef Reader reader = Reader(0, self.behind)
        cdef Walker walker = Walker(self.idle, NULL)
        cdef size_t start, count, boundaries = 0, settled = 0, reach = SHORTEST_BLOCK
        cdef Mark* marks
        while reader.at <= size:  # the end of the text is a position too
            start = reader.at
            if self.can_skip and walker.place == self.idle and (start or not self.looks_behind):
                self.skip(&reader, text, size)
            reach = SHORTEST_BLOCK if reader.at > start + LONG_SKIP else min(2 * reach, <size_t>LONGEST_BLOCK)
            if reader.at > start:
                settled = character_start(text, reader.at - 1)
            count = self.mark_contexts(&reader, text, size, reach, spans)
            marks = marks_in(spans)
            settled = self.last_settling(marks, count - (reader.at > size), settled)
            walker.out = <uint32_t*>spans.data + boundaries
            self.walk_block(&walker, marks, count)
            boundaries = walker.out - <uint32_t*>spans.data
            spans.size = boundaries // 2
        return settled

    cdef inline void skip(self, Reader* reader, const byte* text, size_t size) noexcept nogil:
        """Moves to the next position where a match may start."""
        cdef size_t at = reader.at, stop = at, before, state
        while at == stop and at + 1 < size:
            # `find_byte` is quickest where first bytes are rare, and the plain loop where they are common.
            at = find_byte(&self.first_bytes, text, at, size)
            stop = min(at + 64, size - 1)
            while at < stop and not self.can_be_first[text[at]] & self.can_be_second[text[at + 1]]:
                at += 1
        if at < size and is_continuation(text[at]):  # the loop has stopped in the last character
            at = size
        if at > reader.at and self.looks_behind:
            before = character_start(text, at - 1)
            state = self.behind[self.symbols[read_character(text, &before)]].state
            reader.row = self.behind + state * (self.end_symbol + 1)
        reader.at = at

    cdef inline size_t mark_contexts(
        self, Reader* reader, const byte* text, size_t size, size_t reach, Spans* spans
    ) except 0 nogil:
        """Pass 1, for `reach` bytes and then on to the end of the block. Returns the number of marks."""
        cdef const Move* row = reader.row
        cdef size_t at = reader.at, count = 0, stop, width = self.end_symbol + 1
        cdef Mark* mark
        cdef Move move
        while True:
            reserve(spans, MARKS_GAP + count + reach + 1)
            mark, stop = marks_in(spans) + count, min(at + reach, size)
            while at < stop:
                if not self.looks_behind and at + 8 <= stop and not load(text + at) & TOP_BITS:
                    mark_ascii(self.ascii_contexts, text, at, mark)
                    mark_ascii(self.ascii_contexts, text, at + 4, mark + 4)
                    at, mark = at + 8, mark + 8
                    continue
                mark.position = at
                move = row[self.symbols[read_character(text, &at)]]
                mark.value = move.context
                if self.looks_behind:
                    row = self.behind + move.state * width
                mark += 1
            count, reach = mark - marks_in(spans), 1
            if at == size:
                mark[0] = Mark(size, row[self.end_symbol].context)
                reader.at = size + 1
                return count + 1
            if self.is_settling[(mark - 1).value]:
                reader.at, reader.row = at, row
                return count

    cdef inline size_t last_settling(self, const Mark* marks, size_t count, size_t default) noexcept nogil:
        while count and not self.is_settling[marks[count - 1].value]:
            count -= 1
        return marks[count - 1].position if count else default

    cdef inline void walk_block(self, Walker* walker, Mark* marks, size_t count) noexcept nogil:
        """Passes 2 and 3.

        In each pass, every look-up must wait for the one before it. So the block is cut into parts at
        settling contexts, and one loop does pass 2 for a part and pass 3 for the part before it.
        """
        cdef Outlook** ahead = self.ahead
        cdef Walker current = walker[0]
        cdef size_t walked = 0, known = 0, end, at, outlook
        while known < count:
            end = min(known + LEAD, count)
            while end < count and not self.is_settling[marks[end - 1].value]:
                end += 1
            at, outlook = end, 0
            for _ in range(min(known - walked, end - known)):
                at -= 1
                outlook = mark_outlook(ahead, marks + at, outlook)
                take_step(marks + walked, &current)
                walked += 1
            while at > known:
                at -= 1
                outlook = mark_outlook(ahead, marks + at, outlook)
            known = end
        for at in range(walked, count):
            take_step(marks + at, &current)
        walker[0] = current


cdef inline Mark* marks_in(const Spans* spans) noexcept nogil:
    """The marks borrow the free room of the spans. Each adds at most one span, so none is overrun."""
    return <Mark*>(spans.data + spans.size + MARKS_GAP)


cdef inline void mark_ascii(
    const uint16_t* contexts, const byte* text, size_t at, Mark* marks
) noexcept nogil:
    """Pass 1 for four characters of ASCII, in a pattern that has no lookbehind."""
    marks[0], marks[1] = Mark(at, contexts[text[at]]), Mark(at + 1, contexts[text[at + 1]])
    marks[2], marks[3] = Mark(at + 2, contexts[text[at + 2]]), Mark(at + 3, contexts[text[at + 3]])


cdef inline size_t mark_outlook(Outlook** ahead, Mark* mark, size_t next_outlook) noexcept nogil:
    cdef const Outlook* column = ahead[mark.value]
    next_outlook, mark.value = column[next_outlook].number, column[next_outlook].row
    return next_outlook


cdef inline void take_step(const Mark* mark, Walker* walker) noexcept nogil:
    cdef Step step = walker.place[mark.value]
    walker.out[0] = walker.out[1] = mark.position  # kept only if `out` moves past them
    walker.out += step.boundaries
    walker.place = step.place


cdef list in_characters(const byte* text, const Spans* spans):
    cdef list pairs = []
    cdef size_t i, at = 0, start, end = 0
    for i in range(spans.size):
        start = end + count_characters(text, at, spans.data[i].start)
        at = spans.data[i].end
        end = start + count_characters(text, spans.data[i].start, at)
        pairs.append((start, end))
    return pairs


cdef inline size_t count_characters(const byte* text, size_t start, size_t end) noexcept nogil:
    cdef size_t i, count = 0
    for i in range(start, end):
        count += not is_continuation(text[i])
    return count
