"""Finds the added tokens in a text: the compiled copy of `_pipeline.matcher.Matcher`.

Most texts hold none, so a vector search first skips to the next byte that one of them starts with. A trie
then gives the longest token there. The invariant is that no token starts before the search's position, so
each match is the leftmost. With "<s>" and "<s>x", the search in "a < b<s>x" stops at the first "<", finds
no token, goes on to the second, and takes "<s>x".
"""

from libc.stdint cimport int32_t

from tokfw.kernel.buffers cimport character_size, character_start, read_character, space_at
from tokfw.kernel.trie cimport NO_VALUE, ROOT, longest_key
from tokfw.kernel.vectors cimport add_byte, find_byte

from tokfw._pipeline.matcher import is_word_character

cdef enum:
    # The trie holds each token's id and these.
    SPECIAL = 1 << 24
    SINGLE_WORD = 1 << 25
    LSTRIP = 1 << 26
    RSTRIP = 1 << 27


cdef class Matcher:
    def __init__(self, tokens):
        values = [
            t.id | t.special * SPECIAL | t.single_word * SINGLE_WORD | t.lstrip * LSTRIP | t.rstrip * RSTRIP
            for t in tokens.values()
        ]
        self.tokens = Trie(tokens.keys(), values)
        for spelling in tokens:
            add_byte(&self.firsts, spelling.encode()[0])
            self.longest = max(self.longest, <size_t>len(spelling.encode()))

    cdef size_t settled(self, const byte* text, size_t size) noexcept nogil:
        """For the start of a longer text: the position before which the rest changes no match."""
        # A token needs the character after it too, and may swallow the white space before it.
        cdef size_t end = character_start(text, size - self.longest - 1) if size > self.longest else 0
        while end and space_at(text, character_start(text, end - 1)):
            end = character_start(text, end - 1)
        return end

    cdef int find(self, const byte* text, size_t at, size_t size, Match* match) except -1 nogil:
        """Whether there is another token from `at` on, leaving out one that must stand alone and does not."""
        cdef int32_t value
        cdef size_t end = 0
        while True:
            at = find_byte(&self.firsts, text, at, size)
            if at == size:
                return False
            value = longest_key(self.tokens.nodes, ROOT, text, at, size, &end)
            if value == NO_VALUE:
                at += 1
            elif value & SINGLE_WORD and touches_word(text, at, end, size):
                at = end
            else:
                match[0] = Match(
                    at, end, value & (SPECIAL - 1), value & SPECIAL, value & LSTRIP, value & RSTRIP
                )
                return True

    cdef void widen(self, const byte* text, size_t done, size_t size, Match* match) noexcept nogil:
        """Lets a token swallow white space. The text up to `done` is taken."""
        if match.lstrip:
            match.start = max(match.start, done)
            while match.start > done and space_at(text, character_start(text, match.start - 1)):
                match.start = character_start(text, match.start - 1)
        if match.rstrip:
            match.end = max(match.end, done)
            while match.end < size and space_at(text, match.end):
                match.end += character_size(text[match.end])


cdef int touches_word(const byte* text, size_t start, size_t end, size_t size) except -1 with gil:
    cdef size_t before = character_start(text, start - 1) if start else 0
    if start and is_word_character(read_character(text, &before)):
        return True
    return end < size and is_word_character(read_character(text, &end))
