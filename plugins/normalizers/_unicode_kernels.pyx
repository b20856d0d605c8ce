"""The kernels of the normalizers that need Unicode data. Each included file explains its own.

They are one module because they share their tables, and Cython cannot `cimport` from a plugin: its folder,
plugins/, does not have the name of its package.
"""

import functools

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from tokfw.kernel.base cimport INTERFACE, Edits, Rewriter, check_growth, put_edit
from tokfw.kernel.buffers cimport (
    Spans, byte, character_size, character_start, is_continuation, put_span, read_character, reserve,
    write_character,
)
from tokfw.kernel.vectors cimport ByteSet, add_byte, find_byte, has_byte, load, read_shared, write_shared

from tokfw_plugins.normalizers import _forms, _graphemes, _unicode

include "_table_kernel.pxi"
include "_steps_kernel.pxi"
include "_forms_kernel.pxi"
include "_character_kernel.pxi"
include "_precompiled_kernel.pxi"
