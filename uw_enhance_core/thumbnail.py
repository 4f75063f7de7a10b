"""The small picture that a network reads."""

import numba
import numpy as np

from .frames import Floats, Frame, white_level

TAPS = 4  # samples along each side of a thumbnail pixel


def make_thumbnail(frame: Frame, size: int) -> Floats:
    """Shrink a frame to 3 x size x size, 0 to 1, keeping its channel order.

    Each pixel is the mean of an even grid of samples. That is close to an area average, at a
    fraction of its cost.
    """
    height, width = frame.shape[:2]
    thumbnail = np.empty((3, size, size), np.float32)
    scale = np.float32(1 / (TAPS * TAPS * white_level(frame)))
    _average_taps(frame.reshape(height, -1), width, scale, thumbnail)
    return thumbnail


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _average_taps(rows: Frame, width: int, scale: np.float32, thumbnail: Floats) -> None:
    height, channels, size = rows.shape[0], rows.shape[1] // width, thumbnail.shape[1]
    centres = 2 * np.arange(size * TAPS) + 1
    tap_rows = centres * height // (2 * size * TAPS)
    tap_columns = (centres * width // (2 * size * TAPS) * channels).astype(np.uint32)
    column_sums = np.empty(rows.shape[1], np.uint32)
    for y in range(size):
        for x in range(len(column_sums)):
            total = 0
            for tap in range(TAPS):
                total += rows[np.uint32(tap_rows[y * TAPS + tap]), x]
            column_sums[x] = total
        for channel in range(3):
            sums = column_sums[channel % channels :]
            for x in range(size):
                total = 0
                for tap in range(TAPS):
                    total += sums[tap_columns[x * TAPS + tap]]
                thumbnail[channel, y, x] = np.float32(total) * scale
