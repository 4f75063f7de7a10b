"""What a pipeline promises its stages, and its callers."""

from typing import NamedTuple

import numpy as np
import pytest
from support.engines import OrtEngine

from uw_enhance_core import Enhancer
from uw_enhance_core.backends.program import Program
from uw_enhance_core.backends.trace.graphs import stream_graph
from uw_enhance_core.backends.trace.signature import Form
from uw_enhance_core.models import MODELS
from uw_enhance_core.models.model import Model
from uw_enhance_core.pipeline.stage import Stage


class Total(NamedTuple):
    seconds: np.ndarray


class Clock(Stage):
    """Brightens the picture by a level for each tenth of a second that the stream has run."""

    def apply(self, view):
        before = self.memory.seconds * (view.elapsed > 0) if self.memory else np.zeros(1, "f4")
        self.memory = Total(before + view.elapsed)
        view.picture = (view.picture + 10 * self.memory.seconds + 0.5).astype(np.uint8)


@pytest.mark.parametrize("on_engine", [False, True])
def test_a_new_stage_remembers_on_any_backend_with_no_other_code(on_engine):
    model, black = Model(lambda live: [Clock()]), np.zeros((4, 4), np.uint8)
    graph, pipeline = stream_graph(model, Form(black.shape), False), model.pipeline()
    backend = [Program("test", OrtEngine(graph.onnx), graph).apply] if on_engine else []
    stamps = 5, 5.1, 5.4, 9, 9.2
    levels = [pipeline.enhance(black, False, 1, stamp, *backend).max() for stamp in stamps]
    assert levels == [0, 1, 4, 0, 2]


@pytest.mark.parametrize("model", MODELS)
def test_a_stereo_pair_shares_no_stage(model):
    left, right = Enhancer(model)._cameras
    assert not {*map(id, left.every_stage)} & {*map(id, right.every_stage)}


def test_a_mono_camera_beside_a_colour_one_keeps_its_own_memory(raw):
    stereo, colour, mono = Enhancer(), Enhancer(), Enhancer()
    for i, gain in enumerate([1, 0.9, 0.8]):
        left, right = np.uint8(raw * gain), np.uint8(raw[::-1, :, 1] * gain)
        expected = colour(left, i / 30), mono(right, i / 30)
        assert all(map(np.array_equal, stereo.pair(left, right, i / 30), expected))
