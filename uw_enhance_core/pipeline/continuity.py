"""How a picture follows from an earlier one: by a change of exposure, by motion, or by a cut."""

import numpy as np

from ..frames import Floats
from ..support.array_steps import box_blur, shrink, surely, weighted_median
from .field import BLACK, mix, ramp
from .stage import Scalar

STILL = 0.012  # a cell's colour, from 0 to 1, changes this much by noise
ABRUPT = 0.03
# A cut changes the typical cell's colour, or its brightness by a factor, or rearranges the scene.
CUT_COLOUR, CUT_GAIN, CUT_AGREEMENT = 0.06, 3.0, 0.64
SWAYED = 0.005, 0.01  # the gap between two estimates of a change of exposure
ANCHOR_SHARE = 0.25
CUT_SECONDS = 0.12  # in any longer, motion or a passing animal can rearrange the scene too
CUT_GRID = 16  # coarse, so that a quick pan is no cut


def exposure_change(before: Floats, after: Floats) -> Scalar:
    """The factor by which the typical lit cell has brightened."""
    before, after = before.sum(axis=0) + STILL, after.sum(axis=0) + STILL
    typical = weighted_median((after / before)[::2, ::2], np.minimum(before, after)[::2, ::2])
    overall = after.sum() / before.sum()  # steadier as scenery passes, but one object sways it
    return mix(overall, typical, ramp(abs(overall - typical), *SWAYED))


def exposed(cells: Floats, gain: Scalar) -> Floats:
    return np.minimum(cells * gain, 1)


def scene_change(
    before: Floats, after: Floats, gain: Scalar, elapsed: Scalar
) -> tuple[Scalar, Scalar]:
    """Whether the scene continues, and whether something has abruptly come into a still one."""
    before = exposed(before, gain)
    step = change(after, before)
    anchored = _is_anchored(step, after)
    same_scene = anchored if surely(anchored) else anchored | ~_is_cut(before, after, elapsed)
    continues = same_scene & (elapsed > 0) & (gain > 1 / CUT_GAIN) & (gain < CUT_GAIN)
    return continues, continues & (anchored | _mostly(step < STILL)) & (step.max() >= ABRUPT)


def change(cells: Floats, other: Floats) -> Floats:
    return np.abs(cells - other).max(axis=0)


def _is_cut(before: Floats, after: Floats, elapsed: Scalar) -> Scalar:
    """Whether the scene differs by more than motion explains."""
    before, after = shrink(before, CUT_GRID, CUT_GRID), shrink(after, CUT_GRID, CUT_GRID)
    light_before, light_after = before.sum(axis=0) + STILL, after.sum(axis=0) + STILL
    recoloured = ~_mostly(change(after, before) <= CUT_COLOUR)
    # In unrelated scenes, a cell that stood out as light or dark does so again half of the time.
    old, new = (light - box_blur(light, 5) for light in (light_before, light_after))
    marked = np.minimum(np.abs(old), np.abs(new)) > STILL
    count, agreeing = marked.sum(), (marked & (old * new > 0)).sum()
    rearranged = (count > 2 * CUT_GRID) & (agreeing < CUT_AGREEMENT * count)
    return recoloured | (rearranged & (elapsed < CUT_SECONDS))


def _is_anchored(step: Floats, cells: Floats) -> Scalar:
    """Whether enough is just as it was for this to be the same scene, behind a large object."""
    unchanged = (step < STILL / 2) & (cells.max(axis=0) > BLACK)  # any two scenes share black
    return unchanged.sum() > ANCHOR_SHARE * step.size


def _mostly(truths: np.ndarray) -> Scalar:
    return truths.sum() > truths.size // 2
