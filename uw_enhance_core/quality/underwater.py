"""UIQM (Panetta, Gao and Agaian 2016) and UCIQE (Yang and Sowmya 2015).

Both follow the code that published values come from, even where it departs from the papers.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ..frames import Floats, Frame
from .pixels import Plane, check_pictures, magnitude

UIQM_SIDE, BLOCK = 256, 10
TRIMMED_SHARE = 0.1
SHARPNESS_WEIGHTS = (0.299, 0.587, 0.144)  # 0.144 is a slip for 0.114 that published values share
CLIPPED_SHARE = 0.01


class UiqmParts(NamedTuple):
    uiqm: float
    uicm: float
    uism: float
    uiconm: float


def uiqm(picture: Frame) -> float:
    """Higher is better."""
    return uiqm_parts(picture).uiqm


def uiqm_parts(picture: Frame) -> UiqmParts:
    """UIQM, and the colourfulness, sharpness and contrast that it is a weighted sum of."""
    check_pictures(picture, min_side=BLOCK)
    resized = Image.fromarray(picture).resize((UIQM_SIDE, UIQM_SIDE), Image.Resampling.BICUBIC)
    channels = np.array(cv2.split(np.asarray(resized)), np.float32)
    uicm, uiconm = _colourfulness(*channels), _contrast(channels)
    uism = float(np.dot(SHARPNESS_WEIGHTS, [_sharpness(channel) for channel in channels]))
    return UiqmParts(0.0282 * uicm + 0.2953 * uism + 3.5753 * uiconm, uicm, uism, uiconm)


def uciqe(picture: Frame) -> float:
    """Higher is better."""
    check_pictures(picture)
    lightness, a, b = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2Lab))
    # a and b keep their 8-bit offset of 128, so chroma is never zero.
    chroma = magnitude(a.astype(np.float32), b.astype(np.float32))
    saturation = np.mean(chroma / magnitude(chroma, lightness.astype(np.float32)))
    chroma_spread = math.sqrt(np.mean(np.abs(1 - (chroma.mean(dtype=float) / chroma) ** 2)))
    contrast = _lightness_contrast(lightness)
    return 0.4680 * chroma_spread + 0.2745 * contrast + 0.2576 * float(saturation)


def _colourfulness(red: Floats, green: Floats, blue: Floats) -> float:
    opponents = np.array([red - green, (red + green) / 2 - blue], np.float64).reshape(2, -1)
    count = opponents.shape[1]
    first, end = math.ceil(TRIMMED_SHARE * count), count - math.floor(TRIMMED_SHARE * count)
    # FUnIE-GAN's sum starts one sample late.
    means = np.sort(opponents)[:, first + 1 : end].sum(axis=1) / (end - first)
    variances = np.mean((opponents - means[:, None]) ** 2, axis=1)
    return -0.0268 * math.hypot(*means) + 0.1586 * math.sqrt(variances.sum())


def _sharpness(channel: Floats) -> float:
    across = cv2.Sobel(channel, -1, 1, 0, borderType=cv2.BORDER_REFLECT)
    down = cv2.Sobel(channel, -1, 0, 1, borderType=cv2.BORDER_REFLECT)
    # The definition scales the edges to 255, which cancels in the ratio.
    lowest, highest = _block_extremes((magnitude(across, down) * channel)[None])
    counted = lowest > 0
    return float(2 * np.log(highest[counted] / lowest[counted]).sum() / lowest.size)


def _contrast(channels: Floats) -> float:
    lowest, highest = _block_extremes(channels)
    counted = highest > lowest
    michelson = (highest - lowest)[counted] / (highest + lowest)[counted]
    return float(np.sum(michelson * np.log(1 / michelson)) / lowest.size)


def _block_extremes(channels: Floats) -> tuple[Plane, Plane]:
    """The lowest and highest value in each whole block, over all the channels."""
    count = UIQM_SIDE // BLOCK
    tiles = channels[:, : count * BLOCK, : count * BLOCK].reshape(-1, count, BLOCK, count, BLOCK)
    blocks = tiles.transpose(1, 3, 0, 2, 4).reshape(count**2, -1).astype(np.float64)
    return blocks.min(axis=1), blocks.max(axis=1)


def _lightness_contrast(lightness: Frame) -> float:
    """The span from the 1st to the 99th percentile, as a share of the picture's whole span."""
    shares = np.cumsum(np.bincount(lightness.ravel())) / lightness.size
    low, high = np.argmax(shares > CLIPPED_SHARE), np.argmax(shares >= 1 - CLIPPED_SHARE)
    return float(high - low) / max(int(np.ptp(lightness)), 1)
