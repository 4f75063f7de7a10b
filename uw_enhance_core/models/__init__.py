"""The models that `Enhancer` can run, by name."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from ..backends import Backend
from ..errors import EnhanceError, unknown_choice
from ..frames import Frame
from .clahe import Clahe
from .colour_field import ColourFieldModel

WEIGHTS = Path(__file__).parent.parent / "weights"


class Model(Protocol):
    def __call__(self, frame: Frame, *, bgr: bool, strength: float, stamp: float | None) -> Frame:
        """Enhance a checked, contiguous frame into a new array."""


MODELS: dict[str, Callable[[Backend], Model]] = {
    "fast": lambda backend: ColourFieldModel(backend(WEIGHTS / "fast.onnx")),
    "clahe": lambda backend: Clahe(),
}


def load_model(model: str | os.PathLike[str], backend: Backend) -> Model:
    if isinstance(model, str) and model in MODELS:
        return MODELS[model](backend)
    if not isinstance(model, str | os.PathLike) or not os.path.isfile(os.path.expanduser(model)):
        raise unknown_choice("model", str(model), [*MODELS, "or the path of a trained .onnx file"])
    try:
        return ColourFieldModel(backend(Path(model).expanduser()))
    except EnhanceError as error:
        raise EnhanceError(f"cannot load model {model}: {error}") from error
