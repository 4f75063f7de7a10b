"""Match the sampled pairs, in a low-priority process of its own.

On a thread, a third of SIFT's work would fall to OpenCV's shared pool, at full priority and outside
the budget, and a low-priority thread that held the GIL would hold up the frames.
"""

import time
from collections import deque
from typing import NamedTuple

import cv2

from uw_enhance_core import Enhancer
from uw_enhance_core.frames import Frame
from uw_enhance_core.matching import (
    CONTROL,
    RAW,
    STOCK,
    Comparison,
    Monitor,
    Settings,
    Summary,
    summarise,
    without_tracks,
)
from uw_enhance_core.matching.drawing import draw_comparison
from uw_enhance_core.support.heap import reuse_frame_buffers

ENHANCED, FEATURES = "enhanced", "features"
FOOTER = "Gain in matches over raw, with its 95% interval."


class Experiment(NamedTuple):
    """What is being measured. Pairs from different experiments never share a verdict."""

    model: str
    enhancer: tuple[object, ...]  # its other settings
    matching: Settings
    interval: float
    window: int


class MatchJob(NamedTuple):
    experiment: Experiment
    versions: dict[str, list[Frame]]  # from `Monitor.shrink`; all but the control
    time: float
    draw: bool


class MatchResult(NamedTuple):
    experiment: Experiment
    latest: Comparison
    summaries: dict[str, dict[str, Summary]]  # of the window, by version and then by detector
    pairs: int  # in the window
    picture: Frame | None
    cpu_seconds: float


class Matcher:
    """It lives in the child process, and remembers the latest pairs of one experiment."""

    _experiment: Experiment | None = None

    def __call__(self, job: MatchJob) -> MatchResult:
        start = time.process_time()
        if job.experiment != self._experiment:
            cv2.setNumThreads(1)
            reuse_frame_buffers()
            self._experiment, self._control = job.experiment, Enhancer(CONTROL)
            self._window: deque[tuple[float, Comparison]] = deque(maxlen=job.experiment.window)
        raw, window = job.versions[RAW], self._window
        versions = {RAW: raw, CONTROL: [*map(self._control, raw)], **job.versions}
        comparison = Monitor(job.experiment.matching).compare(versions)
        window.append((job.time, latest := without_tracks(comparison)))
        summaries = {name: self._summarise(name) for name in versions}
        picture = None
        if job.draw:
            titles = {RAW: RAW, ENHANCED: f"enhanced ({job.experiment.model})"}
            labels = {ENHANCED: job.experiment.model, CONTROL: "CLAHE control"}
            labels |= {FEATURES: "enhanced/features"} if FEATURES in versions else {}
            lines = [f"{label} - {_caption(summaries[name])}" for name, label in labels.items()]
            picture = draw_comparison(
                {title: versions[name][-1] for name, title in titles.items()},
                {title: comparison[name] for name, title in titles.items()},
                "\n".join([f"{FOOTER} Pairs: {len(window)}", *lines]),
            )
        cost = time.process_time() - start
        return MatchResult(job.experiment, latest, summaries, len(window), picture, cost)

    def _summarise(self, version: str) -> dict[str, Summary]:
        """On the pairs that hold it: `features` comes and goes with its subscribers."""
        times, pairs = zip(*(one for one in self._window if version in one[1]), strict=True)
        return summarise(pairs, version, times)


def describe(summaries: dict[str, Summary]) -> str:
    words = "; ".join(f"{name.replace('_', ' ')}: {one.verdict}" for name, one in summaries.items())
    reason = summaries[STOCK].verdict.reason
    return f"{words}; reason: {reason}" if reason else words


def _caption(summaries: dict[str, Summary]) -> str:
    reason = summaries[STOCK].verdict.reason
    return f"no verdict: {reason}" if reason else describe(summaries)
