"""Keeping freed memory for the next training step. A first reading can skip it.

Linux's allocator, glibc, hands large blocks back to the system as soon as they are freed. Each
step then has all its arrays paged in afresh, which can take as long as the arithmetic. But glibc
adapts: once it has freed a block of some size, up to 32 MiB, it serves smaller ones from its own
heap, and keeps up to twice that size in reserve. See M_MMAP_THRESHOLD in `man mallopt`.
"""

import numpy as np


def keep_freed_memory() -> None:
    """Allocate one large array and free it, untouched. It costs microseconds, on any system."""
    np.empty(31 * 2**20, np.uint8)
