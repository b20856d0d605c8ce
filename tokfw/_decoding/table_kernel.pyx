"""Decodes by looking up the bytes of each id.

The idea: where the decoders treat each token by itself, a text is the spellings of its ids end to
end. With GPT-2's table, 15496 is "Hello" and 995 is " world", so [15496, 995] is two copies and one
check for UTF-8.

The invariant: the kernel gives a result only if every id has a spelling and the bytes are valid UTF-8.
Otherwise it changes nothing, and Python decodes those ids. So errors and U+FFFD are defined once.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_AsEncodedString
from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memmove

from tokfw.kernel.buffers cimport Bytes, as_str, byte, put_bytes, reserve

from tokfw._growth import MAX_GROWTH

cdef Py_ssize_t GROWTH = MAX_GROWTH

cdef extern from "Python.h":
    PyObject* PyList_GET_ITEM(object items, Py_ssize_t position)
    bint PyLong_CheckExact(PyObject* value)
    long PyLong_AsLongAndOverflow(PyObject* value, int* overflow)
    str PyUnicode_DecodeUTF8Stateful(const char* data, Py_ssize_t size, const char* errors, Py_ssize_t* used)

cdef enum:
    SHORT = 15
    # An entry's state. From 1 to SHORT + 1, it holds a spelling of one byte less than that.
    NOT_FILLED = 0
    LONG = SHORT + 2
    SPECIAL
    NO_SPELLING
    SPECIAL_WITH_NO_SPELLING

cdef enum:
    # A character has up to four bytes, so no more ids than this bear on what the next one means.
    CONTEXT = 4

# An entry has 16 bytes, so that one instruction copies it whatever the size of its spelling.
cdef struct Entry:
    byte text[SHORT]  # for LONG and SPECIAL, a Place
    byte state

cdef struct Place:
    uint32_t start, size  # in `Table.long_texts`


@cython.final
cdef class Table:
    """Each id's spelling.

    Decoders in Python would take tenths of a second to spell a vocabulary, so an entry is filled when its
    id is first met. Compiled decoders fill them all at once, in order, which is quicker than one by one.
    """

    cdef Entry* entries  # one more than there are ids: the last stands for all that is no id
    # By id, the str that a stream gave for it, or NULL. Making a str is most of the work of a step.
    cdef PyObject** strings
    cdef size_t id_limit
    cdef Bytes long_texts
    cdef object tokens, special_ids
    cdef list steps  # those of the `Speller`, or None if it does not apply

    def __cinit__(self, size_t id_limit, tokens, special_ids, speller):
        cdef size_t id_
        self.entries, self.id_limit = <Entry*>calloc(id_limit + 1, sizeof(Entry)), id_limit
        self.strings = <PyObject**>calloc(id_limit + 1, sizeof(PyObject*))
        if not (self.entries and self.strings):
            raise MemoryError
        self.entries[id_limit].state = NO_SPELLING
        self.tokens, self.special_ids = tokens, special_ids
        self.steps = speller.steps if speller.applies else None
        # A vocabulary that is no dict computes its tokens, and may have millions.
        if speller.is_compiled and type(tokens) is dict:
            for id_, token in (<dict>tokens).items():
                if id_ < id_limit:
                    self.fill(id_, token)

    def __dealloc__(self):
        cdef size_t id_
        for id_ in range(self.id_limit if self.strings else 0):
            Py_XDECREF(self.strings[id_])
        free(self.strings)
        free(self.entries)
        free(self.long_texts.data)

    cdef inline size_t index_of(self, PyObject* id_) noexcept:
        cdef int overflow
        cdef size_t index = PyLong_AsLongAndOverflow(id_, &overflow) if PyLong_CheckExact(id_) else -1
        return min(index, self.id_limit)

    cdef inline const Entry* entry_at(self, size_t index) except NULL:
        if self.entries[index].state == NOT_FILLED:
            self.fill(index, self.tokens.get(index))
        return self.entries + index

    cdef bytes spell(self, token):
        """The compiled copy of `Speller.spell`, for a token that is not the first."""
        cdef Py_ssize_t longest = GROWTH * len(token)
        spelling = token
        for spell, added_length, only_joins in self.steps:
            if isinstance(spelling, str):
                if added_length is not None and len(spelling) + added_length([spelling]) > longest:
                    return None
                spelling = spell(spelling, False)
            elif not only_joins:
                return None
        if isinstance(spelling, str):
            spelling = PyUnicode_AsEncodedString(spelling, "utf-8", "surrogatepass") if spelling else None
        if not isinstance(spelling, bytes) or len(spelling) > longest:
            return None
        return spelling if type(spelling) is bytes else bytes(spelling)

    cdef int fill(self, size_t id_, token) except -1:
        cdef bytes text = None if token is None or self.steps is None else self.spell(token)
        cdef bint special = id_ in self.special_ids
        cdef Entry* entry = self.entries + id_
        cdef Place place
        if text is None:
            entry.state = SPECIAL_WITH_NO_SPELLING if special else NO_SPELLING
        elif len(text) <= SHORT and not special:
            memcpy(entry.text, <char*>text, len(text))
            entry.state = len(text) + 1
        elif (self.long_texts.size + len(text)) >> 32:
            entry.state = NO_SPELLING
        else:
            place = Place(self.long_texts.size, len(text))
            put_bytes(&self.long_texts, text, len(text))
            memcpy(entry.text, &place, sizeof(place))
            entry.state = SPECIAL if special else LONG
        return 0

    cdef inline int append(self, const Entry* entry, Bytes* out, bint keep_special) except -1:
        """Writes the entry's spelling. False if it has none, or is special and is not to be kept."""
        cdef Place place
        if entry.state < LONG:
            reserve(out, sizeof(Entry))
            memcpy(out.data + out.size, entry, sizeof(Entry))
            out.size += entry.state - 1
        elif entry.state == LONG or (entry.state == SPECIAL and keep_special):
            memcpy(&place, entry.text, sizeof(place))
            put_bytes(out, self.long_texts.data + place.start, place.size)
        else:
            return False
        return True

    def join(
        self,
        list ids not None,
        Py_ssize_t position,
        bytes start not None,
        bint skip_special,
        bint keep_special,
        bint as_bytes,
    ):
        """`start` and then the spellings of `ids[position:]`, or None if Python must decode them."""
        cdef Bytes out = Bytes(NULL, 0, 0)
        cdef const Entry* entry
        try:
            reserve(&out, 4 * len(ids))
            put_bytes(&out, start, len(start))
            with cython.critical_section(self, ids):
                # Filling an entry runs Python, and so another thread may shorten the list meanwhile.
                while position < len(ids):
                    entry = self.entry_at(self.index_of(PyList_GET_ITEM(ids, position)))
                    if not self.append(entry, &out, keep_special) and not (skip_special and is_special(entry)):
                        return None
                    position += 1
            if as_bytes:
                return out.data[: out.size]
            try:
                return as_str(out.data, out.size)
            except UnicodeDecodeError:
                return None
        finally:
            free(out.data)


