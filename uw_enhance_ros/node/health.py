"""The stream's status on /diagnostics."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus

from uw_enhance_core import EnhanceError

from ..runtime.messages import key_values
from .camera_input import QUIET_SECONDS

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
# What becomes of frames. Those that are DAMAGED, or that a failing model leaves raw, are also OUT.
COUNTS = IN, OUT, DROPPED, UNDECODED, LOST, UNPAIRED, BAD, DAMAGED, FAILED = (
    "frames_in",
    "frames_out",
    "frames_dropped",
    "frames_undecoded",
    "frames_lost",
    "frames_unpaired",
    "frames_bad",
    "frames_damaged",
    "frames_failed",
)
LOG_PERIOD = 10.0  # seconds between log lines about one kind of fault
RECENT_FRAMES = 300  # that the percentiles are taken over
PERCENTILES = {"p50": 50, "p95": 95, "p99": 99, "max": 100}
TOLERATED_SHARE, TOLERATED_FRAMES = 0.1, 2  # that may go missing in a period without a warning


class Health:
    def __init__(self, cameras: int, log: Callable[[str], object]) -> None:
        self._cameras, self._log = cameras, log
        self._logged: dict[str, float] = {}
        self.counts = dict.fromkeys(COUNTS, 0)
        self._reported, self._reported_at = Counter(self.counts), time.monotonic()
        self._reasons: dict[str, str] = {}
        self._latencies: deque[float] = deque(maxlen=RECENT_FRAMES)
        self._age = math.nan
        self._last_finished = time.monotonic()
        self._verdict = OK, "enhancing"

    def published(self, latency: float, age: float) -> None:
        self.counts[OUT] += self._cameras
        self._latencies.append(latency)
        self._age, self._last_finished = age, time.monotonic()

    def fault(self, kind: str, effect: str, error: Exception) -> None:
        reason = f"{effect}: {error if isinstance(error, EnhanceError) else repr(error)}"
        self._reasons[kind] = reason
        self._last_finished = time.monotonic()
        self.counts[kind] += self._cameras
        self._log_now_and_then(effect, reason)

    def report(
        self, silence: Sequence[str], settings: Mapping[str, object], loss_remedy: Callable[[], str]
    ) -> DiagnosticStatus:
        """The status since the last report. `silence` explains each camera that has no frames."""
        now, counts = time.monotonic(), Counter(self.counts)
        new, period = counts - self._reported, now - self._reported_at
        self._reported, self._reported_at = counts, now
        if silence:
            self._last_finished, self._verdict = now, (OK, "enhancing")
        elif new:  # a slow camera keeps its status between frames
            self._verdict = self._judge(new, now - self._last_finished, loss_remedy)
        level, message = (WARN, "; ".join(silence)) if silence else self._verdict
        if level == OK and not settings["enabled"]:
            message = "passing frames through"
        latencies = np.percentile(list(self._latencies) or [math.nan], list(PERCENTILES.values()))
        values = {
            **settings,
            "input_rate_hz": new[IN] / self._cameras / period,
            "output_rate_hz": new[OUT] / self._cameras / period,
            **{f"latency_{p}_ms": 1e3 * t for p, t in zip(PERCENTILES, latencies, strict=True)},
            "frame_age_ms": 1e3 * self._age,
            **counts,
        }
        return DiagnosticStatus(level=level, message=message, values=key_values(values))

    def _log_now_and_then(self, effect: str, text: str) -> None:
        if (now := time.monotonic()) > self._logged.get(effect, -math.inf) + LOG_PERIOD:
            self._logged[effect] = now
            self._log(text)

    def _judge(
        self, new: Counter[str], since_finished: float, loss_remedy: Callable[[], str]
    ) -> tuple[bytes, str]:
        def many(kind: str) -> bool:
            missing = new[kind]
            return (
                missing > max(TOLERATED_FRAMES, TOLERATED_SHARE * new[IN]) or missing >= new[IN] > 0
            )

        if new[FAILED]:
            return ERROR, self._reasons[FAILED]
        if new[BAD]:
            return WARN if new[OUT] else ERROR, self._reasons[BAD]
        if many(UNPAIRED):
            return WARN if new[OUT] else ERROR, (
                "left and right stamps do not match: synchronise the cameras, "
                "or raise stereo_tolerance"
            )
        if new[UNDECODED]:
            return WARN, "skipping video: it comes faster than it is decoded"
        if new[DAMAGED]:
            return WARN, "frames are smeared: video packets are being lost or damaged"
        if many(LOST):
            message = f"frames are being lost in transport: {loss_remedy()}"
            self._log_now_and_then(LOST, message)
            return WARN, message
        if many(DROPPED) and since_finished > QUIET_SECONDS:
            return ERROR, f"the model has not finished a frame for {since_finished:.0f} s"
        if many(DROPPED):
            return WARN, "dropping frames: they come faster than they are enhanced"
        return OK, "enhancing"
