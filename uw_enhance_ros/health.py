"""What the node reports on /diagnostics."""

import statistics
import time

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.qos import ReliabilityPolicy

from .following import FollowingSubscription

QUIET_SECONDS = 3.0  # longer than a slow survey camera waits between frames


class Health:
    def __init__(self) -> None:
        self._frames_out = self._frames_bad = 0
        self._last_arrival = -QUIET_SECONDS
        self._start_period()

    def frame_published(self, seconds_taken: float) -> None:
        self._frames_out += 1
        self._durations.append(seconds_taken)
        self._last_arrival = time.monotonic()

    def frame_refused(self, reason: str) -> None:
        self._frames_bad += 1
        self._refusals.append(reason)
        self._last_arrival = time.monotonic()

    def report(
        self, camera: FollowingSubscription, settings: dict[str, object]
    ) -> DiagnosticStatus:
        """The status since the last report."""
        period = time.monotonic() - self._period_start
        durations = self._durations or [float("nan")]
        values = {
            **settings,
            "reliability": camera.qos.reliability.name.lower(),
            "input_rate_hz": f"{(len(self._durations) + len(self._refusals)) / period:.1f}",
            "output_rate_hz": f"{len(self._durations) / period:.1f}",
            "processing_median_ms": f"{1e3 * statistics.median(durations):.2f}",
            "processing_max_ms": f"{1e3 * max(durations):.2f}",
            "frames_out": self._frames_out,
            "frames_bad": self._frames_bad,
        }
        level, message = self._verdict(camera)
        self._start_period()
        pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        return DiagnosticStatus(
            level=level, message=message, hardware_id=camera.topic, values=pairs
        )

    def _start_period(self) -> None:
        self._period_start = time.monotonic()
        self._durations: list[float] = []
        self._refusals: list[str] = []

    def _verdict(self, camera: FollowingSubscription) -> tuple[bytes, str]:
        if self._refusals:
            level = DiagnosticStatus.WARN if self._durations else DiagnosticStatus.ERROR
            return level, f"skipping frames: {self._refusals[-1]}"
        if time.monotonic() - self._last_arrival < QUIET_SECONDS:
            return DiagnosticStatus.OK, "enhancing"
        if not camera.offers:
            return DiagnosticStatus.WARN, f"no publisher on {camera.topic}"
        best_effort = all(qos.reliability == ReliabilityPolicy.BEST_EFFORT for qos in camera.offers)
        if best_effort and camera.qos.reliability == ReliabilityPolicy.RELIABLE:
            return DiagnosticStatus.WARN, f"{camera.topic} is best effort: set reliability to auto"
        return DiagnosticStatus.WARN, (
            f"no frames on {camera.topic}; if the camera is sending, its frames are lost in "
            "transport: start its driver with a Fast DDS profile from uw_enhance's config folder"
        )
