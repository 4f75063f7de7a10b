"""Build a TensorRT plan from ONNX, in a process of its own.

There it can be stopped at exit, a crash costs no frames, and the builder's memory is given back.
"""

import importlib
import importlib.util
import sys
import tempfile
import threading
from typing import Any

from ...errors import EnhanceError
from ...support.child_process import ChildProcess
from .. import NotInstalledError

# The last is TensorRT-RTX without its metapackage, which cannot be installed from PyPI alone.
MODULES = ("tensorrt", "tensorrt_rtx", "tensorrt_rtx_bindings")
OLDEST = (8, 6)
NICENESS = 10  # frames are coming from the CPU meanwhile
MESSAGE_LINES = 3

exiting = threading.Event()


def import_tensorrt() -> Any:
    name = next(filter(importlib.util.find_spec, MODULES), None)
    if name is None:
        raise NotInstalledError(
            "TensorRT is not installed. On a desktop: pip install tensorrt cuda-bindings. On a "
            "Jetson: sudo apt install nvidia-jetpack, and use a venv with --system-site-packages"
        )
    try:
        trt = importlib.import_module(name)
    except ImportError as error:
        # Some JetPack 6 installs lack it, and TensorRT links to it even where there is no DLA.
        advice = "; sudo apt install nvidia-l4t-dla-compiler" * ("libnvdla_compiler" in str(error))
        raise EnhanceError(
            f"{name} is installed, but cannot be imported: {error}{advice}"
        ) from error
    if name == "tensorrt" and tuple(map(int, trt.__version__.split(".")[:2])) < OLDEST:
        raise EnhanceError(f"TensorRT {trt.__version__} is too old; install 8.6 or later")
    return trt


def keeps_types(trt: Any) -> bool:
    """Whether a graph's FP32 parts stay FP32 beside FP16 ones. In TensorRT 8.6 they do not."""
    return hasattr(trt.NetworkDefinitionCreationFlag, "STRONGLY_TYPED")


def build_plan(graph: bytes) -> bytes:
    """Raises ChildProcessError, with the builder's last words."""
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        ChildProcess(_build, NICENESS, stdout=log, stderr=log) as builder,
    ):
        try:
            return builder(graph, cancel=exiting)
        except ChildProcessError as error:
            log.seek(0)
            words = " ".join(log.read().splitlines()[-MESSAGE_LINES:])
            raise ChildProcessError(f"TensorRT's builder {error}: {words}") from None


def _build(graph: bytes) -> bytes:
    sys.tracebacklimit = 0  # so that the last lines hold what TensorRT said before it raised
    trt = import_tensorrt()
    return build_here(trt, trt.Logger(trt.Logger.ERROR), graph)


def build_here(trt: Any, logger: Any, graph: bytes, detailed: bool = False) -> bytes:
    """In this process, which a failure ends. `detailed` makes it log each layer's tensors."""
    builder, flags = trt.Builder(logger), trt.NetworkDefinitionCreationFlag
    network = builder.create_network(
        1 << int(flags.STRONGLY_TYPED if keeps_types(trt) else flags.EXPLICIT_BATCH)
    )
    parser = trt.OnnxParser(network, logger)
    if not keeps_types(trt):  # 8.6 would use a plugin, which the runtime does not load
        parser.set_flag(trt.OnnxParserFlag.NATIVE_INSTANCENORM)
    if not parser.parse(graph):
        sys.exit(str(parser.get_error(0)))
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # 10 bits are too few for the field's statistics
    if detailed:
        config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED
    return bytes(builder.build_serialized_network(network, config) or sys.exit(1))
