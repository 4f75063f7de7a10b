"""Pick a pair of frames from the stream, once the models have settled on it."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from std_msgs.msg import Header

from uw_enhance_core.io.messages import Decoded
from uw_enhance_core.matching import LEAD_IN, RAW
from uw_enhance_core.pipeline.camera import MAX_GAP

from ..runtime.messages import seconds
from .matcher import Experiment

MAX_RUN = 12  # frames kept of a pair, for a tracker to follow

Kept = TypeVar("Kept")


class MonitorSettings(NamedTuple):
    enabled: bool
    cpu_budget: float
    experiment: Experiment


class LiveFrame(NamedTuple):
    versions: dict[str, Decoded]
    header: Header
    arrival: float
    settings: MonitorSettings
    damaged: bool = False  # smeared by a lost video packet

    @property
    def time(self) -> float:
        return seconds(self.header.stamp) or self.arrival  # some cameras stamp zero


class Sampler(Generic[Kept]):
    """It holds no picture, only what `keep` makes of each frame that it picks."""

    def __init__(self, keep: Callable[[LiveFrame], Kept]) -> None:
        self._keep = keep
        self._first: LiveFrame | None = None  # of the run
        self._last: LiveFrame | None = None
        self._layout: object = None  # the last frame's versions and shape
        self._step = 0.0  # seconds between the last two frames
        self._settled = 0  # frames since the models' memory last started afresh
        self._run: list[Kept] = []
        self._seen, self._stride = 0, 1  # frames since the run's first, and which are kept

    def add(self, frame: LiveFrame, wanted: bool) -> list[Kept] | None:
        """Give it every frame. Returns a pair that this one ends, with any frames between."""
        bare, layout = (
            frame._replace(versions={}),
            ({*frame.versions}, frame.versions[RAW].frame.shape),
        )
        self._settled = self._settled + 1 if self._continues(bare) and layout == self._layout else 0
        self._layout, experiment = layout, frame.settings.experiment
        if not wanted or self._settled < LEAD_IN:
            self._first, self._run = None, []
        elif not self._first:
            self._first, self._run, self._seen, self._stride = bare, [self._keep(frame)], 0, 1
        elif _elapsed(self._first, frame) >= experiment.interval:
            run, self._first, self._run = [*self._run, self._keep(frame)], None, []
            return run
        elif experiment.matching.follows_frames:
            self._add_between(frame)
        return None

    def _add_between(self, frame: LiveFrame) -> None:
        self._seen += 1
        if self._seen % self._stride == 0:
            self._run.append(self._keep(frame))
        if len(self._run) > MAX_RUN:
            self._run, self._stride = self._run[::2], 2 * self._stride

    def _continues(self, frame: LiveFrame) -> bool:
        last, self._last = self._last, frame
        if last is None:
            return False
        before, self._step = self._step, _elapsed(last, frame)
        # A camera that is always this slow leaves the models nothing to remember, or to settle.
        was_paused = self._step > MAX_GAP and before < MAX_GAP / 2
        return (
            self._step >= 0
            and not was_paused
            and not (frame.damaged or last.damaged)
            and frame.settings is last.settings
        )


def _elapsed(first: LiveFrame, second: LiveFrame) -> float:
    """By their stamps, unless the camera gives every frame the same one."""
    stamped = seconds(second.header.stamp) - seconds(first.header.stamp)
    return stamped or second.arrival - first.arrival
