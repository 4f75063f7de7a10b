"""Find where each pixel of a frame lay in the frame before, in spite of snow and sun ripples.

All of it runs at half the working size.
"""

import cv2
import numpy as np

from ..frames import Floats, Frame
from .working_size import COARSE, WorkingSize, averaged, spread

HALF = 2  # working pixels along one of the guide's
MIN_SIDE = 32  # working pixels; optical flow needs a few patches
TEXTURE, SHAPES, WINDOW, FLOW_BLUR = 2.2, 8.0, 10.0, 7.0  # Gaussian deviations, at the working size
SPECK_SIDE = 7  # a bright thing that covers a square of this side is no speck
SHAPES_SHARE, CONTRAST = 0.25, 36.0  # of the guide. Sun ripples are mostly shapes
LEAST_PEAK = 0.1  # a phase correlation under this is chance
PATCH_SIDE, PATCH_STRIDE, ITERATIONS = 8, 8, 5  # of the flow's search, in the guide's pixels
GUIDE_SPECK_SIDE = 3


def guide(picture: Floats, noise: float, size: WorkingSize) -> Frame:
    """What the flow follows: texture of even contrast, with the brightest specks dimmed."""
    picture = averaged(picture, HALF)
    rise = standing_out(picture, GUIDE_SPECK_SIDE)
    limit = spread(3 * typical(rise, HALF) + 2 * noise**0.5, HALF)
    dimmed = picture - rise + rise * np.square(limit / np.maximum(rise, limit))
    texture, shapes = bands(dimmed, size)
    mixed = texture + SHAPES_SHARE * shapes
    gain = CONTRAST / np.sqrt(size.around(mixed * mixed, WINDOW, HALF) + 0.1 * noise)
    return cv2.add(mixed * spread(gain, HALF), 128.0, dtype=cv2.CV_8U)


class Aligner:
    def __init__(self, size: WorkingSize) -> None:
        self._size = size
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setPatchSize(PATCH_SIDE)
        self._flow.setPatchStride(PATCH_STRIDE)
        self._flow.setGradientDescentIterations(ITERATIONS)

    def __call__(self, now: Frame, before: Frame) -> tuple[Floats, Floats]:
        """From two guides, the working pixels across and down to where each coarse cell was."""
        # The flow reaches about 20 pixels, so the whole view's shift is taken out first.
        coarse = (averaged(one, HALF) - 128 for one in (now, before))
        shift, peak = cv2.phaseCorrelate(*coarse)
        x, y = (round(one * HALF) if peak > LEAST_PEAK else 0 for one in shift)
        motion = self._flow.calc(now, np.roll(before, (-y, -x), (0, 1)), None)
        # Smoothed, it cannot bend to fit noise.
        across, down = (self._size.around(one, FLOW_BLUR, HALF) for one in cv2.split(motion))
        return (across + x) * HALF, (down + y) * HALF


def standing_out(picture: Floats, side: int = SPECK_SIDE) -> Floats:
    """How far small bright things rise above their surroundings."""
    return cv2.morphologyEx(picture, cv2.MORPH_TOPHAT, np.ones((side, side), np.uint8))


def typical(picture: Floats, step: int = COARSE) -> Floats:
    """The level around each coarse cell, whatever specks there are."""
    return cv2.medianBlur(averaged(picture, step), 5)


def bands(halved: Floats, size: WorkingSize) -> tuple[Floats, Floats]:
    """The texture and the shapes of a picture at half the working size."""
    smooth = size.blur(halved, TEXTURE / HALF)
    return halved - smooth, smooth - spread(size.around(halved, SHAPES, HALF), HALF)
