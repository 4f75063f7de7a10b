"""Run a picture network on every pixel, as its paper does."""

import itertools
import math
import threading

import cv2
import numpy as np

from ..backends import Network, run_checked
from ..field import LUMA, blend, colour_share
from ..frames import Floats, Frame, white_level
from ..model_file import MIN_SIDE, SIDE_MULTIPLE
from ..thumbnail import make_thumbnail

MAX_PASS_PIXELS = 2048 * 1152  # bounds memory; 1080p fits
MARGIN = 4  # mirrored pixels, so that the network's own padding draws no line around the frame


class NativeModel:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._one_at_a_time = threading.Lock()  # a pass takes every core, and gigabytes

    def __call__(self, frame: Frame, *, bgr: bool, strength: float, stamp: float | None) -> Frame:
        return self.samples(frame, None, bgr, strength)[0]

    def samples(
        self, frame: Frame, noise: Floats | None, bgr: bool, strength: float
    ) -> list[Frame]:
        results = [np.empty_like(frame) for _ in range(1 if noise is None else len(noise))]
        colour = colour_share(make_thumbnail(frame, self._network.info.working_size))
        white = np.float32(white_level(frame))
        order = np.s_[..., :: -1 if bgr and frame.ndim == 3 else 1]
        for part in _interleaved_parts(frame.shape[0], frame.shape[1]):
            original = frame[part][order].astype(np.float32) / white
            for result, restored in zip(results, self._restore(original, noise), strict=True):
                grey = restored @ LUMA
                restored = grey if frame.ndim == 2 else blend(grey[..., None], restored, colour)
                result[part][order] = np.rint(blend(original, restored, strength) * white)
        return results

    def _restore(self, picture: Floats, noise: Floats | None) -> Floats:
        """N x H x W x 3, from an H x W x 3 or H x W picture."""
        height, width = picture.shape[:2]
        more_rows, more_columns = _padded(height) - height, _padded(width) - width
        top, left = more_rows // 2, more_columns // 2
        borders = top, more_rows - top, left, more_columns - left
        padded = cv2.copyMakeBorder(picture, *borders, cv2.BORDER_REFLECT)
        planes = np.stack([padded] * 3 if picture.ndim == 2 else cv2.split(padded))
        fit = MAX_PASS_PIXELS // planes[0].size  # samples in one pass
        groups: list[Floats | None] = [None]
        if noise is not None:
            groups = [noise[first : first + fit] for first in range(0, len(noise), fit)]
        with self._one_at_a_time:
            outputs = np.concatenate([run_checked(self._network, planes, one) for one in groups])
        return (
            outputs[..., top : top + height, left : left + width].clip(0, 1).transpose(0, 2, 3, 1)
        )


def _interleaved_parts(height: int, width: int) -> list[tuple[slice, slice]]:
    """Every nth row and column, for each offset, so that no part is too large for one pass.

    Tiles would each be balanced differently. Each of these parts shows the whole scene.
    """
    rows = columns = 1
    while True:
        sides = math.ceil(height / rows), math.ceil(width / columns)
        if _padded(sides[0]) * _padded(sides[1]) <= MAX_PASS_PIXELS:
            offsets = itertools.product(range(rows), range(columns))
            return [np.s_[top::rows, left::columns] for top, left in offsets]
        rows += sides[0] > MIN_SIDE
        columns += sides[1] > MIN_SIDE


def _padded(side: int) -> int:
    return max(MIN_SIDE, math.ceil((side + 2 * MARGIN) / SIDE_MULTIPLE) * SIDE_MULTIPLE)
