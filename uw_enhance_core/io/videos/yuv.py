"""Convert 8-bit RGB to YUV 4:2:0. FFmpeg takes five times as long, and OpenCV knows one matrix."""

import functools
from typing import Any

import numpy as np

from ...frames import Frame
from ...support.compiled import compiled

BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)  # red and blue in luma
# By FFmpeg's codes. It reads 2, which is "unspecified", as BT.601.
MATRICES = {1: BT709, 2: BT601, 5: BT601, 6: BT601, 9: BT2020}
FRACTION_BITS = 18


def fill_yuv420(frame: Any, rgb: Frame, matrix: int, full_range: bool) -> None:
    """Write `rgb` over a yuv420p frame of the same even size."""
    planes = (
        np.frombuffer(plane, np.uint8).reshape(plane.height, plane.line_size)
        for plane in frame.planes
    )
    rows = np.ascontiguousarray(rgb).reshape(len(rgb), -1)
    _convert(rows, _weights(matrix, full_range), *planes)


@functools.cache
def _weights(matrix: int, full_range: bool) -> Any:
    """Y from a pixel, and U and V from the sum of four. The last column also rounds."""
    red, blue = MATRICES[matrix]
    luma = np.array([red, 1 - red - blue, blue])
    chroma = np.array([([0, 0, 1] - luma) / (1 - blue), ([1, 0, 0] - luma) / (1 - red)]) / 2
    black, luma_span, chroma_span = (0, 255, 255) if full_range else (16, 219, 224)
    gains = np.vstack([luma * luma_span, chroma * chroma_span / 4]) / 255
    offsets = np.array([black, 128, 128]) + 0.5
    return np.round(np.column_stack([gains, offsets]) * 2**FRACTION_BITS).astype(np.int32)


@compiled(inline="always")
def _level(weights: Any, red: Any, green: Any, blue: Any) -> Any:
    # numba widens sums to 64 bits, which would halve the pixels that a vector holds.
    total = np.int32(weights[0] * red + weights[1] * green + weights[2] * blue + weights[3])
    return min(np.int32(total >> FRACTION_BITS), np.int32(255))


@compiled(inline="always")
def _sum_of_four(upper: Frame, lower: Frame, place: int) -> Any:
    return np.int32(np.int32(upper[place]) + upper[place + 3] + lower[place] + lower[place + 3])


@compiled()
def _convert(rows: Frame, weights: Any, y: Frame, u: Frame, v: Frame) -> None:
    # As tuples they stay in registers: the compiler cannot tell an array from the planes.
    to_y = weights[0, 0], weights[0, 1], weights[0, 2], weights[0, 3]
    to_u = weights[1, 0], weights[1, 1], weights[1, 2], weights[1, 3]
    to_v = weights[2, 0], weights[2, 1], weights[2, 2], weights[2, 3]
    width = rows.shape[1] // 3
    for half in range(len(u)):
        for line in (2 * half, 2 * half + 1):
            row, luma = rows[line], y[line]
            for x in range(width):
                luma[x] = _level(to_y, row[3 * x], row[3 * x + 1], row[3 * x + 2])
        upper, lower, blueness, redness = rows[2 * half], rows[2 * half + 1], u[half], v[half]
        for x in range(width // 2):
            red = _sum_of_four(upper, lower, 6 * x)
            green = _sum_of_four(upper, lower, 6 * x + 1)
            blue = _sum_of_four(upper, lower, 6 * x + 2)
            blueness[x], redness[x] = _level(to_u, red, green, blue), _level(to_v, red, green, blue)
