"""Calm a stream of colour fields, causally and by time.

The field's frame-wide mean, which sets exposure and white balance, is always smoothed. Its spatial
pattern is smoothed only where the picture holds still: a pattern that lagged behind moving
content would trail it as a halo.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .field import BLACK, mix
from .frames import Floats

TIME_CONSTANT = 0.1  # seconds; 99% of a change is followed in half a second
MAX_GAP = 1.0  # seconds
# How far a cell's colour has changed, from 0 to 1: noise up to the first, motion from the second.
STILL, MOVED = 0.012, 0.04
OUTDATED = 0.05, 0.15  # the same, for when an old local pattern is worse than none
HALO_REACH = np.ones((5, 5), np.uint8)  # the cells whose correction one moving cell disturbs
# A jump: some cell changes abruptly, and the field's squared lag grows by a factor, in one frame.
ABRUPT, JUMP = 0.03, 9.0
# A cut changes the typical cell's colour, or its brightness by a factor, or rearranges the scene.
CUT_COLOUR, CUT_GAIN, CUT_AGREEMENT = 0.06, 3.0, 0.64
ANCHOR_SHARE = 0.25
CUT_GRID = 16  # coarse, so that a quick pan is no cut


@dataclass(frozen=True)
class _Memory:
    stamp: float
    cells: Floats  # the last picture's colour in each cell
    predicted: Floats  # the last field, before smoothing
    smoothed_until: float  # behind `stamp` while a jump waits to be confirmed
    smoothed: Floats
    smoothed_mean: Floats
    smoothed_cells: Floats  # the picture that `smoothed` belongs to


class FieldSmoother:
    def __init__(self) -> None:
        self._last: _Memory | None = None

    def __call__(self, field: Floats, thumbnail: Floats, stamp: float) -> Floats:
        cells = _shrink(thumbnail, field.shape[2], field.shape[3])
        advanced = self._last and _advance(self._last, field, cells, stamp)
        self._last = advanced or _Memory(stamp, cells, field, stamp, field, _mean(field), cells)
        return self._last.smoothed


def carry_over(field: Floats, made_for: Floats, thumbnail: Floats) -> Floats:
    """An earlier picture's field, without its local pattern where that would show as a ghost."""
    before, now = (_shrink(one, field.shape[2], field.shape[3]) for one in (made_for, thumbnail))
    return mix(field, _mean(field), _moved(before, now, *OUTDATED))


def _moved(before: Floats, now: Floats, still: float, moved: float) -> Floats:
    """From 0 where a cell and its surroundings are as they were, to 1 where they have changed."""
    change = cv2.dilate(_change(now, before), HALO_REACH)
    return cv2.blur(np.clip((change - still) / (moved - still), 0, 1), (3, 3))


def _advance(last: _Memory, field: Floats, cells: Floats, stamp: float) -> _Memory | None:
    """The memory after this frame, or None if smoothing must start afresh."""
    # A repeated stamp resets too: a camera that stamps zero must not freeze the correction.
    if not 0 < stamp - last.stamp <= MAX_GAP:
        return None
    step = _change(cells, last.cells)
    anchored = _is_anchored(step, cells)
    if not anchored and _is_cut(last.cells, cells):
        return None
    mostly_still = anchored or _typical(step) < STILL

    moved = _moved(last.smoothed_cells, cells, STILL, MOVED)
    # Something may only be passing through: wait a frame, and then catch up.
    until = last.stamp if mostly_still and _is_jump(last, field, step, 1 - moved) else stamp
    keep = np.float32(math.exp((last.smoothed_until - until) / TIME_CONSTANT))
    field_mean = _mean(field)
    mean = mix(field_mean, last.smoothed_mean, keep)
    smoothed = mix(mix(field, last.smoothed, keep), field + (mean - field_mean), moved)
    smoothed_cells = mix(cells, last.smoothed_cells, keep * (1 - moved))
    return _Memory(stamp, cells, field, until, smoothed, mean, smoothed_cells)


def _is_jump(last: _Memory, field: Floats, step: Floats, still: Floats) -> bool:
    """Whether an abrupt `step` in some cells has just made the field leap in the still ones."""
    if last.smoothed_until < last.stamp or step.max() < ABRUPT:
        return False
    now, before = (
        (np.square(one - last.smoothed) * still).sum() for one in (field, last.predicted)
    )
    return now > JUMP * before


def _is_cut(before: Floats, after: Floats) -> bool:
    """Whether the scene differs by more than motion and a change of exposure explain."""
    before, after = _shrink(before, CUT_GRID, CUT_GRID), _shrink(after, CUT_GRID, CUT_GRID)
    light_before, light_after = before.sum(axis=0) + STILL, after.sum(axis=0) + STILL
    gain = _typical(light_after / light_before)
    colour = _typical(_change(after, np.minimum(gain * before, 1)))
    if colour > CUT_COLOUR or not 1 / CUT_GAIN < gain < CUT_GAIN:
        return True
    # In unrelated scenes, a cell that stood out as light or dark does so again half of the time.
    old, new = (light - cv2.blur(light, (5, 5)) for light in (light_before, light_after))
    agrees = (old * new > 0)[np.minimum(np.abs(old), np.abs(new)) > STILL]
    return agrees.size > 2 * CUT_GRID and np.count_nonzero(agrees) < CUT_AGREEMENT * agrees.size


def _is_anchored(change: Floats, cells: Floats) -> bool:
    """Whether enough is just as it was for this to be the same scene, behind a large object."""
    unchanged = (change < STILL / 2) & (cells.max(axis=0) > BLACK)  # any two scenes share black
    return bool(np.count_nonzero(unchanged) > ANCHOR_SHARE * change.size)


def _change(cells: Floats, other: Floats) -> Floats:
    return np.abs(cells - other).max(axis=0)


def _shrink(planes: Floats, rows: int, columns: int) -> Floats:
    stacked = planes.reshape(-1, planes.shape[2])
    small = cv2.resize(stacked, (columns, len(planes) * rows), interpolation=cv2.INTER_AREA)
    return small.reshape(-1, rows, columns)


def _typical(values: Floats) -> float:
    """The median, at a fifth of the cost of `np.median` on arrays this small."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def _mean(planes: Floats) -> Floats:
    return planes.mean(axis=(-2, -1), keepdims=True)
