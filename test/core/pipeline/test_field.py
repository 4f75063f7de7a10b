import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.pictures import difference, noise

from uw_enhance_core.pipeline.field import IDENTITY, OFFSETS
from uw_enhance_core.pipeline.fused_pass import apply_field
from uw_enhance_core.pipeline.thumbnail import make_thumbnail

sides = st.integers(1, 150)


@given(
    height=sides,
    width=sides,
    grid=st.tuples(st.integers(1, 33), st.integers(1, 33)),
    channels=st.sampled_from([1, 3]),
    dtype=st.sampled_from([np.uint8, np.uint16]),
    lift_grid=st.tuples(st.integers(1, 128), st.integers(1, 128)),
)
# Large enough to be shared by threads.
@example(height=721, width=1283, grid=(32, 32), channels=3, dtype=np.uint8, lift_grid=(128, 128))
def test_the_fused_pass_matches_a_plain_one(height, width, grid, channels, dtype, lift_grid):
    field = np.random.default_rng(1).uniform(-0.5, 1, (channels, channels + 1, *grid))
    frame, white = noise((height, width, channels), dtype=dtype), np.iinfo(dtype).max
    wide = np.array([[cv2.resize(plane, (width, height)) for plane in row] for row in field])
    inputs = np.dstack([frame, np.full((height, width), white)])
    expected = np.einsum("oiyx,yxi->yxo", wide, inputs)
    lift = np.random.default_rng(2).uniform(-0.1, 0.1, lift_grid)
    expected = (expected + white * cv2.resize(lift, (width, height))[..., None]).clip(0, white)
    result = apply_field(
        np.float32(field), frame if channels == 3 else frame[..., 0], np.float32(lift)
    )
    assert np.abs(result.reshape(frame.shape) - expected).max() < (0.9 if white == 255 else 1.2)


@pytest.mark.parametrize("gain", [1, 1.5, 3, 6, 12, 24, 40, 300])
def test_the_fused_pass_has_no_bias_and_no_overflow_at_any_gain(gain):
    random = np.random.default_rng(1)
    gains, offsets = random.uniform(-0.3, 1, (32, 32)) * gain, random.uniform(0, 0.005, (32, 32))
    frame = noise((200, 300, 3)) // np.uint8(min(gain, 50))
    frame[::9] = 255
    wide_gains, wide_offsets = (cv2.resize(one, (300, 200))[..., None] for one in (gains, offsets))
    expected = (frame * wide_gains + 255 * wide_offsets).clip(0, 255)
    errors = apply_field(np.float32(IDENTITY * gains + OFFSETS * offsets), frame) - expected
    assert np.abs(errors).max() < 1.2
    assert abs(errors.mean()) < 0.02


def test_the_identity_changes_no_level():
    frame = noise((50, 70, 3))
    assert (apply_field(np.tile(IDENTITY, (32, 32)), frame) == frame).all()


@given(height=sides, width=sides, colour=st.tuples(*[st.integers(0, 255)] * 3))
def test_a_plain_frame_has_a_plain_thumbnail(height, width, colour):
    thumbnail = make_thumbnail(np.full((height, width, 3), colour, np.uint8), 16)
    assert np.allclose(thumbnail.transpose(1, 2, 0) * 255, colour, atol=1e-3)


def test_the_thumbnail_is_close_to_an_area_average(raw):
    frame = cv2.resize(raw, (1917, 1079))
    expected = cv2.resize(frame, (128, 128), interpolation=cv2.INTER_AREA)
    thumbnail = np.rint(make_thumbnail(frame, 128).transpose(1, 2, 0) * 255)
    assert difference(thumbnail, expected).mean() < 0.3
