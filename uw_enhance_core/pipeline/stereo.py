"""Make a stereo pair's two colour fields agree about the scene that both cameras see."""

import cv2
import numpy as np

from ..frames import Floats
from .field import BLACK
from .stage import Stage, View

MAX_DISPARITY = 0.375  # of the frame's width
SEARCH_STEP = 3  # rows of cells


class StereoCoupling(Stage):
    """Each view's field, met halfway by the other's at the same part of the scene.

    One field for both would amplify any difference in the cameras' exposure or white balance.
    """

    couples = True

    def apply_pair(self, other: Stage, left: View, right: View) -> None:
        if left.picture.ndim == right.picture.ndim:  # a mono camera has no colours to share
            shift, log_gain = _align(_log_cells(left), _log_cells(right))
            left.field, right.field = (
                _meet(left.field, right.field, shift, log_gain),
                _meet(right.field, left.field, -shift, -log_gain),
            )


def _log_cells(view: View) -> Floats:
    return np.log(cv2.merge(view.cells) + BLACK)


def _align(left: Floats, right: Floats) -> tuple[int, Floats]:
    """The shift in cells, and the channels' log gains, that best turn `left` into `right`."""
    reach = int(MAX_DISPARITY * left.shape[1])
    shifts = sorted(range(-reach, reach + 1), key=abs)
    shift = min(shifts, key=lambda shift: _fit(left[::SEARCH_STEP], right[::SEARCH_STEP], shift)[1])
    return shift, _fit(left, right, shift)[0]


def _fit(left: Floats, right: Floats, shift: int) -> tuple[Floats, float]:
    """The log gains and the misfit, as medians: something may be in front of one camera alone."""
    columns = left.shape[1]
    ratios = right[:, _overlap(-shift, columns)] - left[:, _overlap(shift, columns)]
    log_gain = _median(ratios.reshape(-1, 3))
    return log_gain, float(_median(np.abs(ratios - log_gain).ravel()))


def _median(values: Floats) -> Floats:
    return np.sort(values, axis=0)[len(values) // 2]  # np.median is slow on arrays this small


def _meet(own: Floats, other: Floats, shift: int, log_gain: Floats) -> Floats:
    columns = own.shape[3]
    to_other = np.exp(np.append(log_gain, np.float32(0)))[:, None, None]
    gap = other[..., _overlap(-shift, columns)] * to_other - own[..., _overlap(shift, columns)]
    # Beyond the overlap, its edge's adjustment carries on, so that no seam shows.
    return own + 0.5 * gap.take(np.arange(columns) - max(0, -shift), axis=3, mode="clip")


def _overlap(shift: int, columns: int) -> slice:
    """The columns that are still in view after moving by `shift`."""
    return slice(max(0, -shift), columns - max(0, shift))
