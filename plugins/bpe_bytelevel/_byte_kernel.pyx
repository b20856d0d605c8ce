"""`BPE` on a word's own bytes, where the pipeline would spell them in the byte alphabet.

Merging a new word waits for memory at each step, so this kernel skips the merges whose outcome it can
prove when it is made. The invariant is that a word still gets the tokens that its single bytes would.

- A word that is a token is that token, if its bytes are sure to merge into it. Not all are: with the merges
  "b c", "a b" and "ab c", the word "abc" becomes "a", "bc". `Origins` finds those that are.
- Outside ASCII, most merges only put characters together again. So "é" starts as one symbol, unless a merge
  could take its first or last byte away first. If " " and 0xC3 merge before 0xC3 and 0xA9 do, then "é" starts
  as two bytes after a space, and as one symbol elsewhere. `Rivals` finds those neighbours.
"""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from tokfw.kernel.base cimport INTERFACE
from tokfw.kernel.buffers cimport (
    Bytes, byte, character_size, is_continuation, length_of, read_character, reserve, write_character,
)
from tokfw.kernel.lexicon cimport SHORT_TOKEN, Lexicon, expect, look_up
from tokfw.kernel.merging cimport CharacterIds, MergingKernel, Symbol, id_of, set_id
from tokfw.kernel.pairs cimport NO_ID, NO_MERGE, Merges, merge_in, probe_of, rank_of

from tokfw.text import BYTE_ALPHABET

cdef enum:
    LEFT, RIGHT
    ALPHABET_END = 0x144
    # Words are seldom the tokens of later merges, which would only make the table and the loading slower.
    PROVEN_MERGES = 1 << 16
    BYTE_TIME = 1

cdef struct Origin:
    # The two tokens that a token's bytes have become just before its own merge.
    uint32_t left, right
    # 0 if its bytes are not sure to become it, BYTE_TIME for a single byte, and else `time_of` its merge.
    uint32_t time

cdef struct Character:
    uint32_t id
    # On each side, the `bit_of` each neighbouring byte beside which it must start as bytes.
    uint64_t unsafe[2]

cdef struct Part:
    # A token that merges can make of bytes, with its first and last byte.
    bint reachable
    byte ends[2]
    # For each side, the best merge that has a neighbour there. `Rival.next` leads on to the others.
    uint32_t rivals[2]

cdef struct Rival:
    uint32_t next[2]


cdef inline uint64_t bit_of(byte neighbour, int side) noexcept nogil:
    """One of 64 for each last byte of a wide character on the left, and for each first byte on the right."""
    return 1ULL << (neighbour & 63 if side == LEFT or neighbour >= 0xC0 else 0)


