"""The colour field: a coarse grid of affine colour transforms.

A field has shape (3, 4, GRID, GRID). `field[out]` holds the gains on the three input channels
and then an offset, for levels from 0 to 1. Cells tile the frame evenly and are interpolated
bilinearly between their centres.
"""

from typing import Any

import numpy as np

from ..frames import Floats
from ..support.array_steps import surely

GRID = 32  # cells along each side
IDENTITY = np.eye(3, 4, dtype=np.float32)[:, :, None, None]
UNIT = IDENTITY[:, :3]
LEVEL = 1 / 255
OFFSETS = np.array([0, 0, 0, 1], np.float32)[:, None, None]
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# A picture's chroma: up to the first it is grey, from the second it is in colour.
GREY_CHROMA, COLOUR_CHROMA = 1 / 255, 3 / 255
# Halfway between the chromas that an 8-bit frame's thumbnail can hold.
CHROMA_STEPS = np.linspace(GREY_CHROMA, COLOUR_CHROMA, 65, dtype=np.float32)[1::2]
OVERLAY_SHARE = 0.1  # this much of a grey picture may be coloured text
BLACK = 5 / 255  # darker pixels are grey in any picture


def mix(start: Any, end: Any, share: Any) -> Any:
    return start + share * (end - start)


def blend(start: Floats, end: Floats, share: np.float32 | float) -> Floats:
    """`mix` by one number, and free at the usual share of 1."""
    return end if surely(share == 1) else mix(start, end, share)


def either(first: Any, second: Any, takes_second: Any) -> Any:
    """One of two NamedTuples of arrays, by a condition that may be traced."""
    if isinstance(takes_second, np.bool_):
        return second if takes_second else first
    return first._make(mix(*pair, takes_second) for pair in zip(first, second, strict=True))


def ramp(values: Any, start: float, end: float) -> Any:
    """0 up to `start`, rising to 1 at `end`."""
    return np.minimum(np.maximum((values - start) * (1 / (end - start)), 0), 1)


def to_cell_levels(field: Floats, cells: Floats) -> Floats:
    """The colours that the field turns 3 x GRID x GRID colours into."""
    return (field[:, :3] * cells).sum(axis=1) + field[:, 3]


def from_levels(gains: Floats, levels: Floats, cells: Floats) -> Floats:
    """The field with these gains that turns `cells` into `levels`."""
    return np.concatenate([gains, (levels - (gains * cells).sum(axis=1))[:, None]], axis=1)


def luma(planes: Floats) -> Floats:
    """The brightness of red, green and blue along the first axis."""
    return LUMA[0] * planes[0] + LUMA[1] * planes[1] + LUMA[2] * planes[2]


def to_mono(field: Floats) -> Floats:
    """What the field does to the brightness of grey pixels, as a (1, 2, rows, columns) field."""
    brightness = luma(field)
    return np.concatenate([brightness[:3].sum(axis=0, keepdims=True), brightness[3:]])[None]


def colour_share(thumbnail: Floats) -> np.float32:
    """0 for a grey picture, rising to 1 for one in colour."""
    sample = thumbnail[:, ::4]
    if surely((sample[1] - sample[0] > BLACK).sum() > OVERLAY_SHARE * sample[0].size):
        return np.float32(1)  # water's usual cast, which is quick to see
    sample = np.copy(sample)
    brightest = sample.max(axis=0)
    lit = brightest > BLACK
    chromas, overlay = (brightest - sample.min(axis=0)) * lit, OVERLAY_SHARE * lit.sum()
    if surely((chromas > CHROMA_STEPS[-1]).sum() > overlay):
        return np.float32(1)
    # The share of the steps that more than an overlay exceeds: a percentile, with no sorting.
    exceeded = (chromas.reshape(-1) > CHROMA_STEPS[:, None]).sum(axis=1) > overlay
    return exceeded.astype(np.float32).mean()
