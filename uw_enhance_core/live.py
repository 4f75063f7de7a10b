"""Keep a live stream at the camera's rate when its network is slower than the camera."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from .frames import Floats

WAIT_SHARE = 0.5  # of the time between frames: a network this quick is waited for
NICENESS = 10  # on Linux this lowers one thread's priority, so that frames come first


class LatestField:
    """Gives a frame its own field if there is time, and otherwise the newest finished one."""

    def __init__(self, predict: Callable[[Floats], Floats]) -> None:
        self._predict = predict
        self._worker = ThreadPoolExecutor(1, "uw_enhance_network", os.nice, (NICENESS,))
        self._pending: Future[Floats] | None = None
        self._field: Floats | None = None
        self._arrival = self._duration = 0.0

    def __call__(self, thumbnail: Floats) -> Floats:
        previous, self._arrival = self._arrival, time.monotonic()
        if self._field is None or self._duration < WAIT_SHARE * (self._arrival - previous):
            self._pending = None  # its picture is older than this one
            self._field = self._timed(thumbnail)
            return self._field
        if self._pending and self._pending.done():
            finished, self._pending = self._pending, None
            self._field = finished.result()
        self._pending = self._pending or self._worker.submit(self._timed, thumbnail)
        return self._field

    def _timed(self, thumbnail: Floats) -> Floats:
        start = time.monotonic()
        field = self._predict(thumbnail)
        self._duration = time.monotonic() - start
        return field
