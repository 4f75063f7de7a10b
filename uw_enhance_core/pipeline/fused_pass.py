"""Apply the colour field to every pixel, in one pass over the frame."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..frames import Floats, Frame, to_8_bits, white_level
from ..support.array_steps import surely
from ..support.compiled import compiled
from ..support.lanes import (
    LANE_TYPES,
    LANES,
    as_fractions,
    load,
    load_pixels,
    spread,
    store,
    store_pixels,
)
from ..support.parallel import for_row_bands
from .field import IDENTITY, OFFSETS, blend, colour_share, mix, to_mono
from .stage import Stage, View

MARGIN = 0.01  # of white: room for rounding
MIN_BITS = 2  # after the point, for 8-bit frames. That leaves room for gains that add up to 32
NO_LIFT = np.zeros((1, 1), np.float32)

register_jitable(mix)


class FusedPass(Stage):
    def apply(self, view: View) -> None:
        field = view.field
        if view.light is not None:
            field = np.concatenate([field[:, :3] * view.light, field[:, 3:]], axis=1)
        field = blend(IDENTITY, field, view.strength)
        lift = None if view.lift is None else view.lift * view.strength
        if view.picture.ndim == 2:
            field = to_mono(field)
        else:
            field = _keep_grey(field, view.thumbnail)
            if view.bgr:  # reorder the field, not the frame
                field = field[::-1].take([2, 1, 0, 3], axis=1)
        view.picture = apply_field(field, view.picture, lift)


def _keep_grey(field: Floats, thumbnail: Floats) -> Floats:
    """Take the tint out of the field when the picture has no colour to correct."""
    colour = colour_share(thumbnail)
    if surely(colour == 1):
        return field
    mono = to_mono(field)
    return mix(IDENTITY * mono[0, 0] + OFFSETS * mono[0, 1], field, colour)


class Axis(NamedTuple):
    """Where a row or a column of pixels lies among the centres of the cells."""

    before: Frame  # each pixel's last centre
    fractions: Frame  # each pixel's share of the way to the next
    starts: Frame  # each centre's first pixel, and then the length


@functools.singledispatch
def apply_field(field: Floats, frame: Frame, lift: Floats | None = None) -> Frame:
    """Transform every pixel of a contiguous frame. The field's channels match the frame's.

    `lift` is a plane of any size, which is interpolated as the field is, and added to each channel.
    An 8-bit frame is worked in 16-bit fixed point, which takes half the instructions.
    """
    field, lift = np.ascontiguousarray(field), NO_LIFT if lift is None else lift
    height, width = frame.shape[:2]
    white, lane_type = white_level(frame), LANE_TYPES[frame.itemsize]
    bits = _bits_after_point(field, lift, white)
    if bits < MIN_BITS and frame.dtype == np.uint8:
        return to_8_bits(apply_field(field, frame.astype(np.uint16) * 257, lift))

    # numba takes a tuple's length as a constant, and so unrolls the loops over channels.
    channels = tuple(range(len(field)))
    cells = np.zeros((field.shape[2], field[:, :, 0].size + LANES), lane_type)
    _fill_cells(field, channels, white, bits, cells)
    lifts = np.rint(lift * (white << bits)).astype(lane_type, order="C")
    grids = [
        (_axis(height, rows, lane_type), _axis(width, columns, lane_type))
        for rows, columns in (field.shape[2:], lift.shape)
    ]
    result = np.empty_like(frame)
    source, target = frame.reshape(-1), result.reshape(-1)
    work = functools.partial(_transform_rows, source, target, cells, lifts, *grids, channels, bits)
    for_row_bands(work, height, height * width)
    return result


def cell_positions(length: int, cells: int) -> Floats:
    return np.clip((np.arange(length) + 0.5) * cells / length - 0.5, 0, cells - 1)


def _bits_after_point(field: Floats, lift: Floats, white: int) -> int:
    """As many as leave room for any level, and for any step between two cells."""
    reach = max(np.abs(field).sum(axis=1).max(), field.max() - field.min()) + 2 * np.abs(lift).max()
    return max(white.bit_length() - 1 - math.frexp(reach + MARGIN)[1], 0)


@functools.lru_cache
def _axis(length: int, cells: int, lane_type: str) -> Axis:
    before, share = np.divmod(cell_positions(length, cells), 1)
    fractions = as_fractions(np.pad(share, (0, LANES)), lane_type)
    return Axis(before.astype(np.int64), fractions, np.searchsorted(before, np.arange(cells + 1)))


@compiled(fastmath=True)
def _fill_cells(
    field: Floats, channels: tuple[int, ...], white: int, bits: int, cells: Frame
) -> None:
    """Lay each row of the field out cell by cell, in fixed point and the frame's levels."""
    count, (rows, columns) = len(channels), field.shape[2:]
    gain_scale, offset_scale = np.float32((white + 1) << bits), np.float32(white << bits)
    half = np.float32(((1 << bits) - 1) / 2)  # so that dropping the bits rounds
    for row in range(rows):
        for column in range(columns):
            for out in range(count):
                first = (column * count + out) * (count + 1)
                for term in range(count):
                    cells[row, first + term] = np.rint(field[out, term, row, column] * gain_scale)
                offset = field[out, count, row, column] * offset_scale
                cells[row, first + count] = np.rint(offset + half)


