"""What the metrics ask of their input and of the installation."""

import importlib.util
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import EnhanceError
from ..frames import Floats, Frame, check_frame

Plane = NDArray[np.float64]


class NotApplicable(EnhanceError):
    """The metric has no value for this picture, which is valid but too small or too plain."""


def check_pictures(*pictures: Frame, min_side: int = 1) -> None:
    for picture in pictures:
        check_frame(picture)
        if picture.dtype != np.uint8 or picture.ndim != 3:
            raise EnhanceError(
                f"a metric takes HxWx3 uint8 RGB, not {picture.dtype} of shape {picture.shape}"
            )
    if len({picture.shape for picture in pictures}) > 1:
        sizes = " and ".join(f"{picture.shape[1]}x{picture.shape[0]}" for picture in pictures)
        raise EnhanceError(f"the picture and its reference differ in size: {sizes}")
    if min(pictures[0].shape[:2]) < min_side:
        raise NotApplicable(f"needs at least {min_side}x{min_side} pixels")


def magnitude(first: Floats, second: Floats) -> Floats:
    """np.hypot is slow, and cv2.magnitude's last digit changes from one call to the next."""
    return np.sqrt(first**2 + second**2)


def require_extra(metric: str, package: str) -> Path:
    """The folder of a package from the `score` extra, found without importing it."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise EnhanceError(
            f"{metric} needs the score extra: run pip install '.[score]' in the uw_enhance folder,"
            " or choose other metrics"
        )
    return Path(spec.origin).parent
