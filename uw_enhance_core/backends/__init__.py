"""Runtimes that execute a model file's network."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from ..errors import EnhanceError, unknown_choice
from ..frames import Floats
from ..model_file import ModelInfo
from .onnx_runtime import OnnxRuntimeNetwork


class Network(Protocol):
    info: ModelInfo
    noise_size: int  # 0 if it cannot draw samples

    def __call__(self, picture: Floats, noise: Floats | None = None) -> Floats:
        """The outputs for one 3xHxW RGB picture: one for each row of `noise`, or just one."""


# From a model file, and whether a large network may use every core.
Backend = Callable[[Path, bool], Network]

# Fastest first: `auto` takes the first.
BACKENDS: dict[str, Backend] = {"onnxruntime": OnnxRuntimeNetwork}
BACKEND_CHOICES = ("auto", *BACKENDS)


def run_checked(network: Network, picture: Floats, noise: Floats | None) -> Floats:
    outputs = network(picture, noise)
    if not np.isfinite(outputs).all():
        raise EnhanceError("the model returned NaN or infinity")
    return outputs


def resolve_backend(name: str) -> str:
    if name not in BACKEND_CHOICES:
        raise unknown_choice("backend", name, BACKEND_CHOICES)
    return next(iter(BACKENDS)) if name == "auto" else name
