"""The traced forms of the steps that numba and ONNX Runtime do on the CPU."""

# A Tensor is no ndarray, but stands in for one.
# mypy: disable-error-code="misc"

from typing import Any

import cv2
import numpy as np

from ...frames import to_levels
from ...models.network import run_checked
from ...pipeline import full_size, plane_filters
from ...pipeline.fused_pass import apply_field, cell_positions
from ...pipeline.thumbnail import TAPS, make_thumbnail, taps
from ...pipeline.working_size import averaged
from ...support.array_steps import shrink, stretch
from .filters import separable
from .network import copy_network
from .tensor import Tensor


@run_checked.register(Tensor)
def _run_network(picture: Any, network: Any, noise: None) -> Any:
    outputs = copy_network(network.path, network.inputs(picture, noise), network.output)
    if not isinstance(outputs, Tensor):  # a network that ignores its input
        outputs = 0 * picture.mean() + outputs
    picture.recorder.watched.append(outputs)
    return outputs


@make_thumbnail.register(Tensor)
def _make_thumbnail(frame: Any, size: int) -> Any:
    height, width = frame.shape[:2]
    pixels = frame.recorder.read_apart(frame).reshape(height, width, -1)
    for axis, length in enumerate((height, width)):
        places = taps(length, size).reshape(size, TAPS).T
        first, *others = (pixels.take(one, axis).astype(np.float32) for one in places)
        pixels = sum(others, first)
    return pixels.transpose(2, 0, 1) * np.full((3, 1, 1), 1 / (TAPS * TAPS * 255))


@apply_field.register(Tensor)
def _apply_field(field: Any, frame: Any, lift: Any = None) -> Any:
    """Only gathers and arithmetic are frame-sized, and TensorRT fuses those into one pass."""
    height, width = frame.shape[:2]
    channels = field.shape[0]
    *gains, offsets = _at_every_pixel(field, height, width)
    if lift is not None:
        offsets = offsets + _at_every_pixel(lift[None, None], height, width)[0]
    pixels = frame.astype(np.float32).reshape(height, width, channels)
    levels = sum((gain * pixels[:, :, i : i + 1] for i, gain in enumerate(gains)), 255 * offsets)
    return to_levels(levels.reshape(frame.shape), frame)


def _at_every_pixel(field: Any, height: int, width: int) -> list[Any]:
    """Each of a field's terms, as height x width x channels."""
    channels, terms, rows, columns = field.shape
    # As a matrix product, this stays outside that pass. Otherwise TensorRT draws the field's
    # whole history in, and repeats it for every pixel.
    positions = cell_positions(width, columns)
    weights = np.maximum(0, 1 - np.abs(positions - np.arange(columns)[:, None]))
    # With the channels side by side in the product, no wide result needs transposing.
    weights = np.kron(weights, np.eye(channels))
    cells = field.transpose(1, 2, 3, 0)
    rises = cells.take(np.minimum(np.arange(rows) + 1, rows - 1), 1) - cells
    start, rise = (
        (one.reshape(terms * rows, -1) @ weights).reshape(terms, rows, width, channels)
        for one in (cells, rises)
    )
    above, share = np.divmod(cell_positions(height, rows), 1)
    shares = share[:, None, None]
    return [start[i].take(above, 0) + shares * rise[i].take(above, 0) for i in range(terms)]


@plane_filters.blurred.register(Tensor)
def _blurred(plane: Any, deviation: float) -> Any:
    return separable(plane, lambda line: plane_filters.blurred(line, deviation))


@plane_filters.shrunk.register(Tensor)
def _shrunk(plane: Any, down: int, across: int) -> Any:
    return shrink(plane.astype(np.float32), plane.shape[0] // down, plane.shape[1] // across)


@plane_filters.enlarged.register(Tensor)
def _enlarged(plane: Any, down: int, across: int) -> Any:
    return stretch(plane, plane.shape[0] * down, plane.shape[1] * across)


@full_size.slope_means.register(Tensor)
def _slope_means(grey: Any, side: int) -> Any:
    sharp = _softened(grey)
    diagonals = sharp[::2, ::2] - sharp[1::2, 1::2], sharp[::2, 1::2] - sharp[1::2, ::2]
    return [averaged(term, side // 2) for term in full_size.slope_terms(*diagonals)]


@full_size.composed.register(Tensor)
def _composed(grey: Any, gain: Any, band: Any) -> Any:
    value = _softened(grey) * stretch(gain, *grey.shape) + stretch(band, *grey.shape)
    return full_size.swung(value, np.float32(1)).astype(np.uint8)


def _softened(grey: Any) -> Any:
    taps = full_size.SOFTENING
    return separable(grey.astype(np.float32), lambda line: cv2.sepFilter2D(line, -1, taps, taps))
