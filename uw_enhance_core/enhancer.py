"""The public entry point."""

import itertools
import os
from collections.abc import Iterable

import cv2
import numpy as np

from .backends import CPU
from .backends.serving import Backend
from .errors import EnhanceError
from .frames import Floats, Frame, check_frame
from .models import load_model
from .pipeline.camera import Pipeline, enhance_pair
from .pipeline.stage import checked_strength
from .support.checks import is_number, is_whole

MAX_SAMPLES = 64
MAX_SIZES = 16  # that `learn` remembers, so that a folder of odd crops cannot fill the memory


class Enhancer:
    """Restores underwater frames.

    `model` is a model's name or the path of a trained model. Use one Enhancer for each video
    stream; calls without a stamp keep no state, and may come from several threads.

    With `native`, `edge_gan`, `udnet` and models trained like them run on every pixel. With `live`,
    no frame waits for a GPU engine to be built, and a frame with a stamp does not wait for a CPU
    network that is slower than the stream, but gets the latest correction.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "fast",
        backend: str = "auto",
        strength: float = 1.0,
        *,
        native: bool = False,
        live: bool = False,
    ) -> None:
        for name, switch in (("native", native), ("live", live)):
            if not isinstance(switch, bool):
                raise EnhanceError(f"{name} must be true or false, not {switch!r}")
        self.strength = strength
        self._model = load_model(model, native, live)
        self._backend = Backend(backend, self._model, live)
        self._cameras = [self._model.pipeline(live) for _ in ("left", "right")]
        self._learned: list[dict[tuple[int, ...], Pipeline]] = [{}, {}]  # by the frames' shape

    @property
    def backend(self) -> str:
        """The backend that is serving frames now. It is `onnxruntime` while an engine builds."""
        return self._backend.serving

    @property
    def backend_problem(self) -> str | None:
        """Why frames come from the CPU, if a GPU has failed or its engine was rejected."""
        return self._backend.problem

    @property
    def strength(self) -> float:
        """0 returns the original, and 1 applies the whole correction. It may change at any time."""
        return self._strength

    @strength.setter
    def strength(self, value: float) -> None:
        self._strength = checked_strength(value)

    def __call__(self, frame: Frame, stamp: float | None = None, *, bgr: bool = False) -> Frame:
        """Return an enhanced copy of an HxWx3 or HxW frame, with the same shape and type.

        The `features` model alone returns HxW for a colour frame.

        With `stamp`, the frame's time in seconds, the correction is smoothed over the frames
        before it. With `bgr`, the frame and the result are in OpenCV's channel order.
        """
        check_frame(frame)
        job = bgr, self._strength, _seconds(stamp)
        return self._camera(0, frame, stamp).enhance(_contiguous(frame), *job, self._backend.apply)

    def pair(
        self, left: Frame, right: Frame, stamp: float | None = None, *, bgr: bool = False
    ) -> tuple[Frame, Frame]:
        """Enhance a side-by-side stereo pair, so that what both cameras see looks alike in both."""
        check_frame(left)
        check_frame(right)
        cameras = [self._camera(0, left, stamp), self._camera(1, right, stamp)]
        frames, job = (
            [_contiguous(left), _contiguous(right)],
            (bgr, self._strength, _seconds(stamp)),
        )
        if any(stage.couples for stage in cameras[0].every_stage):
            self._backend.serving = CPU
            left, right = enhance_pair(cameras, frames, *job)
        else:
            left, right = (cameras[i].enhance(frames[i], *job, self._backend.apply) for i in (0, 1))
        return left, right

    def learn(
        self, frames: Iterable[Frame], right: Iterable[Frame] = (), *, bgr: bool = False
    ) -> None:
        """Learn from a whole recording first, so that its first frame is as good as its last.

        Until the next `learn`, frames of the same shape then get what was learned, in any order
        and with or without stamps. Each shape counts as a camera of its own. For `pair`, also give
        the `right` camera's frames. Only `survey` learns in this way; other models read no frame.
        """
        if self._model.learns_first:
            self._learned = [self._learn_cameras(side, bgr) for side in (frames, right)]

    def samples(
        self, frame: Frame, count: int = 8, *, seed: int = 0, bgr: bool = False
    ) -> list[Frame]:
        """Draw plausible restorations from one pass of UDnet's features, most probable first."""
        check_frame(frame)
        if not self._model.noise_size:
            raise EnhanceError("this model has one answer; only udnet draws samples")
        if not is_whole(count) or not 1 <= count <= MAX_SAMPLES:
            raise EnhanceError(f"count must be a whole number, 1 to {MAX_SAMPLES}, not {count!r}")
        if not is_whole(seed) or seed < 0:
            raise EnhanceError(f"seed must be a whole number from 0 up, not {seed!r}")
        shape = count, self._model.noise_size
        noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
        noise = noise[np.argsort(np.linalg.norm(noise, axis=1))]
        return self._model.pipeline().samples(_contiguous(frame), bgr, self._strength, noise)

    def uncertainty(
        self, frame: Frame, count: int = 8, *, seed: int = 0, bgr: bool = False
    ) -> Floats:
        """An HxW map of the `samples`' deviation, in the frame's levels: RMS over the channels."""
        samples = self.samples(frame, count, seed=seed, bgr=bgr)
        mean, squares = np.zeros((2, *frame.shape), np.float32)
        for seen, sample in enumerate(samples, 1):
            step = sample - mean  # Welford's update, which needs no stack of float frames
            mean += step / seen
            squares += step * step * (1 - 1 / seen)
        return np.sqrt(np.atleast_3d(squares).mean(axis=2) / count)

    def warm_up(self) -> None:
        """Load the compiled code now, so that a stream's first frame does not wait for it."""
        for shape, dtype in itertools.product([(8, 8, 3), (8, 8)], [np.uint8, np.uint16]):
            self(np.zeros(shape, dtype))
        self._model.pipeline().learn(np.zeros((8, 8), np.uint8), bgr=False)
        camera = self._model.pipeline()  # some code runs only on a frame that follows another
        for i, dtype in enumerate([np.uint8, np.uint8, np.uint16]):
            camera.observe(np.zeros((64, 64), dtype), False, 1, stamp=i / 10)

    def _learn_cameras(self, frames: Iterable[Frame], bgr: bool) -> dict[tuple[int, ...], Pipeline]:
        if isinstance(frames, np.ndarray) and frames.ndim == 3 and frames.shape[2] == 3:
            raise EnhanceError("learn takes many frames, such as a list of them, and not one")
        cameras: dict[tuple[int, ...], Pipeline] = {}
        for frame in frames:
            check_frame(frame)
            camera = cameras.pop(frame.shape) if frame.shape in cameras else self._model.pipeline()
            camera.learn(_contiguous(frame), bgr)
            cameras[frame.shape] = camera  # the most recently seen is last
            if len(cameras) > MAX_SIZES:
                del cameras[next(iter(cameras))]
        for camera in cameras.values():
            camera.settle()
        return cameras

    def _camera(self, side: int, frame: Frame, stamp: float | None) -> Pipeline:
        if learned := self._learned[side].get(frame.shape):
            return learned
        return self._model.pipeline() if stamp is None else self._cameras[side]


def _seconds(stamp: float | None) -> float | None:
    if stamp is not None and not is_number(stamp):
        raise EnhanceError(f"stamp must be a finite number of seconds or None, not {stamp!r}")
    return None if stamp is None else float(stamp)


def _contiguous(frame: Frame) -> Frame:
    if frame.ndim == 3 and frame.strides[2] < 0:
        # The common `bgr[..., ::-1]`, which NumPy copies a byte at a time.
        return cv2.cvtColor(frame[..., ::-1], cv2.COLOR_BGR2RGB)
    return np.ascontiguousarray(frame)
