"""PSNR and SSIM, both over the three RGB channels."""

import math

import cv2
import numpy as np

from ..frames import Frame
from .pixels import Plane, check_pictures

SSIM_WINDOW = 7
MEAN_STABILISER, VARIANCE_STABILISER = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def psnr(picture: Frame, reference: Frame) -> float:
    """In decibels; infinite for identical pictures."""
    check_pictures(picture, reference)
    squared_error = cv2.norm(picture, reference, cv2.NORM_L2SQR) / picture.size
    return 10 * math.log10(255**2 / squared_error) if squared_error else math.inf


def ssim(picture: Frame, reference: Frame) -> float:
    """Wang et al. 2004, with scikit-image's defaults: a flat 7x7 window and sample variances."""
    check_pictures(picture, reference, min_side=SSIM_WINDOW)
    return float(np.mean(list(map(_channel_ssim, cv2.split(picture), cv2.split(reference)))))


def _channel_ssim(first: Frame, second: Frame) -> float:
    first, second = first.astype(np.float64), second.astype(np.float64)
    first_mean, second_mean = _window_means(first), _window_means(second)
    mean_product, mean_squares = first_mean * second_mean, first_mean**2 + second_mean**2
    unbiased = SSIM_WINDOW**2 / (SSIM_WINDOW**2 - 1)
    covariance = unbiased * (_window_means(first * second) - mean_product)
    variances = unbiased * (_window_means(first**2 + second**2) - mean_squares)
    brightness = (2 * mean_product + MEAN_STABILISER) / (mean_squares + MEAN_STABILISER)
    structure = (2 * covariance + VARIANCE_STABILISER) / (variances + VARIANCE_STABILISER)
    return float(np.mean(brightness * structure))


def _window_means(plane: Frame) -> Plane:
    inside = slice(SSIM_WINDOW // 2, -(SSIM_WINDOW // 2))
    return np.asarray(cv2.blur(plane, (SSIM_WINDOW, SSIM_WINDOW))[inside, inside], np.float64)
