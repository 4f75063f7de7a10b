"""Runtimes that execute a model file's network."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from ..errors import unknown_choice
from ..frames import Floats
from ..model_file import ModelInfo
from .onnx_runtime import OnnxRuntimeNetwork


class Network(Protocol):
    info: ModelInfo

    def __call__(self, thumbnail: Floats) -> Floats:
        """Predict the colour field for one RGB thumbnail."""


Backend = Callable[[Path], Network]

# Fastest first: `auto` takes the first.
BACKENDS: dict[str, Backend] = {"onnxruntime": OnnxRuntimeNetwork}
BACKEND_CHOICES = ("auto", *BACKENDS)


def resolve_backend(name: str) -> str:
    if name not in BACKEND_CHOICES:
        raise unknown_choice("backend", name, BACKEND_CHOICES)
    return next(iter(BACKENDS)) if name == "auto" else name
