"""Move a picture along a smooth flow, by cubic interpolation.

A run of pixels shares one whole-number shift, so it reads whole runs of the picture, which
vectorises. `cv2.remap` fetches each pixel's neighbours singly, and takes three times as long.
"""

import cv2
import numpy as np
from numba.extending import register_jitable

from ..frames import Floats, Frame
from ..support.compiled import compiled

RUN = 16  # pixels. Along one, the flow is followed to a pixel either side of their shared shift
TAPS, MARGIN = 5, RUN + 3
ZERO, ONE, SHARPNESS = map(np.float32, (0, 1, 0.75))  # the last is OpenCV's


def warped(picture: Floats, across: Floats, down: Floats) -> Floats:
    """What lies so far from each pixel, or at the nearest edge. It is at least a RUN wide."""
    padded = cv2.copyMakeBorder(picture, *[MARGIN] * 4, cv2.BORDER_REPLICATE)
    _warp(padded, across, down, result := np.empty_like(picture))
    return result


@compiled(fastmath=True)
def in_view(across: Floats, down: Floats) -> Frame:
    """Whether the pixel nearest to each such place is in the picture."""
    inside, (height, width) = np.empty(across.shape, np.bool_), across.shape
    for y in range(height):
        for x in range(width):
            column, row = np.float32(x) + np.rint(across[y, x]), np.float32(y) + np.rint(down[y, x])
            inside[y, x] = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    return inside


@compiled(fastmath=True, error_model="numpy")
def _warp(padded: Floats, across: Floats, down: Floats, result: Floats) -> None:
    height, width = result.shape
    for y in range(height):
        for start in range(0, width, RUN):
            first = min(start, width - RUN)
            shift_x = np.rint((across[y, first] + across[y, first + RUN - 1]) / 2)
            shift_y = np.rint((down[y, first] + down[y, first + RUN - 1]) / 2)
            left = min(max(first + int(shift_x), -RUN - 1), width + 1) + MARGIN - TAPS // 2
            top = min(max(y + int(shift_y), -RUN), height + 1) + MARGIN - TAPS // 2
            for i in range(RUN):
                x = np.uintp(first + i)
                along = _weights(across[y, x] - np.float32(shift_x))
                between = _weights(down[y, x] - np.float32(shift_y))
                total = ZERO
                for row in range(TAPS):
                    line = ZERO
                    for tap in range(TAPS):
                        line += along[tap] * padded[np.uintp(top + row), np.uintp(left + i + tap)]
                    total += between[row] * line
                result[y, x] = total


@register_jitable(forceinline=True)
def _weights(offset: np.float32) -> tuple[np.float32, ...]:
    """Of five pixels in a row, for a place up to one pixel from the middle one."""
    gone = min(abs(offset), ONE)
    rest = ONE - gone
    behind, beyond = -SHARPNESS * gone * rest * rest, -SHARPNESS * gone * gone * rest
    ahead = gone * gone * (ONE + rest + rest) - behind
    here = ONE - behind - ahead - beyond
    if offset > 0:
        return ZERO, behind, here, ahead, beyond
    return beyond, ahead, here, behind, ZERO