cdef class ByteKernel(MergingKernel):
    interface = INTERFACE

    cdef Lexicon whole_words
    cdef size_t longest_whole
    cdef bytearray sizes  # of the tokens, by id
    cdef uint32_t[256] byte_ids
    cdef CharacterIds numbers  # of the items of `characters`
    cdef Character* characters

    def __init__(self, dict vocab, Merges merges not None, bint ignore_merges):
        self.merges, self.numbers = merges, CharacterIds()
        for value, character in enumerate(BYTE_ALPHABET):
            self.byte_ids[value] = vocab.get(character, NO_ID)
        cdef Rivals rivals = Rivals(self)
        self.read_tokens(vocab, None if ignore_merges else Origins(self), rivals)
        rivals.read_merges(merges)
        self.characters = <Character*>calloc(len(rivals.wide) + 1, sizeof(Character))
        if not self.characters:
            raise MemoryError
        for number, code in enumerate(rivals.wide):
            if rivals.describe(code, self.characters + <size_t>number):
                set_id(self.numbers.table, code, number)

    def __dealloc__(self):
        free(self.characters)

    def token_sizes(self):
        return bytes(self.sizes)

    cdef read_tokens(self, dict vocab, Origins origins, Rivals rivals):
        """Without `origins`, every token is a whole word."""
        cdef TokenBytes data = TokenBytes()
        cdef uint32_t id_
        self.whole_words = Lexicon({}, len(vocab) if origins is None else origins.count)
        self.sizes = bytearray(len(vocab))
        for token, id_ in vocab.items():
            if id_ >= NO_ID or not data.read(token):
                continue
            if id_ < len(self.sizes) and data.text.size < 256:
                self.sizes[id_] = data.text.size
            rivals.add_token(id_, data.text.data, data.text.size)
            if origins is None or (data.text.size <= SHORT_TOKEN and origins.of[id_].time > BYTE_TIME):
                self.whole_words.add(data.text.data, data.text.size, id_)
                self.longest_whole = max(self.longest_whole, data.text.size)

    cdef void expect(self, const byte* word, size_t size) noexcept nogil:
        if size <= self.longest_whole:
            expect(&self.whole_words.words, word, size)

    cdef Py_ssize_t symbols(self, const byte* word, size_t size, Symbol* symbols) noexcept nogil:
        cdef size_t start, end = 0, count = 0
        cdef uint32_t id_
        cdef int32_t whole = look_up(&self.whole_words.words, word, size) if size <= self.longest_whole else -1
        if whole >= 0:
            symbols[0].id, symbols[0].start, symbols[1].start = whole, 0, size
            return 1
        while end < size:
            start = end
            id_ = self.id_in_place(word, start, &end, size)
            if id_ != NO_ID:
                symbols[count].id, symbols[count].start = id_, start
                count += 1
                continue
            for start in range(start, end):
                symbols[count].id, symbols[count].start = self.byte_ids[word[start]], start
                count += 1
        symbols[count].start = size
        return count

    cdef inline uint32_t id_in_place(
        self, const byte* word, size_t start, size_t* end, size_t size
    ) noexcept nogil:
        """The token that the character at `start` is sure to become, or NO_ID."""
        cdef uint32_t code = read_character(word, end)
        if code < 0x80:
            return self.byte_ids[code]
        cdef uint32_t number = id_of(self.numbers.table, code)
        if number == NO_ID:
            return NO_ID
        cdef const Character* character = self.characters + number
        cdef uint64_t left = bit_of(word[start - 1], LEFT) if start else 0
        cdef uint64_t right = bit_of(word[end[0]], RIGHT) if end[0] < size else 0
        return NO_ID if left & character.unsafe[LEFT] | right & character.unsafe[RIGHT] else character.id


cdef class TokenBytes:
    """Reads tokens back from the byte alphabet, one at a time."""

    cdef Bytes text
    cdef int[ALPHABET_END + 1] values  # of each character, or -1

    def __cinit__(self):
        for code in range(ALPHABET_END + 1):
            self.values[code] = BYTE_ALPHABET.find(chr(code))

    def __dealloc__(self):
        free(self.text.data)

    cdef int read(self, token) except -1:
        """Puts its bytes in `text`. False if it is empty, or not spelt in the alphabet."""
        cdef size_t i, size = length_of(token)
        cdef int value, all_values = 0, kind = PyUnicode_KIND(token)
        cdef void* characters = PyUnicode_DATA(token)
        self.text.size = 0
        reserve(&self.text, size)
        for i in range(size):
            value = self.values[min(<uint32_t>PyUnicode_READ(kind, characters, i), <uint32_t>ALPHABET_END)]
            self.text.data[i], all_values = value, all_values | value
        self.text.size = size
        return size > 0 and all_values >= 0


cdef inline uint32_t time_of(uint32_t rank) noexcept:
    return BYTE_TIME + 1 + rank


cdef class Origins:
    """Proves, merge by merge, which tokens their own bytes become. It is needed only while a kernel is made.

    A merge's token is proven if both its parts are, and no earlier merge reaches across the seam between them.
    """

    cdef Merges merges
    cdef Origin* of  # by id
    cdef size_t count  # of the tokens that are proven, without the single bytes

    def __cinit__(self, ByteKernel kernel):
        self.merges, self.of = kernel.merges, <Origin*>calloc(NO_ID + 1, sizeof(Origin))
        if not self.of:
            raise MemoryError
        cdef uint32_t id_, rank, left, right
        for id_ in kernel.byte_ids:
            self.of[id_].time = BYTE_TIME
        for rank in range(min(self.merges.ranks.size, <size_t>PROVEN_MERGES)):
            left, right = self.merges.lefts.data[rank], self.merges.rights.data[rank]
            id_ = self.merges.results.data[rank]
            if self.of[left].time and self.of[right].time and not self.of[id_].time:
                # A later merge of the same pair replaces this one.
                if self.time_for(left, right) == time_of(rank) and self.seam_holds(left, right):
                    self.of[id_], self.count = Origin(left, right, time_of(rank)), self.count + 1

    def __dealloc__(self):
        free(self.of)

    cdef inline uint32_t time_for(self, uint32_t left, uint32_t right) noexcept:
        return time_of(rank_of(merge_in(probe_of(&self.merges.table, left, right))))

    cdef bint seam_holds(self, uint32_t left, uint32_t right) noexcept:
        """Goes back in time through the pairs that met at the seam. None of them may have merged."""
        cdef uint32_t parted  # when the pair at hand was parted by another merge
        while max(self.of[left].time, self.of[right].time) > BYTE_TIME:
            if self.of[left].time > self.of[right].time:
                parted, left = self.of[left].time, self.of[left].right
            else:  # of two merges with one rank the left goes first, and the seam is left of this one
                parted, right = self.of[right].time + 1, self.of[right].left
            if self.time_for(left, right) < parted:
                return False
        return True


