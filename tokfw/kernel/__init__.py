"""What kernels are made of, for `cimport`. Provisional: it may change in any release.

`base` has the classes to derive from, and `buffers` what they read and write. The other modules hold
parts that several kernels share. docs/kernels.md shows how to use them.
"""

from tokfw._kernels import kernel_of

__all__ = ["kernel_of"]
