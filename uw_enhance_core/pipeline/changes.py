"""Read what has changed between the remembered scene and a new frame, once they are aligned."""

from typing import NamedTuple

import cv2
import numpy as np

from ..frames import Floats, Frame
from ..support.array_steps import dilate
from ..support.compiled import compiled
from .alignment import HALF, SPECK_SIDE, WINDOW, bands, standing_out, typical
from .field import ramp
from .working_size import WorkingSize, averaged, spread

GRAIN, SPOT, PATCH, REGION = 0.7, 3.0, 4.0, 24.0  # Gaussian deviations, at the working size
# Levels are 8-bit ones, and energies their squares.
MAX_NOISE, HIDDEN_NOISE = 16.0, 1.0  # past the first it is detail; a codec adds the second unseen
SPECK_CHANGE = 5.0  # times the typical change around it
SPECK_RISE = 2.5  # times the typical rise around it, or it may be a misplaced part of a pattern
# The change that one surface may show, as multiples of the noise, its texture and the sun ripples.
IN_TEXTURE, IN_ALL = (0.65, 0.2, 5.0), (5.0, 0.8, 100.0)
MAX_TEXTURE = 40.0  # or print and tags would be allowed to blur
MISALIGNED = 0.5  # change past this many times that in the texture is light, not poor alignment
# The share of a band's energy that two views of one place have in common, at least.
TEXTURE_SHARED, SHAPES_SHARED, REGION_SHARED = 0.33, 0.55, 0.45
EMPTY_CHANGE = 0.1  # times the noise: shapes that change less are open water
SLIPPED, STEADY = 0.7, 0.3  # the frame's pixels by which the memory lies beside a surface
FAINT_SLOPES = 0.3  # their energy, under which a slip cannot be measured
CHANCE, RIPPLE_CHANCE = 0.25, 40.0  # how far noise and sun ripples follow slopes by chance
ARRIVED, LEFT, SUDDEN = 1, 2, 4  # the bits of a pixel's mark


def noise_in(picture: Floats, size: WorkingSize) -> float:
    """Its variance. A harmonic mean listens to the plainest parts, which hold little else."""
    finest = size.around(np.square(picture - size.blur(picture, 1)), 2 * PATCH)
    variance = 1 / np.mean(1 / (finest + 0.02)) / 0.76  # that share of white noise is so fine
    return min(float(variance), MAX_NOISE) + HIDDEN_NOISE


class Specks(NamedTuple):
    """Small bright things, pixel by pixel."""

    arrived: Frame  # where only the frame has one
    left: Frame  # where only the memory has one
    rise: Floats  # how far the frame stands above its surroundings
    sudden: Frame  # where far more has changed than round about, whether by a speck or not


def find_specks(seen: Floats, recalled: Floats, last_seen: Floats, size: WorkingSize) -> Specks:
    change, rise = size.blur(seen - recalled, GRAIN), standing_out(seen)
    limits = spread(SPECK_CHANGE * (typical(np.abs(change)) + 0.1))
    least_rises = spread(SPECK_RISE * typical(rise))
    levels = cv2.convertScaleAbs(seen)  # whole ones show a tag's black, in a third of the time
    hollows = cv2.morphologyEx(levels, cv2.MORPH_BLACKHAT, np.ones((SPECK_SIDE,) * 2, np.uint8))
    now = seen, rise, least_rises, dilate(hollows, 5)
    before = last_seen, standing_out(recalled), dilate(recalled, 3)
    _mark(change, limits, *now, *before, marks := np.empty(seen.shape, np.uint8))
    return Specks(_grown(marks & ARRIVED), _grown(marks & LEFT), rise, marks & SUDDEN > 0)


