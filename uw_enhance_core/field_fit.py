"""Find the colour field that turns a small picture into a network's result for it."""

import cv2
import numpy as np

from .frames import Floats

GRID = 32
REACH = 1.5  # cells: the deviation of the Gaussian window that each cell is fitted over
# Variances of colour below which a window's gains follow the whole frame's, and the frame's
# gains follow the identity. Flat water says nothing about gains, and noise would be fitted.
LOCAL_FLOOR, GLOBAL_FLOOR = 1e-3, 1e-5


def fit_field(before: Floats, after: Floats) -> Floats:
    """Local least squares between two 3 x size x size pictures, as in a guided filter."""
    inputs = np.concatenate([before, np.ones_like(before[:1])])
    products = np.concatenate([inputs[:3], after])[:, None] * inputs
    planes = np.ascontiguousarray(products.reshape(24, *before.shape[1:]).transpose(1, 2, 0))
    cells = cv2.resize(planes, (GRID, GRID), interpolation=cv2.INTER_AREA).astype(np.float64)
    overall = _solve(cells.mean(axis=(0, 1)).reshape(6, 4), np.eye(3), GLOBAL_FLOOR)
    windows = cv2.GaussianBlur(cells, (0, 0), REACH).reshape(GRID, GRID, 6, 4)
    field = _solve(windows, overall[:, :3], LOCAL_FLOOR)
    return np.ascontiguousarray(field.transpose(2, 3, 0, 1), np.float32)


def _solve(moments: np.ndarray, prior: np.ndarray, floor: float) -> np.ndarray:
    """`moments` holds the mean products of (input, result) with (input, 1). Returns ... x 3 x 4."""
    means = moments[..., 3:]
    covariances = moments[..., :3] - means * means[..., :3, :].swapaxes(-1, -2)
    spread, response = covariances[..., :3, :] + floor * np.eye(3), covariances[..., 3:, :]
    gains = np.linalg.solve(spread, (response + floor * prior).swapaxes(-1, -2)).swapaxes(-1, -2)
    return np.concatenate([gains, means[..., 3:, :] - gains @ means[..., :3, :]], axis=-1)
