"""On video, work the correction out afresh only when the view has changed, or it has grown old."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..frames import Floats
from ..support.array_steps import surely
from .continuity import exposure_change, scene_change
from .field import LEVEL, either, mix
from .stage import ONE, ZERO, Scalar, Stage, View, draw_through

MAX_AGE = 0.21  # seconds
# RMS over the cells: some levels, and a share of the brightness, since gains are high in the dark.
MAX_CHANGE = 2 * LEVEL, 0.05


class SparingMemory(NamedTuple):
    cells: Floats  # of the last frame
    studied_cells: Floats  # of the last that was not spared
    rested: Scalar  # seconds from that one to the last
    exposure: Scalar  # the light's growth in that time


class Sparing(Stage):
    """Its parts fill in the field alone. On a spared frame they `coast`, in place of `apply`."""

    _outdated = False

    def __init__(self, *parts: Stage) -> None:
        self.parts = parts

    def apply(self, view: View) -> None:
        self._compare(view, self._is_calm(view))
        if surely(view.spared):
            self._coast(view)
        elif surely(~view.spared):
            for part in self.parts:
                part.apply(view)
        else:  # a traced graph takes both ways, and keeps one
            coasting = self._coast(view.copy())
            for part in self.parts:
                earlier = part.memory
                part.apply(view)
                part.memory = earlier and either(part.memory, earlier, view.spared)
            view.field = mix(view.field, coasting.field, view.spared)
        self._remember(view)

    def apply_pair(self, other: "Sparing", left: View, right: View) -> None:
        sides, calm = ((self, left), (other, right)), self._is_calm(left) & other._is_calm(right)
        for stage, view in sides:
            stage._compare(view, calm)
            if calm:
                stage._coast(view)
        if not calm:
            for part, other_part in zip(self.parts, other.parts, strict=True):
                part.apply_pair(other_part, left, right)
        for stage, view in sides:
            stage._remember(view)

    def draw(self, view: View, noise: Floats) -> Iterable[View]:
        return draw_through(self.parts, view, noise)

    def _is_calm(self, view: View) -> Scalar:
        if not self.memory or self._outdated:
            return np.False_
        cells, size = view.cells, view.cells.size
        most = MAX_CHANGE[0] + MAX_CHANGE[1] / size * cells.sum()
        calm = np.square(cells - self.memory.studied_cells).sum() < size * most * most
        return calm & (view.elapsed > 0) & (self.memory.rested + view.elapsed < MAX_AGE)

    def _compare(self, view: View, spared: Scalar) -> None:
        view.spared = spared
        if not self.memory or surely(view.elapsed == 0):
            return
        before, _, view.rested, earlier = self.memory
        view.exposure = exposure_change(before, view.cells)
        view.total_exposure = earlier * view.exposure
        if not surely(spared):
            continues, view.intruded = scene_change(before, view.cells, view.exposure, view.elapsed)
            view.elapsed = view.elapsed * (continues | spared)

    def _coast(self, view: View) -> View:
        for part in self.parts:
            part.coast(view)
        return view

    def _remember(self, view: View) -> None:
        fresh = SparingMemory(view.cells, view.cells, ZERO, ONE)
        studied_cells, rested = (self.memory or fresh).studied_cells, view.rested + view.elapsed
        kept = SparingMemory(view.cells, studied_cells, rested, view.total_exposure)
        self.memory, self._outdated = either(fresh, kept, view.spared), view.outdated
