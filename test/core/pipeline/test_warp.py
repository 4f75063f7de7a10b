import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uw_enhance_core.pipeline.warp import RUN, in_view, warped

shapes = st.tuples(st.integers(1, 40), st.integers(RUN, 90))
shifts, slopes = st.floats(-60, 60, width=32), st.floats(-0.06, 0.06)


def picture(shape):
    return np.random.default_rng(shape).uniform(0, 255, shape).astype(np.float32)


@given(shapes, shifts, shifts, slopes, slopes)
def test_a_shift_with_a_zoom_and_a_turn_is_opencvs_cubic(shape, right, lower, zoom, turn):
    y, x = np.indices(shape, np.float32)
    # In 32nds of a pixel, to which OpenCV 4 rounds.
    flow = right + zoom * x - turn * y, lower + zoom * y + turn * x
    across, down = (np.rint(one * 32) / 32 for one in flow)
    places = x + across, y + down
    expected = cv2.remap(picture(shape), *places, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    assert np.abs(warped(picture(shape), across, down) - expected).max() < 0.05


@given(shapes, st.sampled_from([3, 100, 1e6]))
def test_a_wild_flow_reads_only_the_picture(shape, reach):
    flow = np.random.default_rng(0).uniform(-reach, reach, (2, *shape)).astype(np.float32)
    assert np.abs(warped(np.full(shape, 7, np.float32), *flow) - 7).max() < 1e-3


@given(shapes, st.integers(-50, 50), st.integers(-50, 50))
def test_what_is_in_view(shape, right, lower):
    across, down = (np.full(shape, one + 0.4, np.float32) for one in (right, lower))
    rows, columns = (np.arange(side) + one for side, one in zip(shape, (lower, right), strict=True))
    expected = np.outer(np.isin(rows, range(shape[0])), np.isin(columns, range(shape[1])))
    assert np.array_equal(in_view(across, down), expected)
