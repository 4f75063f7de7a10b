"""What a stage is, and the record that it is handed."""

import dataclasses
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from ..errors import EnhanceError
from ..frames import Floats, Frame
from ..support.array_steps import shrink
from ..support.checks import is_number
from .field import GRID

Scalar = Any  # a number, or a traced one
ZERO, ONE = np.float32(0), np.float32(1)


@dataclasses.dataclass
class View:
    """One frame on its way through a pipeline. Each stage reads some of this, and fills in more."""

    picture: Frame  # what is being worked on; after the last stage, the result
    bgr: bool
    strength: Scalar
    elapsed: Scalar  # seconds since this camera's last frame; 0 if nothing leads up to this one
    exposure: Scalar = ONE  # the factor by which the light has grown since then
    intruded: Scalar = np.False_  # whether something has abruptly come into a still scene
    spared: Scalar = np.False_  # whether this frame keeps an earlier one's correction
    rested: Scalar = ZERO  # the seconds of spared frames that lead up to this one
    total_exposure: Scalar = ONE  # `exposure`, over those frames and this one
    outdated: bool = False  # whether the field is that of an earlier, different picture
    area: tuple[slice, slice] | None = None  # where the picture lies in the frame, if not all over
    thumbnail: Any = None  # 3 x 128 x 128 RGB, 0 to 1
    studied: bool = False  # whether a stage has already spent time learning from this frame
    covered: Any = None  # 128 x 128, 1 under burnt-in text; for `observe`, and None if none
    light: Any = None  # 3 x 32 x 32 gains that even the light out; the thumbnail has had them
    field: Any = None  # the correction of the thumbnail, 3 x 4 x 32 x 32: see field.py
    lift: Any = None  # 128 x 128 brightness to add after the field
    _cells: tuple[Any, Any] = None, None

    @property
    def cells(self) -> Floats:
        """The thumbnail's mean colour in each cell of the field."""
        if self._cells[0] is not self.thumbnail:
            self._cells = self.thumbnail, shrink(self.thumbnail, GRID, GRID)
        return self._cells[1]

    def copy(self, **changes: Any) -> "View":
        return dataclasses.replace(self, **changes)


class Stage:
    """One step of the algorithm, for one camera, with its own memory of that camera.

    `observe` always runs on the CPU, for every stage before any `apply`. `apply` is traced for the
    GPU, so it keeps to the rules at the top of support/array_steps.py.
    """

    traced: ClassVar[bool] = True  # False keeps `apply`, and so the whole pipeline, on the CPU
    couples: ClassVar[bool] = False  # whether `apply_pair` joins the two cameras
    parts: tuple["Stage", ...] = ()  # the stages that this one runs
    # All that `apply` remembers: a NamedTuple of float32 arrays whose shapes do not depend on the
    # frame's. It stays on the host, so any backend can take the next frame.
    memory: Any = None

    def observe(self, view: View) -> None:
        """Learn from the frame, or prepare it, in ways that cannot be traced."""

    def learn(self, view: View) -> None:
        """`observe`, in a pass over recorded frames that only learns from them."""
        self.observe(view)

    def settle(self) -> None:
        """Keep to what has been learned, from now on."""

    def apply(self, view: View) -> None:
        """Do this stage's part of the correction."""

    def coast(self, view: View) -> None:
        """What a part of `Sparing` does on a spared frame. It leaves the memory as it is."""

    def apply_pair(self, other: Any, left: View, right: View) -> None:
        """`apply` for a stereo pair. `other` is the right camera's stage."""
        self.apply(left)
        other.apply(right)

    def draw(self, view: View, noise: Floats) -> Iterable[View]:
        """`apply`, with one outcome for each row of `noise` if this stage can draw samples."""
        self.apply(view)
        return [view]


def draw_through(stages: Iterable[Stage], view: View, noise: Floats) -> list[View]:
    views = [view]
    for stage in stages:
        views = [drawn for one in views for drawn in stage.draw(one, noise)]
    return views


def checked_strength(value: float) -> float:
    if not is_number(value) or not 0 <= value <= 1:
        raise EnhanceError(f"strength must be a number from 0 to 1, not {value!r}")
    return float(value)
