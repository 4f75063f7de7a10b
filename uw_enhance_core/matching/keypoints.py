"""Match two pictures' descriptors twice: as a stock detector does, and at an equal budget."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..frames import Floats, Frame

STOCK, EQUAL_BUDGET = DETECTORS = ("stock", "equal_budget")
SIFT_THRESHOLD = 0.04 / 3  # OpenCV's default, as a keypoint's response
RATIO = 0.75
BLOCK = 256  # descriptors that are compared at once, so that their distances stay in the cache


class Candidates(NamedTuple):
    """Matches that no camera motion has verified yet."""

    keypoints: float  # in a picture
    tracks: Floats = np.empty((0, 2, 2), np.float32)  # each one's (x, y) at the start and the end


class Keypoints(NamedTuple):
    points: Floats  # Nx2 (x, y)
    descriptors: Frame  # floats for SIFT, bits for ORB


NONE = Keypoints(np.empty((0, 2), np.float32), np.empty((0, 0), np.float32))


def find_sift(grey: Frame, budget: int) -> dict[str, Keypoints]:
    best, responses = _detect(cv2.SIFT_create(budget, contrastThreshold=0), grey)
    passes = responses >= SIFT_THRESHOLD
    if len(passes) >= budget and passes.all():
        stock = _detect(cv2.SIFT_create(), grey)[0]
    else:  # the budget already holds all that the stock detector would find
        stock = Keypoints(best.points[passes], best.descriptors[passes])
    return {STOCK: stock, EQUAL_BUDGET: best}


def find_orb(grey: Frame, budget: int) -> dict[str, Keypoints]:
    detectors = {STOCK: cv2.ORB_create(), EQUAL_BUDGET: cv2.ORB_create(budget, fastThreshold=0)}
    return {name: _detect(detector, grey)[0] for name, detector in detectors.items()}


def match_ends(
    find: Callable[[Frame, int], dict[str, Keypoints]], greys: Sequence[Frame], budget: int
) -> dict[str, Candidates]:
    """Descriptors need none of the pictures between the first and the last."""
    before, after = find(greys[0], budget), find(greys[-1], budget)
    return {name: match_keypoints(before[name], after[name]) for name in DETECTORS}


def match_keypoints(first: Keypoints, second: Keypoints) -> Candidates:
    count = (len(first.points) + len(second.points)) / 2
    if min(len(first.points), len(second.points)) < 2:
        return Candidates(count)
    distances, nearest = two_nearest(first.descriptors, second.descriptors)
    distinct = np.flatnonzero(distances[:, 0] < RATIO * distances[:, 1])
    # One match for each target: any number that share one would all fit an epipole placed on it.
    closest_first = distinct[np.argsort(distances[distinct, 0], kind="stable")]
    kept = np.sort(closest_first[np.unique(nearest[closest_first], return_index=True)[1]])
    return Candidates(count, np.stack([first.points[kept], second.points[nearest[kept]]], 1))


def two_nearest(sought: Frame, among: Frame) -> tuple[Floats, Any]:
    """For each descriptor, its distances to the two nearest, and which is the nearest."""
    if sought.dtype == np.uint8:
        distances, nearest = cv2.batchDistance(
            sought, among, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
        )
        return distances, nearest[:, 0]
    # A matrix product is several times as quick, and exact: SIFT's values are small whole numbers.
    squares, nearest = np.empty((len(sought), 2), np.float32), np.empty(len(sought), int)
    doubled, lengths = -2 * among.T, np.square(among).sum(axis=1)
    for start in range(0, len(sought), BLOCK):
        block = slice(start, start + BLOCK)
        table = sought[block] @ doubled
        table += lengths
        nearest[block] = table.argmin(axis=1)
        best = np.arange(len(table)), nearest[block]
        squares[block, 0], table[best] = table[best], np.inf
        squares[block, 1] = table.min(axis=1)
    squares += np.square(sought).sum(axis=1, keepdims=True)
    return np.sqrt(squares.clip(0)), nearest  # other values can round to below 0


def _detect(detector: Any, grey: Frame) -> tuple[Keypoints, Floats]:
    found, descriptors = detector.detectAndCompute(grey, None)
    responses = np.array([keypoint.response for keypoint in found], np.float32)
    return Keypoints(cv2.KeyPoint_convert(found), descriptors) if found else NONE, responses
