"""Array steps that NumPy lacks, for logic that is written once and runs on every backend.

Such logic takes NumPy arrays on the CPU, and `trace.tensor.Tensor`s when it is traced for a GPU.
So it keeps to the part of NumPy that a Tensor has, and branches on values only through `surely`.
Each `singledispatch` function has its traced form in `backends/trace/filters.py`.
"""

from functools import singledispatch

import cv2
import numpy as np

from ..frames import Floats, Frame


def surely(condition: object) -> bool:
    """For shortcuts that do not change the result. A traced condition is not known yet."""
    return isinstance(condition, bool | np.bool_) and bool(condition)


@singledispatch
def shrink(planes: Floats, rows: int, columns: int) -> Floats:
    """Area averages over the last two axes."""
    stacked = planes.reshape(-1, planes.shape[-1])
    size = columns, len(stacked) // planes.shape[-2] * rows
    if stacked.shape == (4 * size[1], 4 * columns):  # OpenCV vectorises only a halving
        stacked = cv2.resize(stacked, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    small = cv2.resize(stacked, size, interpolation=cv2.INTER_AREA)
    return small.reshape(*planes.shape[:-2], rows, columns)


def resize(planes: Floats, side: int) -> Floats:
    """To a square, over the last two axes: by area averages if smaller, and otherwise linearly."""
    if planes.shape[-2:] == (side, side):
        return planes
    return (shrink if min(planes.shape[-2:]) >= side else stretch)(planes, side, side)


@singledispatch
def stretch(planes: Floats, rows: int, columns: int) -> Floats:
    """Linear interpolation over the last two axes."""
    if planes.ndim == 2:
        return cv2.resize(planes, (columns, rows))
    result = np.empty((*planes.shape[:-2], rows, columns), planes.dtype)
    for index in np.ndindex(planes.shape[:-2]):
        cv2.resize(planes[index], (columns, rows), result[index])
    return result


@singledispatch
def extend(plane: Frame, rows: int, columns: int) -> Frame:
    """Add mirrored rows below, and columns to the right."""
    return cv2.copyMakeBorder(plane, 0, rows, 0, columns, cv2.BORDER_REFLECT)


@singledispatch
def to_grey(frame: Frame, bgr: bool) -> Frame:
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY if bgr else cv2.COLOR_RGB2GRAY)


@singledispatch
def cross_fade(start: Frame, end: Frame, share: float) -> Frame:
    return cv2.addWeighted(end, share, start, 1 - share, 0)


@singledispatch
def box_blur(plane: Floats, side: int) -> Floats:
    return cv2.blur(plane, (side, side))


@singledispatch
def gaussian_blur(planes: Floats, deviation: float) -> Floats:
    """Over the last two axes."""
    if planes.ndim > 2:
        return np.stack([gaussian_blur(plane, deviation) for plane in planes])
    return cv2.GaussianBlur(planes, (0, 0), deviation)


@singledispatch
def dilate(plane: Floats, side: int) -> Floats:
    return cv2.dilate(plane, np.ones((side, side), np.uint8))


@singledispatch
def pick(rows: Floats, places: Floats) -> Floats:
    """`take` along the last axis, at places that are floats and may themselves be traced."""
    return rows.take(places.astype(np.intp), axis=-1, mode="wrap")


@singledispatch
def median(values: Floats) -> np.float32:
    """Of values from 0 up, at a fifth of the cost of `np.median` on small arrays."""
    return np.partition(values, values.size // 2, axis=None)[values.size // 2]


@singledispatch
def weighted_median(values: Floats, weights: Floats) -> np.float32:
    """Of values from 0 up."""
    order = values.argsort(axis=None)
    below = weights.take(order).cumsum()
    return values.take(order[below.searchsorted(below[-1] / 2, "right")])