@compiled(error_model="numpy")
def _transform_rows(
    source: Frame,
    target: Frame,
    cells: Frame,
    lifts: Frame,
    grid: tuple[Axis, Axis],
    lift_grid: tuple[Axis, Axis],
    channels: tuple[int, ...],
    bits: int,
    first_row: int,
    end_row: int,
) -> None:
    (down, across), (lift_down, lift_across) = grid, lift_grid
    count, width = len(channels), len(across.before)
    per_cell, per_row = count * (count + 1), cells.shape[1]
    terms, rises = np.zeros((2, per_row + LANES), cells.dtype)
    upper, lower = np.zeros((2, width + LANES), lifts.dtype)
    spare_source, spare_target = np.zeros((2, (width + LANES) * count), source.dtype)
    widened = -1  # the row of `lifts` that `lower` holds
    for y in range(first_row, end_row):
        above, share = down.before[y], spread(down.fractions, y)
        below = min(above + 1, len(cells) - 1)
        for i in range(0, per_row - LANES, LANES):
            store(
                terms,
                i,
                mix(load(cells, above * per_row + i), load(cells, below * per_row + i), share),
            )
        for i in range(0, per_row - LANES, LANES):
            store(rises, i, load(terms, i + per_cell) - load(terms, i))

        above, lift_share = lift_down.before[y], spread(lift_down.fractions, y)
        if y == first_row or y == lift_down.starts[above]:
            upper, lower = lower, upper
            if widened != above:
                _widen(lifts[above], lift_across, upper)
            widened = min(above + 1, len(lifts) - 1)
            _widen(lifts[widened], lift_across, lower)

        # Vectors run over into the next span or row, which is written later, but not off the band.
        last = (end_row - 1 - y) * width < LANES
        pixels, results, first = (
            (spare_source, spare_target, 0) if last else (source, target, y * width)
        )
        for i in range(width * count if last else 0):
            spare_source[i] = source[np.uintp(y * width * count + i)]
        for column in range(len(across.starts) - 1):
            cell = column * per_cell
            for x in range(across.starts[column], across.starts[column + 1], LANES):
                pixel, along = load_pixels(pixels, first + x, channels), load(across.fractions, x)
                lifted = mix(load(upper, x), load(lower, x), lift_share)
                levels = (  # a mono frame needs only the first
                    lifted + _level(terms, rises, cell, along, pixel),
                    lifted + _level(terms, rises, cell + 4, along, pixel),
                    lifted + _level(terms, rises, cell + 8, along, pixel),
                )
                store_pixels(results, first + x, channels, levels, bits)
        for i in range(width * count if last else 0):
            target[np.uintp(y * width * count + i)] = spare_target[i]


@register_jitable(forceinline=True)
def _level(terms: Frame, rises: Frame, first: int, along: Any, pixel: Any) -> Any:
    """One channel of the result, from its gains and offset, `along` the way to the next cell's."""

    def term(i: int) -> Any:
        return spread(terms, first + i) + spread(rises, first + i) * along

    # Written out, because LLVM leaves a loop over the channels rolled up on Arm.
    count = len(pixel)
    level = term(count) + term(0) * pixel[0]
    return level + term(1) * pixel[1 % count] + term(2) * pixel[-1] if count == 3 else level


@compiled()
def _widen(cells: Frame, across: Axis, row: Frame) -> None:
    """Interpolate a row of cells to the frame's width."""
    for column in range(len(cells)):
        left, right = spread(cells, column), spread(cells, min(column + 1, len(cells) - 1))
        for x in range(across.starts[column], across.starts[column + 1], LANES):
            store(row, x, mix(left, right, load(across.fractions, x)))
