"""Share a frame's rows between threads that sleep when idle.

numba's own parallel loops spin between frames, which costs a live node a core.
"""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2

MAX_THREADS = 4  # beyond this, memory bandwidth is the limit
MIN_PIXELS_PER_THREAD = 200_000  # below this, waking a thread costs more than it saves
HEAD_START = 100_000  # pixels that the caller gets through while the others wake


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(MAX_THREADS - 1, thread_name_prefix="uw_enhance")


def for_row_bands(work: Callable[[int, int], None], rows: int, pixels: int) -> None:
    """Call `work(first_row, end_row)` on bands that together cover `rows`."""
    count = min(cv2.getNumThreads(), MAX_THREADS, pixels // MIN_PIXELS_PER_THREAD)
    if count <= 1:
        work(0, rows)
        return
    lead = min(rows, rows * HEAD_START // pixels)
    ends = [lead + (rows - lead) * (i + 1) // count for i in range(count)]
    own, *others = itertools.pairwise([0, *ends])
    futures = [_pool(os.getpid()).submit(work, *band) for band in others]
    work(*own)
    for band, future in zip(others, futures, strict=True):
        if future.cancel():  # the other cores are busy: do not wait for one
            work(*band)
        else:
            future.result()
