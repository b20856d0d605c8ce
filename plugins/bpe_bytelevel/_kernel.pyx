"""The compiled copy of `BPE`. It says which symbols a word starts from, and tokfw.kernel.merging merges them.

A character's id comes from a table by code point, so that no string is looked up. With the prefix "##",
there is one table for a word's first character and one for the others: "cat" starts as "c", "##a", "##t".

The invariant is that a word gets exactly the tokens of `BPE.tokenize`, or is declined and goes there. That
happens where the answer is an error, and for an unknown character in a model with a prefix or a suffix.
"""

from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memmove

from tokfw.kernel.base cimport INTERFACE
from tokfw.kernel.buffers cimport Bytes, byte, character_size, put_bytes, read_character
from tokfw.kernel.lexicon cimport Lexicon, Words, look_up
from tokfw.kernel.merging cimport CharacterIds, Cutter, MergingKernel, Symbol, id_of, set_id
from tokfw.kernel.pairs cimport NO_ID, Merges

from tokfw.text import BYTE_ALPHABET


cdef class BPEKernel(MergingKernel):
    """Raises KeyError or TypeError for a bad merge, and OverflowError for a model that is too large."""

    interface = INTERFACE

    cdef Lexicon whole_words
    cdef dict vocab
    cdef list characters
    # The ids of characters, at [is not the first of its word][is the last].
    cdef uint32_t* tables[2][2]
    cdef uint32_t[256] byte_ids
    cdef uint32_t unk_id
    cdef bint has_unk, fuse_unk, has_affixes, has_alphabet

    def __init__(self, model):
        cdef dict vocab = model.vocab
        self.vocab = vocab
        prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""
        self.has_affixes, self.fuse_unk = bool(prefix or suffix), model.fuse_unk
        self.has_unk, self.unk_id = model.unk_token is not None, vocab.get(model.unk_token, NO_ID)
        for value in range(256):
            self.byte_ids[value] = vocab.get(f"<0x{value:02X}>", NO_ID) if model.byte_fallback else NO_ID
        self.read_characters(vocab, prefix, suffix)
        cdef Lexicon lexicon = Lexicon(vocab)
        if model.ignore_merges:
            self.whole_words = lexicon
        elif not self.has_affixes and self.covers_all():
            self.cutter = Cutter()
        self.read_merges(lexicon, model.merges, len(prefix))
        needed = BYTE_ALPHABET[:0xC0] + BYTE_ALPHABET[0xC2:0xF5]  # the bytes that UTF-8 has
        self.has_alphabet = not self.has_affixes and all(character in vocab for character in needed)
        if not self.has_alphabet:
            self.merges.drop_lists()

    def before_alphabet(self):
        from tokfw_plugins.bpe_bytelevel._byte_kernel import ByteKernel

        return ByteKernel(self.vocab, self.merges, self.whole_words is not None) if self.has_alphabet else None

    cdef read_characters(self, dict vocab, str prefix, str suffix):
        cdef CharacterIds ids
        cdef str token, before, after
        cdef Py_ssize_t length
        made = {}
        for inner in range(2):
            for last in range(2):
                before, after = prefix * inner, suffix * last
                if (before, after) not in made:
                    made[before, after] = ids = CharacterIds()
                    length = len(before) + 1 + len(after)
                    for token, id_ in vocab.items():
                        if not 0 <= <long long>id_ < NO_ID:
                            raise OverflowError("the model is too large for its kernel")
                        if len(token) == length and token.startswith(before) and token.endswith(after):
                            set_id(ids.table, ord(token[len(before)]), id_)
                self.tables[inner][last] = (<CharacterIds>made[before, after]).table
        self.characters = list(made.values())

    cdef bint covers_all(self) noexcept:
        """Whether no character is unknown. One that is would join or shift the tokens around it."""
        cdef uint32_t value
        for value in range(256):
            if self.byte_ids[value] == NO_ID and (value >= 0x80 or id_of(self.tables[0][0], value) == NO_ID):
                return False
        return True

    cdef read_merges(self, Lexicon lexicon, merges, size_t skip):
        cdef Bytes text = Bytes(NULL, 0, 0)
        cdef bytes separator = merges.separator.encode("utf-8", "surrogatepass")
        cdef size_t left = 0, middle, right, end, width = len(separator)
        self.merges = Merges()
        try:
            spelt = (merges.text + merges.separator).encode("utf-8", "surrogatepass")
            put_bytes(&text, spelt, len(spelt))
            for _ in range(spelt.count(separator) // 2):
                middle = find(text.data, left, separator, width)
                right = middle + width
                end = find(text.data, right, separator, width)
                self.add_merge(
                    &lexicon.words, text.data + left, middle - left, text.data + right, end - right, skip
                )
                left = end + width
        finally:
            free(text.data)
        self.merges.finish()

    cdef int add_merge(
        self, const Words* words, byte* left, size_t left_size, byte* right, size_t right_size, size_t skip
    ) except -1:
        """It overwrites what follows `left`, up to the end of `right`."""
        cdef int32_t left_id = look_up(words, left, left_size), right_id = look_up(words, right, right_size)
        if is_byte_token(left, left_size) or is_byte_token(right, right_size):
            self.cutter = None  # its spelling is not the text that it covers
        elif self.cutter is not None and left_size and right_size:
            (<Cutter>self.cutter).join_bytes(left[left_size - 1], right[0])
        while skip and right_size:
            right_size -= character_size(right[0])
            right, skip = right + character_size(right[0]), skip - 1
        memmove(left + left_size, right, right_size)
        cdef int32_t result = look_up(words, left, left_size + right_size)
        if min(left_id, right_id, result) < 0:
            raise KeyError
        return self.merges.add(left_id, right_id, result, self.merges.ranks.size)

    cdef Py_ssize_t symbols(self, const byte* word, size_t size, Symbol* symbols) noexcept nogil:
        cdef Symbol* out = symbols
        cdef size_t start, end = 0, unknown = 0, i
        cdef uint32_t id_, code
        cdef int32_t whole = -1 if self.whole_words is None else look_up(&self.whole_words.words, word, size)
        out.start = 0
        if whole >= 0:
            return put_symbol(out, whole, size) - symbols
        while end < size:
            start = end
            code = read_character(word, &end)
            id_ = id_of(self.tables[start > 0][end == size], code)
            if id_ != NO_ID:
                if unknown:
                    out, unknown = put_symbol(out, self.unk_id, unknown), 0
                out = put_symbol(out, id_, end - start)
            elif self.has_affixes:
                return -1
            elif self.has_bytes(word + start, end - start):
                for i in range(start, end):
                    out = put_symbol(out, self.byte_ids[word[i]], 1)
            elif self.has_unk:
                if self.unk_id == NO_ID:
                    return -1
                if unknown and not self.fuse_unk:
                    out, unknown = put_symbol(out, self.unk_id, unknown), 0
                unknown += end - start
        return (put_symbol(out, self.unk_id, unknown) if unknown else out) - symbols

    cdef inline bint has_bytes(self, const byte* text, size_t size) noexcept nogil:
        cdef size_t i
        for i in range(size):
            if self.byte_ids[text[i]] == NO_ID:
                return False
        return True


cdef inline Symbol* put_symbol(Symbol* out, uint32_t id_, size_t size) noexcept nogil:
    out[0].id, out[1].start = id_, out.start + size
    return out + 1


cdef inline bint is_byte_token(const byte* token, size_t size) noexcept:
    return size == 6 and memcmp(token, b"<0x", 3) == 0 and token[5] == c'>'


cdef inline size_t find(const byte* text, size_t at, const byte* separator, size_t width) noexcept:
    """The position of the next separator. There must be one."""
    while text[at] != separator[0] or (width > 1 and memcmp(text + at, separator, width)):
        at += 1
    return at
