"""Remember the scene, and take out of each frame what is not fixed to it: snow, ripples, noise.

What is remembered is aligned to the new frame and mixed in, wherever the two show the same surface.
Anywhere else the new frame stands as it is. The memory is moved to the frame, and never the frame
to the memory, so there is no delay.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ..frames import Floats, Frame, white_level
from ..support.array_steps import median, to_grey
from ..support.compiled import compiled
from .alignment import MIN_SIDE, Aligner, guide
from .changes import REGION, find_specks, noise_in, trust
from .full_size import block_means, corrected
from .stage import Stage, View
from .warp import in_view, warped
from .working_size import COARSE, WorkingSize, averaged, spread

MAX_FRAMES, MAX_SECONDS = 8.0, 0.6  # the average runs over about the shorter of these
BLACK = 4.0  # added to levels, which are 8-bit ones, before they are divided
LAMP_CHANGE = 0.02  # the most by which a lamp changes a region's light from frame to frame
SPECK_FRAMES = 6  # a speck that keeps its place in the scene for so long is part of the scene
LIFT, MAX_LIFT = 1.0, 6.0  # detail that many frames confirm can bear more gain, and levels
LIFTED = 1.2  # the Gaussian deviation that it is finer than


class RememberedScene(NamedTuple):
    """What is remembered, at the working size."""

    picture: Floats
    guide: Frame
    frames: Floats  # how many each coarse cell has averaged
    speck_frames: Frame  # for how many a speck has been seen there
    last_seen: Floats  # the last frame, as it came


class SceneMemory(Stage):
    """It also makes the picture mono, so that a GPU gets a third of the bytes."""

    def __init__(self) -> None:
        self._first: Frame = np.empty(0)
        self._scene: RememberedScene | None = None

    def observe(self, view: View) -> None:
        frame, size = view.picture, WorkingSize.of(view.picture)
        # A copy, since the caller may reuse its buffer.
        view.picture = grey = to_grey(frame, view.bgr) if frame.ndim == 3 else frame.copy()
        too_small = min(grey.shape) < MIN_SIDE * size.step
        if view.elapsed == 0 or grey.shape != self._first.shape or too_small:
            # It is looked at only if a frame follows it, so a still costs nothing.
            self._first, self._scene = grey, None
            return
        if self._scene is None:
            self._scene = _first_scene(self._first, size)
            self._align = Aligner(size)
        seen = block_means(size.whole_cells(grey), size.step)
        self._scene = _next_scene(self._scene, seen, float(view.elapsed), self._align, size)
        view.picture = _put_back(self._scene, grey, view.strength, size)


def _first_scene(grey: Frame, size: WorkingSize) -> RememberedScene:
    seen = block_means(size.whole_cells(grey), size.step)
    frames, no_specks = np.ones_like(averaged(seen)), np.zeros(seen.shape, np.uint8)
    return RememberedScene(seen, guide(seen, noise_in(seen, size), size), frames, no_specks, seen)


def _next_scene(
    scene: RememberedScene, seen: Floats, elapsed: float, align: Aligner, size: WorkingSize
) -> RememberedScene:
    noise = noise_in(seen, size)
    motion = align(guide(seen, noise, size), scene.guide)
    across, down = map(spread, motion)
    recalled, known = warped(scene.picture, across, down), in_view(across, down)
    rows, columns = (np.arange(side, dtype=np.float32) for side in scene.frames.shape)
    cells = columns + motion[0] / COARSE, rows[:, None] + motion[1] / COARSE
    frames = cv2.remap(scene.frames, *cells, cv2.INTER_LINEAR)
    frames = frames.clip(0, MAX_SECONDS / max(elapsed, 1e-3))
    recalled = _relit(recalled, seen, size)

    specks = find_specks(seen, recalled, scene.last_seen, size)
    arrived = specks.arrived & known
    speck_frames = _counted_on(scene.speck_frames, arrived, across, down)
    change = _difference(seen, recalled, known & ~specks.left)
    calm_change = _difference(seen, recalled, known & ~(specks.left | arrived))
    to_average, to_hide = trust(recalled, calm_change, noise, size)
    averaging = frames / (frames + 1) * to_average
    shares = spread(averaging), spread(to_hide)
    picture = _mixed(seen, change, specks.rise, specks.sudden, speck_frames, *shares)
    frames = np.minimum(1 / (1 - averaging), MAX_FRAMES)
    return RememberedScene(picture, guide(picture, noise, size), frames, speck_frames, seen)


def _counted_on(speck_frames: Frame, arrived: Frame, across: Floats, down: Floats) -> Frame:
    """For each speck, one frame more than was counted where it came from."""
    counts, here = np.zeros_like(speck_frames), np.flatnonzero(arrived)
    x, y = (np.rint(one.take(here)).astype(np.intp) for one in (across, down))
    before = speck_frames.take(here + y * counts.shape[1] + x)
    counts.put(here, np.minimum(before + 1, SPECK_FRAMES))
    return counts


@compiled(fastmath=True)
def _difference(seen: Floats, recalled: Floats, counted: Frame) -> Floats:
    change = np.empty_like(seen)
    for y in range(len(seen)):
        for x in range(seen.shape[1]):
            change[y, x] = (seen[y, x] - recalled[y, x]) * counted[y, x]
    return change


@compiled(fastmath=True)
def _mixed(
    seen: Floats,
    change: Floats,
    rise: Floats,
    sudden: Frame,
    speck_frames: Frame,
    to_average: Floats,
    to_hide: Floats,
) -> Floats:
    """The frame, less its shares of the change and of each new speck."""
    picture = np.empty_like(seen)
    for y in range(len(seen)):
        for x in range(seen.shape[1]):
            age = speck_frames[y, x]
            calm = to_average[y, x] * change[y, x] * ((age == 0) & ~sudden[y, x])
            # No darker than its surroundings, or a grain that a dark fish uncovers would be fish.
            glint = min(change[y, x], rise[y, x]) * ((age > 0) & (age < SPECK_FRAMES))
            picture[y, x] = seen[y, x] - calm - to_hide[y, x] * glint
    return picture


def _relit(recalled: Floats, seen: Floats, size: WorkingSize) -> Floats:
    """The memory under the new frame's exposure and lamp."""
    ratio = (averaged(seen) + BLACK) / (averaged(recalled).clip(0) + BLACK)
    exposure = median(ratio)
    lamp = ratio.clip(exposure * (1 - LAMP_CHANGE), exposure * (1 + LAMP_CHANGE))
    gain = spread(size.near(lamp, REGION))
    return (recalled + np.float32(BLACK)) * gain - np.float32(BLACK)


