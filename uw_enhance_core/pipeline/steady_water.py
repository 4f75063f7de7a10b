"""Let the water's colour change only slowly, whatever swims through the picture.

A network balances each picture by itself, so a passing animal would recolour all that is around it.
The water is taken to be the picture's typical colour. Its correction may stray a little from where
it has been; past that, the field is blended with a plain one that keeps the water where it was.
"""

from typing import NamedTuple

import numpy as np

from ..frames import Floats
from ..support.array_steps import median, surely
from .field import GRID, LEVEL, LUMA, UNIT, from_levels, luma, mix, to_cell_levels
from .stage import Scalar, Stage, View

SLACK = 5 * LEVEL  # how far the water may stray at once
DRIFT = 5 * LEVEL  # a second
ALIKE = 15 * LEVEL  # a cell this far from the typical colour half counts as water
RECOGNISING = 0.3  # seconds over which that colour is averaged, so that a flash cannot move it
# A jump of this share in the frame's brightness is a change of light, which is followed for a time.
NEW_LIGHT, FOLLOWING = 0.1, 0.6  # the second is in seconds


class HeldWater(NamedTuple):
    typical: Floats  # the colour by which water is known
    colour: Floats  # the mean of the cells that are like it, raw
    shift: Floats  # what the correction adds to that
    contrast: Scalar  # its gain on brightness
    brightness: Scalar  # of the whole frame
    following: Scalar  # seconds left


class SteadyWater(Stage):
    def apply(self, view: View) -> None:
        typical = np.concatenate([median(one).reshape(1, 1, 1) for one in view.cells[:, ::2, ::2]])
        last = self.memory
        if not last or surely(view.elapsed == 0):
            self.memory = _measure(view.field, view.cells, typical)
            return
        lead_up, growth = view.elapsed > 0, view.cells.mean() - last.brightness
        seconds = view.rested + view.elapsed
        jumped = np.abs(growth) > NEW_LIGHT * last.brightness + LEVEL
        following = np.maximum(last.following - seconds, FOLLOWING * jumped) * lead_up
        holds = lead_up & (following <= 0)
        kept = np.exp(-seconds / np.float32(RECOGNISING)) * holds
        now = _measure(
            view.field, view.cells, mix(typical, last.typical * view.total_exposure, kept)
        )

        # A change of exposure is no change of water.
        shift = last.shift + last.colour * (1 - view.total_exposure)
        gap = np.abs(now.shift - shift).max() * holds + 1e-6
        caught_up = np.minimum(DRIFT * seconds / gap + ~holds, 1)
        shift = mix(shift, now.shift, caught_up)
        contrast = mix(last.contrast / view.total_exposure, now.contrast, caught_up)
        self.memory = now._replace(shift=shift, contrast=contrast, following=following)
        share = np.minimum(SLACK / gap + caught_up, 1)
        if not surely(share == 1):
            view.field = mix(_plain_field(self.memory), view.field, share)


def _plain_field(water: HeldWater) -> Floats:
    """Moves the water by its shift. Only what has the water's hue is tinted, and greys are not."""
    hue, tint = (one - one.mean() for one in (water.colour, water.shift))
    tinting = tint[:, None] * hue / (np.square(hue).sum() + ALIKE**2)
    gains = UNIT + (water.contrast - 1) * LUMA[:, None, None] + tinting
    return from_levels(gains, water.colour + water.shift, water.colour)


def _measure(field: Floats, cells: Floats, typical: Floats) -> HeldWater:
    weights = 1 / (1 + np.square(np.square(cells - typical).sum(axis=0) / ALIKE**2))
    weights = weights / weights.sum()

    def of_water(planes: Floats) -> Floats:
        flat = planes.reshape(-1, GRID * GRID) @ weights.reshape(-1, 1)
        return flat.reshape(*planes.shape[:-2], 1, 1)

    colour = of_water(cells)
    shift = of_water(to_cell_levels(field, cells)) - colour
    contrast = luma(of_water(field)[:, :3].sum(axis=1))
    return HeldWater(typical, colour, shift, contrast, cells.mean(), np.float32(0))
