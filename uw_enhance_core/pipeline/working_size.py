"""The three sizes at which `features` works: the frame's, about 640 pixels, and a coarse grid."""

from typing import NamedTuple

import numpy as np

from ..frames import Floats, Frame
from ..support.array_steps import extend
from .plane_filters import blurred, enlarged, shrunk

WORKING_SIDE = 640  # lengths are pixels at this size; a larger frame is averaged down to about it
COARSE = 4  # wide blurs run on a grid this much coarser


class WorkingSize(NamedTuple):
    step: int  # pixels of the frame along one working pixel
    scale: float  # working pixels along one at exactly WORKING_SIDE

    @classmethod
    def of(cls, frame: Frame) -> "WorkingSize":
        ratio = max(1.0, max(frame.shape[:2]) / WORKING_SIDE)
        return cls(round(ratio), ratio / round(ratio))

    @property
    def cell(self) -> int:
        """Pixels of the frame along one cell of the coarse grid."""
        return self.step * COARSE

    def whole_cells(self, grey: Frame) -> Frame:
        """Extended to an even number of cells each way."""
        missing = [-side % (2 * self.cell) for side in grey.shape]
        return extend(grey, *missing) if any(missing) else grey

    def blur(self, picture: Floats, deviation: float) -> Floats:
        return blurred(picture, deviation * self.scale)

    def around(self, picture: Floats, deviation: float, step: int = COARSE) -> Floats:
        """The mean around each cell of the coarse grid, which is `step` of the picture's pixels."""
        return self.near(averaged(picture, step), deviation)

    def near(self, cells: Floats, deviation: float) -> Floats:
        """`blur`, for a picture that is on the coarse grid."""
        return self.blur(cells, deviation / COARSE)


def averaged(picture: Floats, step: int = COARSE) -> Floats:
    return shrunk(picture, step, step)


def spread(picture: Floats, step: int = COARSE) -> Floats:
    return enlarged(picture, step, step)


def exceeding(amount: Floats, limit: Floats | float, steepness: int = 1) -> Floats:
    """A soft `amount > limit`, which is a half where they are equal."""
    odds = np.minimum(amount / limit, 30)
    for _ in range(steepness):
        odds = odds * odds
    return odds / (1 + odds)
