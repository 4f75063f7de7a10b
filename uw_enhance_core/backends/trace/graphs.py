"""Trace a pipeline for one frame size: a uint8 frame in, and a uint8 picture out."""

import numpy as np

from ...models.model import Model
from ...pipeline.stage import View
from . import filters, steps  # noqa: F401  (they register the traced forms)
from .recorder import Recorder
from .signature import (
    FRAME,
    MEMORY,
    NETWORK_MEAN,
    NEXT_MEMORY,
    RESULT,
    SETTINGS,
    Form,
    Graph,
    pack,
    unpack,
)


def still_graph(model: Model, form: Form, half: bool, strength: float) -> bytes:
    """For export: the frame is the only input, and the picture the only output."""
    recorder = Recorder(half, has_half=half)
    view = View(recorder.input(FRAME, form.shape, np.uint8), form.bgr, strength, elapsed=0)
    recorder.output(RESULT, model.pipeline().apply(view))
    return recorder.to_bytes(model.terms)


def stream_graph(model: Model, form: Form, half: bool, has_half: bool = True) -> Graph:
    """For the backends: it also takes the strength, and takes and returns the stages' memory."""
    recorder, pipeline = Recorder(half, has_half), model.pipeline()
    pipeline.enhance(np.zeros((8, 8, 3), np.uint8), False, 1, None)  # which shapes each memory
    samples = {place: one.memory for place, one in enumerate(pipeline.every_stage) if one.memory}
    frame, settings = recorder.input(FRAME, form.shape, np.uint8), recorder.input(SETTINGS, (2,))
    if samples:
        packed = recorder.input(MEMORY, pack(list(samples.values())).shape)
        for place, memory in unpack(packed, samples).items():
            pipeline.every_stage[place].memory = memory
    outputs = {RESULT: pipeline.apply(View(frame, form.bgr, settings[0], settings[1]))}
    if samples:
        outputs[NEXT_MEMORY] = pack([pipeline.every_stage[place].memory for place in samples])
    for result in recorder.watched:
        outputs[NETWORK_MEAN] = result.mean().reshape(1)
    for name, tensor in outputs.items():
        recorder.output(name, tensor)
    return Graph(recorder.to_bytes(), samples)
