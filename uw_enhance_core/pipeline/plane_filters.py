"""The blurs and whole-number resizes of `features`, compiled.

It makes over a hundred of them a frame. Most of OpenCV's take twice as long at these sizes, and its
enlarging wakes threads that then spin for ten times as long as the work took.
The `singledispatch` ones have their traced forms in backends/trace/steps.py.

The loops count with unsigned numbers, or a check for negative indices would stop them vectorising.
"""

import functools
import math

import numpy as np
from numba.extending import register_jitable
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray

from ..frames import Floats, Frame
from ..support.compiled import compiled

GROUP = 9  # a blur's taps that are summed in registers
REACH = 3  # deviations, at least


@functools.singledispatch
def blurred(plane: Floats, deviation: float) -> Floats:
    """By a Gaussian, and mirrored at the edges as OpenCV's filters are."""
    result = np.empty(plane.shape, np.float32)
    _blur(plane.ravel(), *_blur_plan(deviation, *plane.shape), result)
    return result


@functools.singledispatch
def shrunk(plane: Frame, down: int, across: int) -> Floats:
    """The means of blocks of so many pixels."""
    if down == across == 1:
        return plane.astype(np.float32)
    means = np.empty((len(plane) // down, plane.shape[1] // across), np.float32)
    _shrink(np.ascontiguousarray(plane), down, across, means)
    return means


@functools.singledispatch
def enlarged(plane: Floats, down: int, across: int) -> Floats:
    """By linear interpolation."""
    if down == across == 1:
        return plane
    result = np.empty((len(plane) * down, plane.shape[1] * across), np.float32)
    _enlarge(np.ascontiguousarray(plane), down, across, result)
    return result


@functools.lru_cache(256)
def _blur_plan(deviation: float, height: int, width: int) -> tuple[NDArray, ...]:
    """The taps; where each row starts, with the mirrored ones; and likewise the columns."""
    count = GROUP * math.ceil(2 * REACH * deviation / GROUP)
    offsets = np.arange(count) - count // 2
    taps = np.exp(-0.5 * np.square(offsets / deviation)) * (offsets >= -offsets[-1])
    rows, columns = (
        np.pad(np.arange(side, dtype=np.uintp), count // 2, "reflect") for side in (height, width)
    )
    return (taps / taps.sum()).astype(np.float32), rows * np.uintp(width), columns


@compiled(fastmath=True, error_model="numpy")
def _blur(pixels: Floats, taps: Floats, rows: NDArray, columns: NDArray, result: Floats) -> None:
    reach, width = len(taps) // 2, result.shape[1]
    line, beside = np.empty(len(columns), np.float32), np.arange(len(taps)).astype(np.uintp)
    middle = line[reach : reach + width]
    for y in range(len(result)):
        _weigh(pixels, rows[y:], taps, middle)
        for x in range(reach):
            line[x], line[-1 - x] = middle[columns[x]], middle[columns[-1 - x]]
        _weigh(line, beside, taps, result[y])


@register_jitable(forceinline=True)
def _weigh(values: Floats, starts: NDArray, taps: Floats, sums: Floats) -> None:
    for first in range(0, len(taps), GROUP):
        places, weights = to_fixed_tuple(starts[first:], GROUP), to_fixed_tuple(taps[first:], GROUP)
        for x in range(len(sums)):
            total = sums[x] if first else np.float32(0)
            for i in range(GROUP):
                total += weights[i] * values[places[i] + np.uintp(x)]
            sums[x] = total


@compiled(fastmath=True, error_model="numpy")
def _shrink(plane: Frame, down: int, across: int, means: Floats) -> None:
    line, scale = np.empty(plane.shape[1], np.float32), 1 / (down * across)
    for row in range(len(means)):
        for y in range(down):
            pixels = plane[row * down + y]
            for x in range(len(line)):
                line[x] = np.float32(pixels[x]) + (line[x] if y else np.float32(0))
        # Only a known factor vectorises, so the usual ones are compiled apart.
        if across == 2:
            _narrow(line, 2, scale, means[row])
        elif across == 3:
            _narrow(line, 3, scale, means[row])
        elif across == 4:
            _narrow(line, 4, scale, means[row])
        else:
            _narrow(line, across, scale, means[row])


@register_jitable(forceinline=True)
def _narrow(line: Floats, factor: int, scale: float, narrow: Floats) -> None:
    for i in range(len(narrow)):
        total = np.float32(0)
        for place in range(factor):
            total += line[np.uintp(i * factor + place)]
        narrow[i] = np.float32(scale) * total


@compiled(fastmath=True, error_model="numpy")
def _enlarge(plane: Floats, down: int, across: int, result: Floats) -> None:
    line = np.empty(plane.shape[1] + 2, np.float32)
    wide = np.empty((len(plane), result.shape[1]), np.float32) if down > 1 else result
    for y in range(len(plane)):
        for x in range(plane.shape[1]):
            line[x + 1] = plane[y, x]
        line[0], line[-1] = line[1], line[-2]
        if across == 2:
            _widen(line, 2, wide[y])
        elif across == 3:
            _widen(line, 3, wide[y])
        elif across == 4:
            _widen(line, 4, wide[y])
        else:
            _widen(line, across, wide[y])
    for y in range(len(result) if down > 1 else 0):
        row, (side, share) = y // down, _neighbour(y % down, down)
        near, far = wide[row], wide[min(max(row + side, 0), len(wide) - 1)]
        for x in range(result.shape[1]):
            result[y, x] = near[x] + share * (far[x] - near[x])


@register_jitable(forceinline=True)
def _widen(line: Floats, factor: int, wide: Floats) -> None:
    for i in range(len(line) - 2):
        left, near, right = line[i], line[i + 1], line[i + 2]
        for place in range(factor):
            side, share = _neighbour(place, factor)
            wide[np.uintp(i * factor + place)] = near + share * (
                (right if side > 0 else left) - near
            )


@register_jitable(forceinline=True)
def _neighbour(place: int, factor: int) -> tuple[int, np.float32]:
    """For one part of an enlarged pixel: on which side its nearer neighbour is, and its share."""
    offset = (place + 0.5) / factor - 0.5
    return 1 if offset > 0 else -1, np.float32(abs(offset))
