"""Get the colour field from a network, at the camera's rate even if the network is slower."""

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from ..frames import Floats
from ..support.array_steps import resize
from .smoothing import carry_over
from .stage import Stage, View
from .thumbnail import SIZE, rgb_thumbnail

WAIT_SHARE = 0.5  # of the time between frames: a network this quick is waited for
NICENESS = 10  # on Linux this lowers one thread's priority, so that frames come first


class Prediction(Stage):
    """`predict` takes a thumbnail, and gives a field for each row of noise, or one for None."""

    def __init__(
        self, predict: Callable[[Floats, Floats | None], list[Floats]], size: int, may_lag: bool
    ) -> None:
        self._predict, self._size = predict, size
        # No reference to self: a cycle would keep a replaced model's memory and thread.
        self._latest = LatestField(lambda picture: predict(picture, None)[0]) if may_lag else None

    def apply(self, view: View) -> None:
        if self._latest:
            frames = 1 + view.rested / view.elapsed if view.elapsed else 1
            view.field, view.outdated = self._latest(self._input(view), frames)
        else:
            (view.field,) = self._predict(self._input(view), None)

    def draw(self, view: View, noise: Floats) -> Iterable[View]:
        return [view.copy(field=field) for field in self._predict(self._input(view), noise)]

    def _input(self, view: View) -> Floats:
        if self._size <= SIZE:
            return resize(view.thumbnail, self._size)
        # A larger picture gets what the earlier stages have done to the thumbnail.
        large = rgb_thumbnail(view.picture, view.bgr, self._size)
        return large + resize(view.thumbnail - resize(large, SIZE), self._size)


class _Timed(NamedTuple):
    field: Floats
    thumbnail: Floats
    seconds_taken: float


class LatestField:
    """Gives a frame its own field if there is time, and otherwise the newest finished one."""

    def __init__(self, predict: Callable[[Floats], Floats]) -> None:
        self._predict = predict
        self._worker = ThreadPoolExecutor(1, "uw_enhance_network", os.nice, (NICENESS,))
        self._pending: Future[_Timed] | None = None
        self._latest: _Timed | None = None
        self._arrival = 0.0

    def __call__(self, thumbnail: Floats, frames: float) -> tuple[Floats, bool]:
        """The field, and whether it is outdated. `frames` have come since the last call."""
        previous, self._arrival = self._arrival, time.monotonic()
        period = (self._arrival - previous) / frames
        if not self._latest or self._latest.seconds_taken < WAIT_SHARE * period:
            self._pending = None  # its picture is older than this one
            self._latest = self._timed(thumbnail)
            return self._latest.field, False
        if self._pending and self._pending.done():
            finished, self._pending = self._pending, None
            self._latest = finished.result()
        self._pending = self._pending or self._worker.submit(self._timed, thumbnail)
        return carry_over(self._latest.field, self._latest.thumbnail, thumbnail)

    def _timed(self, thumbnail: Floats) -> _Timed:
        start = time.monotonic()
        return _Timed(self._predict(thumbnail), thumbnail, time.monotonic() - start)
