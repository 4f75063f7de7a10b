"""Tune glibc's allocator for a stream of large frames."""

import ctypes

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
LARGEST_HEAP_BLOCK = 32 * 2**20  # the most that glibc allows; a 4K frame fits


def reuse_frame_buffers() -> None:
    """Keep freed memory for the next frame: faulting in fresh pages costs more than enhancing."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK)
    libc.mallopt(M_TRIM_THRESHOLD, 4 * LARGEST_HEAP_BLOCK)
