import cv2
import numpy as np

from uw_enhance_core.matching.keypoints import BLOCK, two_nearest


def test_sift_distances_are_exactly_opencvs():
    noise = np.random.default_rng(0).integers(0, 256, (2, 120, 160), np.uint8)
    greys = (cv2.resize(one, None, fx=2, fy=2) for one in noise)
    sought, among = (cv2.SIFT_create().detectAndCompute(grey, None)[1] for grey in greys)
    among = np.vstack([among, sought[:5], sought[:2]])  # exact matches, and ties
    assert len(sought) > BLOCK

    distances, nearest = two_nearest(sought, among)

    expected, places = cv2.batchDistance(sought, among, cv2.CV_32F, normType=cv2.NORM_L2, K=2)
    assert np.array_equal(distances, expected)
    assert np.array_equal(nearest, places[:, 0])