@compiled(fastmath=True)
def _mark(
    changes: Floats,
    limits: Floats,
    seen: Floats,
    rises: Floats,
    least_rises: Floats,
    hollows: Frame,
    last_seen: Floats,
    old_rises: Floats,
    old_peaks: Floats,
    marks: Frame,
) -> None:
    f = np.float32
    for y in range(len(seen)):
        for x in range(seen.shape[1]):
            change, limit, rise = changes[y, x], limits[y, x], rises[y, x]
            arrived = (change > limit) & (rise > f(0.5) * change) & (change > f(0.35) * rise)
            arrived &= rise > least_rises[y, x]
            # Burnt-in text and dirt move against the scene too, but were at this very pixel before.
            arrived &= seen[y, x] - last_seen[y, x] > f(0.4) * change
            # A tag's white, a pixel out of place, looks like a speck. But it has black beside it.
            arrived &= (change > f(hollows[y, x])) | (seen[y, x] - old_peaks[y, x] > f(0.45) * rise)
            left = (change < -limit) & (old_rises[y, x] > f(-0.5) * change)
            marks[y, x] = ARRIVED * arrived + LEFT * left + SUDDEN * (abs(change) > limit)


def trust(
    recalled: Floats, change: Floats, noise: float, size: WorkingSize
) -> tuple[Floats, Floats]:
    """From 0 to 1 for each coarse cell: whether to average with the memory, and to hide specks."""
    old_texture, old_shapes = bands(averaged(recalled, HALF), size)
    new_texture, new_shapes = bands(averaged(change, HALF), size)
    texture = size.around(old_texture * (old_texture + new_texture), PATCH, HALF)  # that both show
    shapes = size.around(old_shapes * (old_shapes + new_shapes), PATCH, HALF)
    texture_change = size.around(new_texture * new_texture, PATCH, HALF)
    shapes_change = size.around(new_shapes * new_shapes, PATCH, HALF)
    all_change = size.around(change * change, PATCH)

    def alike(shared: Floats, changed: Floats, deviation: float, least: float) -> Floats:
        share = size.near(shared / (np.abs(shared) + changed + 1e-4), deviation)
        return ramp(share, least - 0.1, least + 0.1)

    def usual(energy: Floats) -> Floats:
        return np.reciprocal(size.near(1 / (energy + 0.05), REGION))

    # A failed alignment shares nothing over a wide region. Nor does noise, which must not be
    # averaged: the flow would carry it along, and a tracker would follow it.
    textured = alike(texture, texture_change, REGION, TEXTURE_SHARED)
    shaped = alike(shapes, shapes_change, WINDOW, SHAPES_SHARED)
    aligned = np.maximum(textured, shaped * alike(shapes, shapes_change, REGION, REGION_SHARED))
    empty = ramp(size.near(shapes_change, WINDOW) / (EMPTY_CHANGE * noise), 2, 1)

    # Sun ripples change the light all over a region whose texture holds. An animal changes a patch.
    unrest = usual(texture_change)
    ripples = textured * (usual(shapes_change) - MISALIGNED * unrest).clip(0)
    texture = texture.clip(0, MAX_TEXTURE)
    in_texture, in_all = (a * noise + b * texture + c * ripples for a, b, c in (IN_TEXTURE, IN_ALL))
    excess = np.maximum(texture_change / in_texture, all_change / in_all)

    slip = _slip(old_texture, new_texture, unrest + RIPPLE_CHANCE * ripples, size)
    to_average = aligned * ramp(excess, 1.6, 0.8) * ramp(slip, SLIPPED, STEADY)
    # Not beside an animal: what it uncovers is new, and may be small and bright.
    return to_average, np.maximum(aligned, empty) * ramp(dilate(excess, 5), 4, 2)


def _slip(texture: Floats, change: Floats, unrest: Floats, size: WorkingSize) -> Floats:
    """The frame's pixels by which each cell is surely misaligned, as a small near thing is.

    Averaged there, it would lag. Such a change follows the texture's slopes, and noise does not.
    """
    between = texture + change / 2
    x, y = (cv2.Sobel(between, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    products = x * change, y * change, x * x + y * y + FAINT_SLOPES
    along_x, along_y, slopes = (size.around(one, SPOT, HALF) for one in products)
    shift = cv2.magnitude(along_x, along_y) / slopes - CHANCE * np.sqrt(unrest / slopes)
    return shift * (2 * HALF * size.step)  # twice, since each axis has half of the slopes


def _grown(mask: Frame) -> Frame:
    return dilate(mask, 3) > 0
