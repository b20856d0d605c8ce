"""`BPE` on a word's own bytes, where the pipeline would spell them in the byte alphabet.

Outside ASCII, most merges only put characters together again. So a character that merges into one token
starts as that token, wherever the bytes on its two sides prove that no other merge could come between.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from tokfw.kernel.alphabet cimport Spellings, set_spellings, spell
from tokfw.kernel.base cimport INTERFACE
from tokfw.kernel.buffers cimport (
    PADDING, byte, character_size, is_continuation, read_character, write_character,
)
from tokfw.kernel.lexicon cimport Lexicon, expect, look_up
from tokfw.kernel.merging cimport CharacterIds, MergingKernel, Symbol, id_of, set_id
from tokfw.kernel.pairs cimport NO_ID, NO_MERGE, Merges, merge_in, probe_of, rank_of

from tokfw.text import BYTE_ALPHABET

cdef enum:
    LEFT, RIGHT
    ALPHABET_END = 0x144
    LONGEST_WHOLE = 1024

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


def byte_kernel(dict vocab, Merges merges, Lexicon whole_words):
    """None if a whole word can be too long."""
    longest = 0 if whole_words is None else max(map(len, vocab), default=0)
    return ByteKernel(vocab, merges, whole_words, longest) if longest <= LONGEST_WHOLE else None


cdef class ByteKernel(MergingKernel):
    interface = INTERFACE

    cdef Lexicon whole_words
    cdef size_t longest_whole
    cdef uint32_t[256] byte_ids
    cdef Spellings spellings
    cdef CharacterIds numbers  # of the items of `characters`
    cdef Character* characters

    def __init__(self, dict vocab, Merges merges not None, Lexicon whole_words, longest_whole):
        self.merges, self.numbers = merges, CharacterIds()
        self.whole_words, self.longest_whole = whole_words, longest_whole
        for value, character in enumerate(BYTE_ALPHABET):
            self.byte_ids[value] = vocab.get(character, NO_ID)
        set_spellings(&self.spellings, BYTE_ALPHABET)
        cdef Rivals rivals = Rivals(self, vocab)
        self.characters = <Character*>calloc(len(rivals.wide) + 1, sizeof(Character))
        if not self.characters:
            raise MemoryError
        for number, code in enumerate(rivals.wide):
            if rivals.describe(code, self.characters + <size_t>number):
                set_id(self.numbers.table, code, number)

    def __dealloc__(self):
        free(self.characters)

    cdef void expect(self, const byte* word, size_t size) noexcept nogil:
        cdef byte[2 * LONGEST_WHOLE + PADDING] spelt
        if size <= self.longest_whole:
            expect(&self.whole_words.words, spelt, spell(&self.spellings, word, size, spelt))

    cdef inline int32_t whole_id(self, const byte* word, size_t size) noexcept nogil:
        cdef byte[2 * LONGEST_WHOLE + PADDING] spelt
        return look_up(&self.whole_words.words, spelt, spell(&self.spellings, word, size, spelt))

    cdef Py_ssize_t symbols(self, const byte* word, size_t size, Symbol* symbols) noexcept nogil:
        cdef size_t start, end = 0, count = 0
        cdef uint32_t id_
        cdef int32_t whole = self.whole_id(word, size) if size <= self.longest_whole else -1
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


cdef class Rivals:
    """For each token, the merges that can take it. It is needed only while a kernel is made."""

    cdef ByteKernel kernel
    cdef Part* parts
    cdef Rival* rivals
    cdef list wide  # the code points of the tokens that are one character of several bytes

    def __cinit__(self, ByteKernel kernel, dict vocab):
        self.kernel, self.wide = kernel, []
        self.parts = <Part*>calloc(NO_ID, sizeof(Part))
        self.rivals = <Rival*>calloc(kernel.merges.results.size + 1, sizeof(Rival))
        if not (self.parts and self.rivals):
            raise MemoryError
        self.read_tokens(vocab)
        self.read_merges(kernel.merges)

    def __dealloc__(self):
        free(self.parts)
        free(self.rivals)

    cdef read_tokens(self, dict vocab):
        cdef int[ALPHABET_END + 1] values
        cdef byte[4] data
        cdef size_t i, size, at
        cdef uint32_t id_, code
        cdef str token
        cdef Part* part
        for i in range(<size_t>ALPHABET_END + 1):
            values[i] = BYTE_ALPHABET.find(chr(i))
        for token, id_ in vocab.items():
            size = len(token)
            for i in range(size):
                code = min(<uint32_t>token[i], <uint32_t>ALPHABET_END)
                if values[code] < 0 or id_ >= NO_ID:
                    break
                data[min(i, <size_t>3)] = values[code]
            else:
                if size:
                    part = self.parts + id_
                    part.ends[LEFT], part.ends[RIGHT] = data[0], data[min(size - 1, <size_t>3)]
                    part.reachable, part.rivals[LEFT], part.rivals[RIGHT] = True, NO_MERGE, NO_MERGE
                if size > 1 and 0xC2 <= data[0] and character_size(data[0]) == size:
                    at = 0
                    code = read_character(data, &at)
                    self.wide += [code] if code < 0x110000 else []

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