cdef inline bint is_special(const Entry* entry) noexcept:
    return entry.state == SPECIAL or entry.state == SPECIAL_WITH_NO_SPELLING


cdef class Stepper:
    """The compiled half of `TableStream`, whose `_step_in_python` gets each id that this cannot take.

    It keeps the bytes of an unfinished character. For "é" in two tokens, the step for C3 gives "",
    and the step for A9 gives "é".
    """

    cdef Table table  # None while Python has the stream
    cdef bint skip_special, keep_special
    cdef object push_to_stop_strings
    cdef Bytes unfinished
    cdef size_t steps, spelt
    cdef uint32_t[CONTEXT] last_ids  # a ring

    def __dealloc__(self):
        free(self.unfinished.data)

    def _start(self, Table table not None, bint skip_special, bint keep_special, stop_strings):
        push = None if stop_strings is None else stop_strings.push
        with cython.critical_section(self):
            self.table, self.push_to_stop_strings = table, push
            self.skip_special, self.keep_special = skip_special, keep_special

    def _stop(self):
        """The number of steps since `_start`, and the last few ids among them that were not skipped."""
        cdef size_t i, count
        with cython.critical_section(self):
            count = min(self.spelt, <size_t>CONTEXT)
            last = [self.last_ids[i % CONTEXT] for i in range(self.spelt - count, self.spelt)]
            steps = self.steps
            self.table, self.steps, self.spelt, self.unfinished.size = None, 0, 0, 0
        return steps, last

    def step(self, id):
        """The text that this id adds, which may be empty."""
        cdef Table table
        text = None
        with cython.critical_section(self):
            table, push = self.table, self.push_to_stop_strings
        if table is not None:
            with cython.critical_section(self, table):
                text = self.look_up(table, id)
        if text is None:
            return self._step_in_python(id)
        return text if push is None else push(text)

    cdef str look_up(self, Table table, id_):
        cdef size_t index = table.index_of(<PyObject*>id_)
        if table.strings[index] and not self.unfinished.size:
            text = <str>table.strings[index]
        elif self.skip_special and is_special(table.entry_at(index)):
            self.steps += 1
            return ""
        else:
            text = self.whole_characters(table, index)
        if text is not None:
            self.last_ids[self.spelt % CONTEXT] = index
            self.spelt += 1
            self.steps += 1
        return text

    cdef str whole_characters(self, Table table, size_t index):
        """Adds the id's bytes to the unfinished ones, and takes off the characters that are whole."""
        cdef const Entry* entry = table.entry_at(index)
        cdef Bytes* data = &self.unfinished
        cdef size_t held = data.size
        cdef Py_ssize_t used = 0
        # An id that has no bytes is left to Python, since it must not take a place in `last_ids`.
        if not table.append(entry, data, self.keep_special) or data.size == held:
            return None
        try:
            text = PyUnicode_DecodeUTF8Stateful(<char*>data.data, data.size, NULL, &used)
        except UnicodeDecodeError:
            text = None
        if text is None or starts_a_surrogate(data.data + used, data.size - used):
            data.size = held
            return None
        data.size -= used
        memmove(data.data, data.data + used, data.size)
        # Only a text that is the same in every stream is kept. A special token's depends on the options.
        if not (held or data.size or is_special(entry) or table.strings[index]):
            Py_INCREF(text)
            table.strings[index] = <PyObject*>text
        return text


cdef inline bint starts_a_surrogate(const byte* data, size_t size) noexcept:
    """No character starts with ED A0, but Python's decoder waits for a third byte before it says so."""
    return size == 2 and data[0] == 0xED and data[1] >= 0xA0
