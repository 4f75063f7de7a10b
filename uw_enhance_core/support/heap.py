"""The process's memory: tune glibc's allocator for large frames, and read the peak."""

import ctypes
import re
from pathlib import Path

# From malloc.h.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -2, -3, -4, -8
LARGEST_HEAP_BLOCK = 32 * 2**20  # the most that glibc allows; a 4K frame fits


def reuse_frame_buffers(one_stream: bool = False) -> None:
    """Keep freed memory for the next frame: faulting in fresh pages costs more than enhancing.

    With `one_stream`, even frames beyond 4K are kept, since the next is of the same size.
    """
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK)
    libc.mallopt(M_TRIM_THRESHOLD, (16 if one_stream else 4) * LARGEST_HEAP_BLOCK)
    if one_stream:
        libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_ARENA_MAX, 1)  # a heap for each thread would creep up, and never be trimmed
    # Imports have made some such heaps already, and each would be unmapped after every large frame.
    libc.mallopt(M_TOP_PAD, 2 * LARGEST_HEAP_BLOCK)


def release_free_memory() -> None:
    """A replaced model leaves holes in the heap, which would add up over many changes."""
    ctypes.CDLL(None).malloc_trim(0)


def peak_megabytes(process: int | str = "self") -> float:
    """Resident memory. Unlike `getrusage`'s, this figure is not inherited from the parent."""
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kilobytes) * 1024 / 1e6