def _put_back(scene: RememberedScene, grey: Frame, strength: float, size: WorkingSize) -> Frame:
    """The frame as remembered, with its own detail wherever that is finer than the memory's."""
    confirmed = spread((scene.frames - 1) * (LIFT / (MAX_FRAMES - 1)))
    planes = scene.picture, size.blur(scene.picture, LIFTED), scene.last_seen, scene.speck_frames
    units = np.float32(strength), np.float32(white_level(grey) / 255)
    gain, offset = _gain_and_offset(*planes, confirmed, *units)
    return corrected(grey, gain, offset, size.step)


@compiled(fastmath=True)
def _gain_and_offset(
    picture: Floats,
    smooth: Floats,
    seen: Floats,
    speck_frames: Frame,
    confirmed: Floats,
    strength: np.float32,
    level: np.float32,
) -> tuple[Floats, Floats]:
    gain, offset, most = np.empty_like(seen), np.empty_like(seen), np.float32(MAX_LIFT)
    for y in range(len(seen)):
        for x in range(seen.shape[1]):
            lift = min(max(confirmed[y, x] * (picture[y, x] - smooth[y, x]), -most), most)
            correction = (picture[y, x] + lift - seen[y, x]) * strength
            # A hidden speck's finer detail goes with it.
            hidden = (speck_frames[y, x] > 0) & (correction < np.float32(-1))
            gain[y, x], offset[y, x] = not hidden, (correction + hidden * seen[y, x]) * level
    return gain, offset
