"""Bring out structure that stands only a few levels from murky or dark water.

The thumbnail has little of the sensor's grain, so a band of it can be added back many times over.
"""

from typing import NamedTuple

import numpy as np

from ..frames import Floats
from ..support.array_steps import box_blur, dilate, gaussian_blur, median, shrink, stretch, surely
from .field import GRID, LEVEL, either, luma, mix, ramp
from .stage import Scalar, Stage, View
from .thumbnail import SIZE

CELL = SIZE // GRID
FINEST = 0.7  # the band's Gaussian deviation, in thumbnail pixels
WIDEST = 5  # the reach of its background, in cells
MIN_NOISE = 0.2 * LEVEL  # rounding to whole levels leaves bands, however clean the camera
# What the typical cell holds is taken for noise. From the first to the second, it is scenery.
BUSY = 1.2 * LEVEL, 2.2 * LEVEL
NOISE_ONLY, STRUCTURE = 3.0, 8.0  # a neighbourhood's energy over the noise's
CORE = 2.0  # deviations of the noise: a weaker pixel gets under half of the gain
PLAIN = 26 * LEVEL  # the contrast that is plain to see; stronger structure gains nothing
MAX_GAIN = 13.0
HALO_REACH = 5  # the side of the square of cells in which one strong edge rings
# A blur bends a slope at the frame's edge, so the outermost pixels are left out.
INSIDE = np.pad(np.ones((SIZE - 2,) * 2, np.float32), 1)


def _background_weights() -> Floats:
    """A local parabola through the cells, with one more cell at each end.

    A blur would mistake a lamp's curve, and its slope at the edges, for structure.
    """
    rows = []
    for centre in range(-1, GRID + 1):
        offsets = np.arange(GRID) - centre
        root_weights = np.maximum(1 - np.square(offsets / WIDEST), 0)
        rows.append(
            np.linalg.pinv(np.vander(offsets, 3) * root_weights[:, None])[-1] * root_weights
        )
    return np.array(rows, np.float32).round(6)


BACKGROUND = _background_weights()


class FaintMemory(NamedTuple):
    noise: Scalar  # its energy in the last frame that was looked at
    noise_before: Scalar
    most_gain: Scalar


class FaintStructure(Stage):
    def apply(self, view: View) -> None:
        """Where there was nothing to lift, it does not look again in a spared frame."""
        last = self.memory
        idle = view.spared & (last.most_gain <= 0) if last else np.False_
        if not surely(idle):
            self.memory = either(self._lift(view, ~idle), last, idle)

    def _lift(self, view: View, share: Scalar) -> FaintMemory:
        grey = luma(view.thumbnail)
        coarse = BACKGROUND @ luma(view.cells) @ BACKGROUND.T
        background = stretch(coarse, SIZE + 2 * CELL, SIZE + 2 * CELL)[CELL:-CELL, CELL:-CELL]
        band = (gaussian_blur(grey, FINEST) - background) * INSIDE
        squares = np.square(band)
        energy = shrink(squares, GRID, GRID)
        now = median(energy[::2, ::2])
        last, before = self._earlier_noise(now, view)
        # The median of three frames, so that what flashes past changes nothing elsewhere.
        noise = np.minimum(np.maximum(now, np.minimum(last, before)), np.maximum(last, before))
        noise = np.maximum(noise, MIN_NOISE**2)
        bare = share * (1 - ramp(np.sqrt(noise), *BUSY))
        if surely(bare == 0):
            return FaintMemory(now, last, bare)

        contrast = np.sqrt(box_blur(dilate(energy, HALO_REACH), 3) + MIN_NOISE**2)
        given = luma(view.field[:, :3].sum(axis=1))
        wanted = np.maximum(np.minimum(PLAIN / contrast, MAX_GAIN) - np.maximum(given, 1), 0)
        gain = bare * wanted * ramp(box_blur(energy, 3) / noise, NOISE_ONLY, STRUCTURE)
        if not surely((most_gain := gain.max()) == 0):
            view.lift = band * stretch(gain, SIZE, SIZE) * squares / (squares + CORE**2 * noise)
        return FaintMemory(now, last, most_gain)

    def _earlier_noise(self, now: Scalar, view: View) -> list[Scalar]:
        earlier, growth = self.memory or (now, now), view.exposure * view.exposure
        return [mix(now, one * growth, view.elapsed > 0) for one in earlier[:2]]
