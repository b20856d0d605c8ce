"""Spells a token of the byte alphabet, so that tokfw can fill its whole decoding table in a moment.

The idea: each character of the alphabet stands for one byte, and all lie below U+0200, so a small array
undoes it. "Ġé" is U+0120 and U+00E9, whose entries are the bytes 20 and E9.

The invariant: a token with a character outside the alphabet goes to the Python method.
"""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize

from tokfw.kernel.base cimport INTERFACE

from tokfw.text import BYTE_ALPHABET

cdef enum:
    CHARACTERS = 0x200
    NO_BYTE = -1


cdef class ByteLevelKernel:
    interface = INTERFACE

    cdef short[CHARACTERS] byte_of
    cdef object decoder

    def __cinit__(self, decoder):
        self.decoder = decoder
        for code in range(CHARACTERS):
            self.byte_of[code] = BYTE_ALPHABET.find(chr(code))

    def spell(self, token, first):
        if type(token) is not str:
            return self.decoder.spell(token, first)
        cdef bytes data = PyBytes_FromStringAndSize(NULL, len(token))
        cdef char* out = PyBytes_AS_STRING(data)
        cdef Py_UCS4 character
        for character in <str>token:
            if character >= CHARACTERS or self.byte_of[character] == NO_BYTE:
                return self.decoder.spell(token, first)
            out[0] = <char>self.byte_of[character]
            out += 1
        return data