cdef class Rivals:
    """For each token, the merges that can take it. It is needed only while a kernel is made."""

    cdef ByteKernel kernel
    cdef Part* parts
    cdef Rival* rivals
    cdef list wide  # the code points of the tokens that are one character of several bytes

    def __cinit__(self, ByteKernel kernel):
        self.kernel, self.wide = kernel, []
        self.parts = <Part*>calloc(NO_ID, sizeof(Part))
        self.rivals = <Rival*>calloc(kernel.merges.results.size + 1, sizeof(Rival))
        if not (self.parts and self.rivals):
            raise MemoryError

    def __dealloc__(self):
        free(self.parts)
        free(self.rivals)

    cdef int add_token(self, uint32_t id_, const byte* data, size_t size) except -1:
        cdef Part* part = self.parts + id_
        cdef size_t at = 0
        cdef uint32_t code
        part.ends[LEFT], part.ends[RIGHT] = data[0], data[size - 1]
        part.reachable, part.rivals[LEFT], part.rivals[RIGHT] = True, NO_MERGE, NO_MERGE
        if 0xC2 <= data[0] and character_size(data[0]) == size:
            code = read_character(data, &at)
            self.wide += [code] if code < 0x110000 else []
        return 0

    cdef read_merges(self, Merges merges):
        cdef Part* left
        cdef Part* right
        cdef size_t number
        for number in reversed(range(merges.results.size)):
            left, right = self.parts + merges.lefts.data[number], self.parts + merges.rights.data[number]
            # Parts that meet within a character take nothing from its neighbours.
            if left.reachable and right.reachable and not is_continuation(right.ends[LEFT]):
                self.rivals[number].next[RIGHT], left.rivals[RIGHT] = left.rivals[RIGHT], number
                self.rivals[number].next[LEFT], right.rivals[LEFT] = right.rivals[LEFT], number

    cdef bint describe(self, uint32_t code, Character* character) noexcept:
        """Merges a character's bytes, and notes all that could take a part of it. False if several remain."""
        cdef byte[4] data
        cdef uint32_t[4] ids
        cdef uint32_t rank, found, worst = 0
        cdef size_t i, best, count = write_character(data, code)
        for i in range(count):
            ids[i] = self.kernel.byte_ids[data[i]]
        while count > 1:
            rank, best = NO_MERGE, 0
            for i in range(count - 1):
                found = rank_of(merge_in(probe_of(&self.kernel.merges.table, ids[i], ids[i + 1])))
                if found < rank:
                    rank, best = found, i
            if rank == NO_MERGE:
                return False
            self.note(character, ids[0], ids[count - 1], rank)
            ids[best], count, worst = self.kernel.merges.results.data[rank], count - 1, max(worst, rank)
            for i in range(best + 1, count):
                ids[i] = ids[i + 1]
        self.note(character, ids[0], ids[0], worst)  # made early, it must not be merged on any earlier
        character.id = ids[0]
        return True

    cdef void note(self, Character* character, uint32_t first, uint32_t last, uint32_t rank) noexcept:
        """Marks the neighbours that could take the first or the last part before the merge of this rank."""
        cdef const uint32_t* lefts = self.kernel.merges.lefts.data
        cdef const uint32_t* rights = self.kernel.merges.rights.data
        cdef uint32_t number = self.parts[first].rivals[LEFT]
        while number <= rank:
            character.unsafe[LEFT] |= bit_of(self.parts[lefts[number]].ends[RIGHT], LEFT)
            number = self.rivals[number].next[LEFT]
        number = self.parts[last].rivals[RIGHT]
        while number <= rank:
            character.unsafe[RIGHT] |= bit_of(self.parts[rights[number]].ends[LEFT], RIGHT)
            number = self.rivals[number].next[RIGHT]
