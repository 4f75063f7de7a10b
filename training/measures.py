"""How close a picture is to its reference, and whether it was harmed. All take 8-bit RGB."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from uw_enhance_core.frames import Frame
from uw_enhance_core.quality import psnr, ssim

UNLIT_LEVEL = 25


def score_pairs(
    enhance: Callable[[Frame], Frame], raw: Iterable[Frame], references: Iterable[Frame]
) -> tuple[float, float]:
    """Mean PSNR and SSIM over RGB."""
    scores = [
        (psnr(result, reference), ssim(result, reference))
        for result, reference in zip(map(enhance, raw), references, strict=True)
    ]
    mean_psnr, mean_ssim = np.mean(scores, axis=0)
    return float(mean_psnr), float(mean_ssim)


def colour_cast(picture: Frame) -> float:
    """How far the mean Lab colour lies from grey."""
    _, a, b, _ = cv2.mean(cv2.cvtColor(picture, cv2.COLOR_RGB2Lab))
    return float(np.hypot(a - 128, b - 128))


def unlit_pixels(raw: Frame, result: Frame) -> Frame:
    """The Nx3 results for the pixels whose input was dark."""
    return result[cv2.cvtColor(raw, cv2.COLOR_RGB2GRAY) < UNLIT_LEVEL]


def pure_red_share(picture: Frame) -> float:
    """The share of pixels with red over 150 and three times the other channels."""
    red, green, blue = cv2.split(picture)
    return float(np.mean((red > 150) & (red // 3 > np.maximum(green, blue))))
