"""The small picture that a network reads."""

import functools

import numpy as np

from ..frames import Floats, Frame, white_level
from ..support.compiled import compiled
from .stage import Stage, View

SIZE = 128
TAPS = 4  # samples along each side of a thumbnail pixel


class Thumbnail(Stage):
    def apply(self, view: View) -> None:
        view.thumbnail = rgb_thumbnail(view.picture, view.bgr)


def rgb_thumbnail(frame: Frame, bgr: bool, size: int = SIZE) -> Floats:
    thumbnail = make_thumbnail(frame, size)
    return np.copy(thumbnail[::-1]) if bgr else thumbnail


@functools.singledispatch
def make_thumbnail(frame: Frame, size: int) -> Floats:
    """Shrink a frame to 3 x size x size, 0 to 1, keeping its channel order.

    Each pixel is the mean of an even grid of samples. That is close to an area average, at a
    fraction of its cost.
    """
    height, width = frame.shape[:2]
    thumbnail = np.empty((3, size, size), np.float32)
    scale = np.float32(1 / (TAPS * TAPS * white_level(frame)))
    channels = frame.size // (height * width)
    rows = frame.reshape(height, -1)
    sums = np.empty(rows.shape[1], f"u{2 * frame.itemsize}")
    places = taps(height, size), taps(width, size) * channels
    _average_taps(rows, *places, channels, scale, sums, thumbnail)
    return thumbnail


@functools.lru_cache
def taps(length: int, size: int) -> Frame:
    """Which of `length` rows or columns are sampled."""
    centres = 2 * np.arange(size * TAPS) + 1
    return (centres * length // (2 * size * TAPS)).astype(np.uint32)


@compiled(error_model="numpy")
def _average_taps(
    rows: Frame,
    tap_rows: Frame,
    tap_columns: Frame,
    channels: int,
    scale: np.float32,
    sums: Frame,
    thumbnail: Floats,
) -> None:
    size = thumbnail.shape[1]
    next_channel = np.uint32(channels > 1)  # a mono frame fills all three from one
    for y in range(size):
        # Whole rows are summed because that vectorises; the columns are then picked from the sums.
        a, b, c, d = tap_rows[y * TAPS : (y + 1) * TAPS]
        first, second, third, fourth = rows[a], rows[b], rows[c], rows[d]
        for x in range(len(sums)):
            sums[x] = first[x] + second[x] + third[x] + fourth[x]
        for x in range(size):
            red = green = blue = 0
            for tap in range(TAPS):
                column = tap_columns[x * TAPS + tap]
                red += sums[column]
                green += sums[column + next_channel]
                blue += sums[column + next_channel + next_channel]
            thumbnail[0, y, x] = np.float32(np.int32(red)) * scale
            thumbnail[1, y, x] = np.float32(np.int32(green)) * scale
            thumbnail[2, y, x] = np.float32(np.int32(blue)) * scale
