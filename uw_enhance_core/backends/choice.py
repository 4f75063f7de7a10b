"""Find the GPU runtimes, and get from them an engine that agrees with the CPU."""

import contextlib
import ctypes
import functools
import importlib
import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from ..errors import EnhanceError
from ..models.model import Model
from . import CPU, GPU_BACKENDS, NotInstalledError
from .program import Engine, EngineError, Program
from .trace.signature import Form

RUNTIMES = {"tensorrt": "TensorRtRuntime", "torch": "TorchRuntime"}  # in each `engine` module
MAX_SLOWDOWN = 1.5  # for `auto`: up to here, a GPU is worth it for the cores that it frees

logger = logging.getLogger("uw_enhance")


class Runtime(Protocol):
    """Each backend's `engine` module has one. If it cannot work here, it raises why."""

    description: str
    has_half: bool

    def start(self, graph: bytes, accept: Callable[[Engine], Program]) -> Program:
        """Make an engine that `accept` takes without an EngineError."""


class Outcome(NamedTuple):
    program: Program | None = None
    problem: str | None = None


def has_driver() -> bool:
    """Cheap, and imports nothing: most machines stop here."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


@functools.cache
def open_runtime(backend: str) -> Runtime:
    try:
        engine = importlib.import_module(f".{backend}.engine", __package__)
        return getattr(engine, RUNTIMES[backend])()
    except Exception as error:  # a broken install may raise anything
        kind = NotInstalledError if isinstance(error, NotInstalledError) else EnhanceError
        raise kind(f"the {backend} backend is not available: {error}") from error


def available_backends() -> list[str]:
    found = [CPU]
    for backend in GPU_BACKENDS if has_driver() else ():
        with contextlib.suppress(EnhanceError):
            open_runtime(backend)
            found.append(backend)
    return found


def prepare(backends: Sequence[str], model: Model, form: Form, auto: bool) -> Outcome:
    """The first backend that works, in FP16 if that suits the model and agrees, else in FP32."""
    problem = None
    for backend in backends:
        try:
            runtime = open_runtime(backend)
        except NotInstalledError as error:
            logger.info("%s", error)
            continue
        except EnhanceError as error:  # so its owner expects it to be used
            logger.warning("%s", error)
            problem = problem or str(error)
            continue
        for half in (True, False) if model.half and runtime.has_half else (False,):
            label = f"{runtime.description}, {'FP16' if half else 'FP32'}"
            try:
                program, slowdown = _start(backend, runtime, model, form, half)
            except Exception as error:  # whatever a GPU library raises, the CPU still works
                problem = f"the engine for {form} frames ({label}) was rejected: {error}"
                logger.warning("%s", problem)
                continue
            if auto and slowdown > MAX_SLOWDOWN:
                logger.info("%s frames stay on %s: %.1fx as fast as %s", form, CPU, slowdown, label)
                return Outcome()
            logger.info("%s frames now run on %s", form, label)
            return Outcome(program)
    logger.info("%s frames stay on %s", form, CPU)
    return Outcome(problem=problem and f"Frames come from the CPU, because {problem}")


def _start(
    backend: str, runtime: Runtime, model: Model, form: Form, half: bool
) -> tuple[Program, float]:
    from .agreement import compare
    from .trace.graphs import stream_graph

    graph, slowdown = stream_graph(model, form, half, runtime.has_half), 0.0

    def accept(engine: Engine) -> Program:
        nonlocal slowdown
        program = Program(backend, engine, graph)
        try:
            agreement, slowdown = compare(program, model, form)
            if not agreement.holds:
                raise EngineError(f"it disagrees with the CPU ({agreement})")
        except EngineError as error:
            if half:  # no EngineError, or every start would build it again before going on to FP32
                raise FloatingPointError(error) from error
            raise
        return program

    return runtime.start(graph.onnx, accept), slowdown
