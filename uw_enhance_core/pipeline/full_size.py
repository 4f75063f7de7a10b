"""The passes of `features` over every pixel of the frame, compiled.

All else in it works on smaller pictures. The `singledispatch` passes have their traced forms in
backends/trace/steps.py, which share the formulas `slope_terms` and `swung` with the loops here.
"""

import functools

import numpy as np
from numba.extending import register_jitable

from ..frames import Floats, Frame, white_level
from ..support.compiled import compiled
from ..support.parallel import for_row_bands
from .plane_filters import enlarged, shrunk

# Single precision, or the loops would be compiled in double.
MIDDLE, SWING = np.float32(128), np.float32(120)  # the result's levels, in 8 bits
HALF, ONE, TWO, THREE, TINY = map(np.float32, (0.5, 1, 2, 3, 1e-3))
SOFTENING = np.array([0.27, 0.46, 0.27], np.float32)  # the only blur of the finest detail
TERMS = 5  # that `slope_terms` returns


@register_jitable
def slope_terms(falling: Floats, rising: Floats) -> tuple[Floats, ...]:
    """A slope's steepness; then that as a vector at twice the slope's angle, and at four times."""
    energy = falling * falling + rising * rising + TINY
    cosine, sine = (falling - rising) * (falling + rising), TWO * falling * rising
    twice = TWO * sine / energy
    root = ONE / np.sqrt(energy + HALF)  # or one bright grain would outvote a tag's many edges
    return (
        energy * root,
        cosine * root,
        sine * root,
        (energy - twice * sine) * root,
        twice * cosine * root,
    )


@register_jitable
def swung(value: Floats, level: np.float32) -> Floats:
    """About mid-grey, with soft limits, and ready to truncate. The curve is close to tanh."""
    value = np.minimum(np.maximum(value, -THREE), THREE)
    squared = value * value / THREE
    curved = value * (THREE + squared / THREE) / (THREE + THREE * squared)
    return (MIDDLE + SWING * curved) * level + HALF


def block_means(grey: Frame, step: int) -> Floats:
    """In 8-bit levels, over squares of `step` pixels."""
    means = shrunk(grey, step, step)
    return means / np.float32(257) if grey.dtype == np.uint16 else means


@functools.singledispatch
def slope_means(grey: Frame, side: int) -> list[Floats]:
    """The softened frame's `slope_terms` across each 2x2 square, over squares of `side` pixels."""
    sums, step = np.zeros((len(grey) // side, TERMS, grey.shape[1] // 2), np.float32), side // 2
    _sum_slopes(grey, np.float32(white_level(grey) / 255), step, sums)
    means = shrunk(sums.reshape(-1, sums.shape[2]), 1, step) / np.float32(step)
    return [means[term::TERMS] for term in range(TERMS)]


@functools.singledispatch
def composed(grey: Frame, gain: Floats, band: Floats) -> Frame:
    """`swung(softened * gain + band)`, with the last two stretched to the frame's size."""
    result, level = np.empty_like(grey), np.float32(white_level(grey) / 255)
    gain, band = (enlarged(one, 1, len(grey) // len(one)) for one in (gain, band))
    work = functools.partial(_compose_rows, grey, gain, band, level, result)
    for_row_bands(work, len(grey), grey.size)
    return result


def corrected(grey: Frame, gain: Floats, offset: Floats, step: int) -> Frame:
    """`grey * gain + offset`, where the last two hold one value for each square of `step` pixels.

    The rounding is dithered, so that each square's mean keeps fractions of a level.
    """
    result = np.empty_like(grey)
    _correct(grey, gain, offset, step, np.float32(white_level(grey)), result)
    return result


@compiled(fastmath=True, error_model="numpy")
def _sum_slopes(grey: Frame, level: np.float32, step: int, sums: Floats) -> None:
    """Down each column, for each band of `step` squares."""
    width = grey.shape[1] // 2
    upper, lower = np.empty(2 * width, np.float32), np.empty(2 * width, np.float32)
    scratch = np.empty(2 * width + 2, np.float32)
    falling, rising = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(len(sums)):
        for y in range(row * step, (row + 1) * step):
            _soften_row(grey, 2 * y, level, scratch, upper)
            _soften_row(grey, 2 * y + 1, level, scratch, lower)
            for x in range(width):
                falling[x] = upper[2 * x] - lower[2 * x + 1]
                rising[x] = upper[2 * x + 1] - lower[2 * x]
            for x in range(width):
                terms = slope_terms(falling[x], rising[x])
                for term in range(TERMS):
                    sums[row, term, x] += terms[term]


@register_jitable(forceinline=True)  # as a call, it rounds differently once read from the cache
def _soften_row(grey: Frame, y: int, level: np.float32, scratch: Floats, row: Floats) -> None:
    """In 8-bit levels, and mirrored at the edges as OpenCV's filters are."""
    above, below = grey[abs(y - 1)], grey[y + 1 if y + 1 < len(grey) else y - 1]
    side, centre = SOFTENING[0], SOFTENING[1]
    for x in range(len(row)):
        sides = np.float32(above[x]) + np.float32(below[x])
        scratch[x + 1] = (side * sides + centre * np.float32(grey[y, x])) / level
    scratch[0], scratch[-1] = scratch[2], scratch[-3]
    for x in range(len(row)):
        row[x] = side * (scratch[x] + scratch[x + 2]) + centre * scratch[x + 1]


@compiled(fastmath=True, error_model="numpy")
def _compose_rows(
    grey: Frame,
    gain: Floats,
    band: Floats,
    level: np.float32,
    result: Frame,
    first_row: int,
    end_row: int,
) -> None:
    sharp, scratch = np.empty(grey.shape[1], np.float32), np.empty(grey.shape[1] + 2, np.float32)
    for y in range(first_row, end_row):
        _soften_row(grey, y, level, scratch, sharp)
        gain_above, gain_below, gain_share = _rows_around(gain, (y + 0.5) / len(grey))
        band_above, band_below, band_share = _rows_around(band, (y + 0.5) / len(grey))
        for x in range(result.shape[1]):
            gain_here = gain_above[x] + gain_share * (gain_below[x] - gain_above[x])
            band_here = band_above[x] + band_share * (band_below[x] - band_above[x])
            result[y, x] = np.int32(swung(sharp[x] * gain_here + band_here, level))


@compiled(error_model="numpy")
def _rows_around(plane: Floats, share_of_height: float) -> tuple[Floats, Floats, np.float32]:
    position = min(max(share_of_height * len(plane) - 0.5, 0.0), len(plane) - 1)
    above = int(position)
    return plane[above], plane[min(above + 1, len(plane) - 1)], np.float32(position - above)


@compiled(fastmath=True, error_model="numpy")
def _correct(
    grey: Frame, gain: Floats, offset: Floats, step: int, white: np.float32, result: Frame
) -> None:
    gains = np.empty(gain.shape[1] * step, np.float32)
    offsets = np.empty_like(gains)
    for y in range(len(grey)):
        if y % step == 0:
            row_gain, row_offset = gain[y // step], offset[y // step]
            for place in range(step):
                dither = np.float32((place + 0.5) / step**2)
                for i in range(len(row_gain)):
                    at = np.uintp(i * step + place)
                    gains[at], offsets[at] = row_gain[i], row_offset[i] + dither
        dither = np.float32(y % step / step)
        for x in range(grey.shape[1]):
            level = np.int32(np.float32(grey[y, x]) * gains[x] + offsets[x] + dither)
            result[y, x] = min(max(level, np.int32(0)), np.int32(white))
