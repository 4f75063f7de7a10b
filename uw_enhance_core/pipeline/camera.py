"""The algorithm, and the object that runs it for one camera."""

from collections.abc import Callable, Sequence

import numpy as np

from ..frames import Floats, Frame
from .faint import FaintStructure
from .framing import Framing, reframed
from .fused_pass import FusedPass
from .guards import Guards
from .lamp import Lamp
from .overlay import Overlay
from .smoothing import Smoothing
from .sparing import Sparing
from .stage import Stage, View, draw_through
from .steady_water import SteadyWater
from .stereo import StereoCoupling
from .thumbnail import Thumbnail

MAX_GAP = 1.0  # seconds; after a longer one, the last frame says nothing about this one
USUAL_PERIOD = 1 / 30  # seconds between frames whose stamps do not tell


def restoration(prediction: Stage) -> list[Stage]:
    """Look small, apply big: water changes colour slowly across a frame."""
    return [
        Framing(),  # set black bars aside
        Thumbnail(),  # shrink the picture
        Overlay(),  # hide burnt-in text from all that follows
        Lamp(),  # even out the light of the vehicle's own lamp
        Sparing(  # on calm video, only every few frames:
            prediction,  # the model turns the thumbnail into a coarse field of colour transforms
            Guards(),  # keep it from doing harm
            SteadyWater(),  # let the water's colour change only slowly
            StereoCoupling(),  # agree with the other camera, if there is one
            Smoothing(),  # follow exposure on every frame, and calm the rest
        ),
        FaintStructure(),  # find what barely stands out from the water
        FusedPass(),  # apply it all to every pixel
    ]


class Pipeline:
    """One camera's stages, and so all that is remembered about it. A still gets a new one."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = stages
        self.every_stage = [one for stage in stages for one in (stage, *stage.parts)]
        self._stamp: float | None = None
        self._repeats = 0  # of that stamp

    def observe(self, frame: Frame, bgr: bool, strength: float, stamp: float | None) -> View:
        view = View(frame, bgr, strength, self._advance_clock(stamp))
        for stage in self.stages:
            stage.observe(view)
        return view

    def apply(self, view: View) -> Frame:
        """On the CPU. A GPU backend runs a trace of this method in its place."""
        for stage in self.stages:
            stage.apply(view)
        return view.picture

    def enhance(
        self,
        frame: Frame,
        bgr: bool,
        strength: float,
        stamp: float | None,
        backend: Callable[["Pipeline", View], Frame] = apply,
    ) -> Frame:
        view = self.observe(frame, bgr, strength, stamp)
        return reframed(backend(self, view), frame, view.area)

    def learn(self, frame: Frame, bgr: bool) -> None:
        view = View(frame, bgr, strength=1, elapsed=0)
        for stage in self.stages:
            stage.learn(view)

    def settle(self) -> None:
        for stage in self.stages:
            stage.settle()

    def samples(self, frame: Frame, bgr: bool, strength: float, noise: Floats) -> list[Frame]:
        views = draw_through(self.stages, self.observe(frame, bgr, strength, None), noise)
        return [reframed(view.picture, frame, view.area) for view in views]

    def _advance_clock(self, stamp: float | None) -> np.float32:
        last, self._stamp = self._stamp, stamp
        if last is None or stamp is None:
            return np.float32(0)
        # A stuck or coarse clock must neither freeze the correction nor make it flicker.
        if stamp == last:
            self._repeats += 1
            return np.float32(USUAL_PERIOD)
        gap, counted, self._repeats = stamp - last, self._repeats * USUAL_PERIOD, 0
        if counted and gap > 0:
            gap = max(gap - counted, USUAL_PERIOD)
        return np.float32(gap if 0 < gap <= MAX_GAP else 0)


def enhance_pair(
    cameras: Sequence[Pipeline],
    frames: Sequence[Frame],
    bgr: bool,
    strength: float,
    stamp: float | None,
) -> list[Frame]:
    """Take a stereo pair through its two pipelines in step, on the CPU."""
    left, right = (cameras[side].observe(frames[side], bgr, strength, stamp) for side in (0, 1))
    for left_stage, right_stage in zip(cameras[0].stages, cameras[1].stages, strict=True):
        left_stage.apply_pair(right_stage, left, right)
    views = zip((left, right), frames, strict=True)
    return [reframed(view.picture, frame, view.area) for view, frame in views]
