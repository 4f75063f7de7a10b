import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uw_enhance_core.pipeline.plane_filters import blurred, enlarged, shrunk

shapes, factors = st.tuples(st.integers(1, 40), st.integers(1, 90)), st.integers(1, 7)


def levels(shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)


@given(shapes, st.floats(0.4, 15))
def test_a_blur_is_opencvs_with_shorter_tails(shape, deviation):
    plane = levels(shape)
    assert np.abs(blurred(plane, deviation) - cv2.GaussianBlur(plane, (0, 0), deviation)).max() < 1


@given(shapes, st.floats(0.4, 15))
def test_a_blur_moves_nothing(shape, deviation):
    plane = levels(shape)
    turned = blurred(plane[::-1, ::-1], deviation)[::-1, ::-1]
    assert np.abs(blurred(plane, deviation) - turned).max() < 1e-3


@given(shapes, factors, factors, st.sampled_from([np.uint8, np.uint16, np.float32]))
def test_shrinking_gives_each_blocks_mean(shape, down, across, dtype):
    plane = levels((shape[0] * down, shape[1] * across), dtype)
    means = plane.reshape(shape[0], down, shape[1], across).mean(axis=(1, 3))
    assert np.abs(shrunk(plane, down, across) - means).max() < 1e-3


@given(shapes, factors, factors)
def test_enlarging_is_opencvs(shape, down, across):
    plane = levels(shape)
    expected = cv2.resize(plane, None, fx=across, fy=down)
    assert np.abs(enlarged(plane, down, across) - expected).max() < 0.01
