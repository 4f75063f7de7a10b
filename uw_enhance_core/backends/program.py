"""Take a frame through an engine: a traced graph, made ready for one GPU."""

import threading
from typing import Protocol

import numpy as np

from ..frames import Frame
from ..pipeline.camera import Pipeline
from ..pipeline.stage import View
from ..support.parallel import for_row_bands
from .trace.signature import (
    FRAME,
    MEMORY,
    NETWORK_MEAN,
    NEXT_MEMORY,
    RESULT,
    SETTINGS,
    Graph,
    pack,
    unpack,
)


class EngineError(RuntimeError):
    """An engine could not be built or run, or gave a wrong result."""


class Engine(Protocol):
    buffers: dict[str, np.ndarray]  # host memory, for each input and output

    def run(self) -> None:
        """Fill the output buffers from the input buffers."""


class Program:
    def __init__(self, backend: str, engine: Engine, graph: Graph) -> None:
        self.backend, self._engine, self._memories = backend, engine, graph.memories
        self._buffers_in_use = threading.Lock()

    def apply(self, pipeline: Pipeline, view: View) -> Frame:
        """As `Pipeline.apply`. If this fails nothing has changed, so the CPU can take over."""
        buffers, own = (
            self._engine.buffers,
            [pipeline.every_stage[i].memory for i in self._memories],
        )
        with self._buffers_in_use:
            buffers[SETTINGS][:] = view.strength, view.elapsed if all(own) else 0
            if own:
                known = zip(own, self._memories.values(), strict=True)
                buffers[MEMORY][:] = pack([memory or sample for memory, sample in known])
            _copy(view.picture, buffers[FRAME])
            self._engine.run()
            if not np.isfinite(buffers.get(NETWORK_MEAN, 0)).all():
                raise EngineError("the network returned NaN or infinity")
            if own:
                for place, memory in unpack(buffers[NEXT_MEMORY].copy(), self._memories).items():
                    pipeline.every_stage[place].memory = memory
            return _copy(buffers[RESULT], np.empty_like(buffers[RESULT]))


def _copy(source: Frame, target: Frame) -> Frame:
    """On one core, these copies would take longer than the GPU does."""
    height, width = source.shape[:2]
    for_row_bands(lambda a, b: np.copyto(target[a:b], source[a:b]), height, height * width)
    return target
