"""Limits built into the `fast` network, so that they hold on footage unlike its training data.

Each takes and returns a cell's `gains` on fine detail, and the `levels` that its mean goes to.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .field_ops import identity_gains

LEVEL = 1 / 255
NO_RED, SOME_RED = 0.12, 0.24  # a frame's red, as a share of its green
RED_OBJECT = (15 * LEVEL, 45 * LEVEL)  # a cell's red above the frame's: from here it is real
SCENERY_RED = 0.75  # how far this guard relaxes on scenery, where green and blue hint at the red
SHADOW = (50 * LEVEL, 90 * LEVEL)  # a cell's mean: from wholly in shadow to not at all
SHADOW_RED = 10 * LEVEL  # how far red may pass green there
UNLIT, LIT = 22 * LEVEL, 42 * LEVEL  # a cell's mean
UNLIT_GAIN = 1.7
FLAT, TEXTURED = 0.45 * LEVEL, 1.4 * LEVEL  # detail in and around a cell
FLAT_NOISE_GAIN = 1.3
EMPTY, FURNISHED = 0.6 * LEVEL, 1.2 * LEVEL  # detail over the frame
OPEN_WATER, SCENERY = 0.15, 0.55  # the share of cells that are textured
OPEN_WATER_SHARE = 0.45  # of the correction


def guard(gains: Tensor, levels: Tensor, cells: Tensor, thumbnail: Tensor) -> tuple[Tensor, Tensor]:
    detail = _detail(thumbnail)
    textured = _ramp(functional.max_pool2d(detail, 3, 1, 1), FLAT, TEXTURED)
    scenery = _ramp(textured.mean((2, 3), keepdim=True), OPEN_WATER, SCENERY)
    gains, levels = _invent_no_red(gains, levels, cells, scenery)
    levels = _keep_maroon_out(levels, cells, textured)
    gains, levels = _keep_unlit_water_dark(gains, levels, cells)
    share = _share_of_correction(detail, scenery)
    gains, levels = _mix(identity_gains(gains), gains, share[:, None]), _mix(cells, levels, share)
    return _limit_noise(gains, textured), levels


def _detail(thumbnail: Tensor) -> Tensor:
    """Each cell's contrast, in a band between sensor noise and the fall-off of light."""
    grey = functional.avg_pool2d(thumbnail, 2).mean(1, keepdim=True)
    # Padding the picture would make a smooth slope look like detail, so the result is padded.
    contrast = (grey[..., 2:-2, 2:-2] - functional.avg_pool2d(grey, 5, 1)).abs()
    return functional.pad(functional.avg_pool2d(contrast, 2), (1, 1, 1, 1), "replicate")


def _invent_no_red(
    gains: Tensor, levels: Tensor, cells: Tensor, scenery: Tensor
) -> tuple[Tensor, Tensor]:
    """Where no red arrives, stretching the other channels alone would turn every shadow red.

    There, red takes green's detail and may rise as far as green, which is to neutral.
    """
    mean = cells.mean((2, 3), keepdim=True)
    in_frame = _ramp(mean[:, :1] / (mean[:, 1:2] + LEVEL), NO_RED, SOME_RED)
    in_cell = _ramp(cells[:, :1] - mean[:, :1], *RED_OBJECT)
    redless = (1 - in_frame) * (1 - in_cell) * (1 - SCENERY_RED * scenery)
    red_gains = _mix(gains[:, :1], gains[:, 1:2], redless[:, None])
    return torch.cat([red_gains, gains[:, 1:]], 1), _cap_red(levels, levels[:, 1:2], redless)


def _keep_maroon_out(levels: Tensor, cells: Tensor, textured: Tensor) -> Tensor:
    """Taking a cast out of plain water or a shadow must not overshoot into its opposite."""
    dim = 1 - _ramp(cells.mean(1, keepdim=True), *SHADOW)
    reddest = levels[:, 1:2] + (cells[:, :1] - cells[:, 1:2]).relu() + textured * SHADOW_RED
    return _cap_red(levels, reddest, torch.maximum(dim, 1 - textured))


def _keep_unlit_water_dark(gains: Tensor, levels: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
    """Where there is no light there is nothing to restore: allow a little gain, and no brown."""
    brightness = cells.mean(1, keepdim=True)
    unlit = 1 - _ramp(brightness, UNLIT, LIT)
    brightest = UNLIT_GAIN * brightness
    dimming = brightest / torch.maximum(levels.relu().mean(1, keepdim=True), brightest + 1e-6)
    dimming = 1 - unlit * (1 - dimming)
    levels = levels * dimming
    redness = (cells[:, :1] - cells[:, 1:]).relu()  # the input's, over green and over blue
    reddest = torch.minimum(*(levels[:, 1:] + redness).split(1, 1))
    return gains * dimming[:, None], _cap_red(levels, reddest, unlit)


def _share_of_correction(detail: Tensor, scenery: Tensor) -> Tensor:
    """None for an empty frame, and a part for one that is mostly open water.

    Open water has no true colour to restore, and a stretch turns its vignette into rings.
    """
    # The fourth-power mean, so that one small object counts as something to see.
    overall = (detail / LEVEL).square().square().mean((2, 3), keepdim=True).sqrt().sqrt() * LEVEL
    return _ramp(overall, EMPTY, FURNISHED) * (OPEN_WATER_SHARE + (1 - OPEN_WATER_SHARE) * scenery)


def _limit_noise(gains: Tensor, textured: Tensor) -> Tensor:
    """A flat cell keeps its new level but not its gain, which could only raise noise and bands."""
    noise_gain = (gains.square().sum((1, 2))[:, None] / 3 + 1e-6).sqrt()
    allowed = (FLAT_NOISE_GAIN / noise_gain).clamp(max=1)
    return gains * (allowed + textured * (1 - allowed))[:, None]


def _cap_red(levels: Tensor, reddest: Tensor, share: Tensor) -> Tensor:
    """Take away `share` of the red that lies above `reddest`."""
    red = levels[:, :1] - share * (levels[:, :1] - reddest).relu()
    return torch.cat([red, levels[:, 1:]], 1)


def _ramp(values: Tensor, start: float, end: float) -> Tensor:
    return torch.clamp((values - start) / (end - start), 0, 1)


def _mix(start: Tensor, end: Tensor, share: Tensor) -> Tensor:
    return start + share * (end - start)
