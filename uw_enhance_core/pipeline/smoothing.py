"""Calm a stream of colour fields, causally and by time.

A change of exposure is undone at once. The field's frame-wide mean is always smoothed. Its spatial
pattern is smoothed only where the picture holds still: a pattern that lagged behind moving
content would trail it as a halo.
"""

from typing import NamedTuple

import numpy as np

from ..frames import Floats
from ..support.array_steps import box_blur, dilate, shrink, surely
from .continuity import STILL, change, exposed
from .field import OFFSETS, mix, ramp
from .stage import Scalar, Stage, View

TIME_CONSTANT = np.float32(0.1)  # seconds; 99% of a change is followed in half a second
MOVED = 0.04  # a cell whose colour has changed this much, from 0 to 1, has surely moved
OUTDATED = 0.05, 0.15  # the change from which an old local pattern is worse than none
HALO_REACH = 5  # the side of the square of cells whose correction one moving cell disturbs
JUMP = 9.0  # the factor by which the field's squared lag grows in one frame, when it leaps
GAINS = 1 - OFFSETS


class SmoothingMemory(NamedTuple):
    cells: Floats  # the last picture's colour in each cell
    predicted: Floats  # the last field, before smoothing
    smoothed: Floats
    predicted_mean: Floats
    smoothed_mean: Floats
    smoothed_cells: Floats  # the picture that `smoothed` belongs to
    owed: Scalar  # seconds of smoothing put off while a jump waits to be confirmed


class Smoothing(Stage):
    def apply(self, view: View) -> None:
        field, mean, cells = view.field, _mean(view.field), view.cells
        memory = SmoothingMemory(cells, field, field, mean, mean, cells, np.float32(0))
        if self.memory and not surely(view.elapsed == 0):
            memory = _advance(self.memory, memory, view)
        self.memory, view.field = memory, memory.smoothed

    def coast(self, view: View) -> None:
        last = self.memory
        keep = _kept(last.owed + view.rested + view.elapsed)
        view.field = mix(last.predicted, last.smoothed, keep) * _undoing(view.total_exposure)


def _kept(seconds: Scalar) -> Scalar:
    return np.exp(-seconds / TIME_CONSTANT)


def _undoing(exposure: Scalar) -> Floats:
    """Factors that make a field do to a brighter picture what it did to the dimmer one."""
    return OFFSETS + GAINS / exposure


def _advance(last: SmoothingMemory, now: SmoothingMemory, view: View) -> SmoothingMemory:
    """Join a frame's first memory to the stream's."""
    cells, field, field_mean = now.cells, now.predicted, now.predicted_mean
    # The memory as it is after coasting, and would be had the light always been as now.
    overdue = last.owed * (view.rested <= 0)
    left, undo = _kept(last.owed - overdue + view.rested), _undoing(view.total_exposure)
    old = mix(last.predicted, last.smoothed, left) * undo
    old_mean = mix(last.predicted_mean, last.smoothed_mean, left) * undo
    old_cells = exposed(mix(last.cells, last.smoothed_cells, left), view.total_exposure)

    moved = _moved(old_cells, cells, STILL, MOVED)
    # Something may only be passing through: wait a frame, and then catch up.
    waits = view.intruded & (overdue <= 0)
    if not surely(~waits):
        waits = waits & _has_leapt(field - old, last.predicted - last.smoothed, 1 - moved)
    owed = view.elapsed * waits
    keep = _kept(view.elapsed + overdue - owed) * (view.elapsed > 0)
    mean, kept_here = mix(field_mean, old_mean, keep), keep * (1 - moved)
    smoothed = mix(field, old, kept_here) + (mean - field_mean) * moved
    smoothed_cells = mix(cells, old_cells, kept_here)
    return SmoothingMemory(cells, field, smoothed, field_mean, mean, smoothed_cells, owed)


def carry_over(field: Floats, made_for: Floats, thumbnail: Floats) -> tuple[Floats, bool]:
    """An earlier picture's field, less any pattern that would be a ghost; and if there was any."""
    before, now = (shrink(one, *field.shape[2:]) for one in (made_for, thumbnail))
    moved = _moved(before, now, *OUTDATED)
    return mix(field, _mean(field), moved), bool(moved.any())


def _moved(before: Floats, now: Floats, still: float, moved: float) -> Floats:
    """From 0 where a cell and its surroundings are as they were, to 1 where they have changed."""
    return box_blur(ramp(dilate(change(now, before), HALO_REACH), still, moved), 3)


def _has_leapt(lag: Floats, last_lag: Floats, still: Floats) -> Scalar:
    """Whether the field has just leapt in the `still` cells."""
    return (np.square(lag) * still).sum() > JUMP * (np.square(last_lag) * still).sum()


def _mean(planes: Floats) -> Floats:
    return planes.mean(axis=(-2, -1), keepdims=True)
