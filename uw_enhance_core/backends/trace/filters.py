"""The traced forms of the steps in support/array_steps.py."""

# A Tensor is no ndarray, but stands in for one.
# mypy: disable-error-code="misc"

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...frames import Floats, to_levels
from ...pipeline.field import LUMA, mix
from ...support import array_steps
from .tensor import Tensor

# Up to this side, a filter is one matrix product. Beyond it, a resize or a short filter picks
# its few taps instead.
MAX_DENSE_SIDE, MAX_PICKED_TAPS = 768, 3
LUMA_UNIT = 2**15  # OpenCV's fixed point. `features` would magnify a grey that rounds otherwise


@array_steps.shrink.register(Tensor)
def _shrink(values: Any, rows: int, columns: int) -> Any:
    return separable(
        values,
        lambda one: array_steps.shrink(one, rows, 1),
        lambda one: array_steps.shrink(one, 1, columns),
    )


@array_steps.stretch.register(Tensor)
def _stretch(values: Any, rows: int, columns: int) -> Any:
    stretch = array_steps.stretch
    return separable(
        values, lambda one: stretch(one, rows, 1), lambda one: stretch(one, 1, columns)
    )


@array_steps.box_blur.register(Tensor)
def _box_blur(plane: Any, side: int) -> Any:
    return separable(plane, lambda line: array_steps.box_blur(line, side))


@array_steps.gaussian_blur.register(Tensor)
def _gaussian_blur(values: Any, deviation: float) -> Any:
    return separable(values, lambda line: array_steps.gaussian_blur(line, deviation))


@array_steps.extend.register(Tensor)
def _extend(plane: Any, rows: int, columns: int) -> Any:
    for axis, more in enumerate((rows, columns)):
        if more:
            plane = plane.take(np.pad(np.arange(plane.shape[axis]), (0, more), "symmetric"), axis)
    return plane


@array_steps.to_grey.register(Tensor)
def _to_grey(frame: Any, bgr: bool) -> Any:
    weights = np.rint(LUMA * LUMA_UNIT)
    weights[2] = LUMA_UNIT - weights[:2].sum()
    shares = weights[:: -1 if bgr else 1] / LUMA_UNIT
    first, second, third = (frame[:, :, i] * shares[i] for i in range(3))
    return (first + second + third + 0.5).astype(np.uint8)


@array_steps.cross_fade.register(Tensor)
def _cross_fade(start: Any, end: Any, share: Any) -> Any:
    return to_levels(mix(start, end, share), start)


@array_steps.dilate.register(Tensor)
def _dilate(plane: Any, side: int) -> Any:
    window = {"kernel_shape": [side] * 2, "pads": [side // 2] * 4}
    return plane.recorder.add("MaxPool", plane[None, None], **window).reshape(plane.shape)


@array_steps.pick.register(Tensor)
def _pick(rows: Any, places: Any) -> Any:
    return rows.recorder.add("Gather", rows, places.astype(np.int32), axis=rows.ndim - 1)


@array_steps.median.register(Tensor)
def _median(values: Any) -> Any:
    return _weighted_median(values, np.ones(values.shape, np.float32))


@array_steps.weighted_median.register(Tensor)
def _weighted_median(values: Any, weights: Any) -> Any:
    flat = values.reshape(-1)
    below = ((flat[None] < flat[:, None]) * weights.reshape(-1)).sum(axis=1)
    return (flat * (below <= weights.sum() / 2)).max()


def separable(
    values: Any, down: Callable[[Floats], Floats], across: Callable[[Floats], Floats] | None = None
) -> Any:
    """OpenCV's own weights, borders included, read from its answers to single bright pixels."""
    height, width = values.shape[-2:]
    rows = [down(np.eye(height, 1, -i, np.float32))[:, 0] for i in range(height)]
    columns = [(across or down)(np.eye(1, width, i, np.float32))[0] for i in range(width)]
    return _weigh(_weigh(values, np.transpose(columns), -1), np.transpose(rows), -2)


def _weigh(values: Any, weights: Floats, axis: int) -> Any:
    """Each row of `weights` makes one row or column of the result."""
    outputs, inputs = weights.shape
    if outputs == inputs and np.array_equal(weights, np.eye(inputs)):
        return values
    unused = weights == 0
    count = (~unused).sum(axis=1).max()
    if max(outputs, inputs) <= MAX_DENSE_SIDE or (outputs == inputs and count > MAX_PICKED_TAPS):
        operands = (values, weights.T) if axis == -1 else (weights, values)
        return values.recorder.add("MatMul", *operands)
    taps = np.argsort(unused, axis=1, kind="stable")[:, :count]
    terms = (
        values.take(tap, values.ndim + axis) * (shares if axis == -1 else shares[:, None])
        for tap, shares in zip(taps.T, np.take_along_axis(weights, taps, 1).T, strict=True)
    )
    return functools.reduce(np.add, terms)
