"""A model file, run on the picture inside a frame's black bars."""

from collections.abc import Callable

import numpy as np

from ..backends import Network
from ..bars import picture_area
from ..frames import Frame
from ..model_file import PICTURE
from .colour_field import ColourFieldModel
from .native import NativeModel


class LearnedModel:
    def __init__(self, network: Network, native: bool, live: bool) -> None:
        self.noise_size = network.noise_size
        native = native and network.info.kind == PICTURE
        self._model = NativeModel(network) if native else ColourFieldModel(network, live)

    def __call__(self, frame: Frame, *, bgr: bool, strength: float, stamp: float | None) -> Frame:
        return _inside_bars(
            frame, lambda picture: [self._model(picture, bgr=bgr, strength=strength, stamp=stamp)]
        )[0]

    def samples(
        self, frame: Frame, count: int, seed: int, bgr: bool, strength: float
    ) -> list[Frame]:
        noise = np.random.default_rng(seed).standard_normal((count, self.noise_size), np.float32)
        noise = noise[np.argsort(np.linalg.norm(noise, axis=1))]  # the most probable first
        return _inside_bars(frame, lambda one: self._model.samples(one, noise, bgr, strength))


def _inside_bars(frame: Frame, enhance: Callable[[Frame], list[Frame]]) -> list[Frame]:
    area = picture_area(frame)
    if area is None:
        return enhance(frame)
    results = []
    for picture in enhance(np.ascontiguousarray(frame[area])):
        results.append(frame.copy())
        results[-1][area] = picture
    return results
