"""Give the matcher pairs of frames, within a CPU budget, and publish what it finds."""

import math
import os
import posixpath
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from functools import partial

import cv2
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from uw_enhance_core.io.messages import Decoded
from uw_enhance_core.matching import MIN_PAIRS, STOCK, WORSE, Monitor, PairMatch, Summary
from uw_enhance_core.support.child_process import ChildProcess
from uw_enhance_core.support.worker import NewestWorker

from ..runtime.messages import key_values
from ..runtime.publishing import publish_image
from .matcher import ENHANCED, Matcher, MatchJob, MatchResult, describe
from .sampler import LiveFrame, MonitorSettings, Sampler

NICENESS = 10  # frames come first
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # more would spin after each matrix product
FAILURE_COST = 1.0  # CPU seconds charged for a matcher that died, since the next one must start up


class LiveMonitor:
    def __init__(self, node: Node, namespace: str) -> None:
        topic = partial(posixpath.join, namespace, "enhanced")
        self._matches = node.create_publisher(DiagnosticArray, topic("matches"), 10)
        self._comparison = node.create_publisher(Image, topic("comparison"), 1)
        # At once, since a run of full-size frames would take more memory than all the rest.
        self._shrinker = ThreadPoolExecutor(1, thread_name_prefix="shrink")
        self._sampler = Sampler(lambda frame: self._shrinker.submit(_shrink, frame))
        self._lock = threading.Lock()  # frames with `features` come from another thread
        self._started, self._cost = 0.0, 0.0  # of the last pair; infinite until it is done
        self._matcher: ChildProcess[MatchResult] | None = None
        self._result: MatchResult | None = None
        self._problem = ""
        self._worker = NewestWorker(self._compare, self._on_failure)

    def offer(self, sample: LiveFrame) -> None:
        """Called for every frame. The work is done on other threads."""
        settings = sample.settings
        with self._lock:
            resume = self._started + self._cost / settings.cpu_budget
            if run := self._sampler.add(sample, settings.enabled and sample.arrival >= resume):
                self._started, self._cost = sample.arrival, math.inf
                self._worker.put(run)

    def status(self, settings: MonitorSettings) -> DiagnosticStatus:
        if not settings.enabled:
            return DiagnosticStatus(message="off")
        if self._problem:
            return DiagnosticStatus(level=DiagnosticStatus.WARN, message=self._problem)
        result = self._result
        current = result and result.experiment == settings.experiment
        return _matching_status(result if current else None)

    def close(self) -> None:
        self._stop_matcher()  # which ends the worker's wait for it
        self._worker.close()
        self._shrinker.shutdown(cancel_futures=True)
        self._stop_matcher()

    def _compare(self, pending: list[Future[tuple[LiveFrame, float]]]) -> None:
        run, costs = zip(*(one.result() for one in pending), strict=True)
        second = run[-1]
        experiment = second.settings.experiment
        versions = {name: [one.versions[name].frame for one in run] for name in second.versions}
        self._matcher = matcher = self._matcher or ChildProcess(
            Matcher(), NICENESS, env=os.environ | ONE_THREAD
        )
        draw = self._comparison.get_subscription_count() > 0
        result = matcher(MatchJob(experiment, versions, second.time, draw))
        self._result, self._problem = result._replace(picture=None), ""
        self._matches.publish(_matches_message(result, second.header))
        if result.picture is not None:
            publish_image(self._comparison, result.picture, "rgb8", second.header)
        self._cost = sum(costs) + result.cpu_seconds

    def _on_failure(self, error: Exception) -> None:
        self._stop_matcher()
        self._problem = f"the matcher stopped, and will start again: {error!r}"
        self._started, self._cost = time.monotonic(), FAILURE_COST

    def _stop_matcher(self) -> None:
        matcher, self._matcher = self._matcher, None
        if matcher:
            matcher.kill()


def _shrink(frame: LiveFrame) -> tuple[LiveFrame, float]:
    """The frame at the size that is matched, and the CPU seconds that this took."""
    monitor, start = Monitor(frame.settings.experiment.matching), time.thread_time()
    versions = {
        name: Decoded(monitor.shrink(picture.frame, bgr=picture.bgr), bgr=False)
        for name, picture in frame.versions.items()
    }
    return frame._replace(versions=versions), (time.thread_time() - start) * cv2.getNumThreads()


def _matches_message(result: MatchResult, header: Header) -> DiagnosticArray:
    """The same keys every time, and only numbers, so that each plots as a series."""
    statuses = [
        DiagnosticStatus(
            name=f"{version}/{detector}",
            message=summary.verdict.word,
            values=key_values(_figures(result.latest[version][detector], summary)),
        )
        for version, summaries in result.summaries.items()
        for detector, summary in summaries.items()
    ]
    return DiagnosticArray(header=header, status=statuses)


def _matching_status(result: MatchResult | None) -> DiagnosticStatus:
    if result is None or result.pairs < MIN_PAIRS:
        return DiagnosticStatus(message="measuring")
    values: dict[str, object] = {"pairs": result.pairs}
    for version, summaries in result.summaries.items():
        for detector, summary in summaries.items():
            figures = {"verdict": summary.verdict, **asdict(summary.figures)}
            values |= {f"{version}/{detector}/{key}": value for key, value in figures.items()}
        values[f"{version}/reason"] = summaries[STOCK].verdict.reason or ""
    enhanced = result.summaries[ENHANCED]
    harmful = all(summary.verdict.word == WORSE for summary in enhanced.values())
    return DiagnosticStatus(
        level=DiagnosticStatus.WARN if harmful else DiagnosticStatus.OK,
        message=describe(enhanced),
        values=key_values(values),
    )


def _figures(match: PairMatch, summary: Summary) -> dict[str, float]:
    verdict = summary.verdict
    return {
        "keypoints": match.keypoints,
        "inliers": match.inliers,
        "inlier_ratio": match.inlier_ratio,
        "coverage": match.coverage,
        "failure_share": summary.figures.failure_share,
        "judged_pairs": verdict.pairs,
        "gain": verdict.gain or math.nan,
        "gain_low": verdict.low or math.nan,
        "gain_high": verdict.high or math.nan,
    }
