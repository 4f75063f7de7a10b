from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import difference, noise

from uw_enhance_core import EnhanceError
from uw_enhance_core.decode import LAYOUTS, decode_image

ORANGE = np.array([200, 100, 50], np.uint8)
Y, U, V = 122, 91, 175  # the same colour in BT.601


def decoded_rgb(pixels, encoding, padding=0):
    height, width = pixels.shape[:2]
    rows = np.pad(np.uint8(pixels).reshape(height, -1), ((0, 0), (0, padding)), constant_values=7)
    message = SimpleNamespace(
        width=width, height=height, step=rows.shape[1], encoding=encoding, data=rows.tobytes()
    )
    frame, decoded_as = decode_image(message)
    return frame[..., ::-1] if decoded_as == "bgr8" else frame


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "tile"),
    [
        ("rgb8", [[[200, 100, 50]]]),
        ("bgr8", [[[50, 100, 200]]]),
        ("8UC3", [[[50, 100, 200]]]),
        ("rgba8", [[[200, 100, 50, 9]]]),
        ("bgra8", [[[50, 100, 200, 9]]]),
        ("yuv422", [[[U, Y], [V, Y]]]),
        ("yuv422_yuy2", [[[Y, U], [Y, V]]]),
        ("bayer_rggb8", [[[200], [100]], [[100], [50]]]),
        ("bayer_bggr8", [[[50], [100]], [[100], [200]]]),
        ("bayer_gbrg8", [[[100], [50]], [[200], [100]]]),
        ("bayer_grbg8", [[[100], [200]], [[50], [100]]]),
    ],
)
def test_every_colour_encoding_gives_the_same_colour(encoding, tile, padding):
    assert difference(decoded_rgb(np.tile(tile, (4, 4, 1)), encoding, padding), ORANGE).max() <= 2


def test_padded_mono_rows_keep_their_pixels():
    assert np.array_equal(decoded_rgb(noise((5, 7)), "mono8", padding=1), noise((5, 7)))


@given(
    encoding=st.sampled_from([*LAYOUTS, "", "16UC1"]),
    width=st.integers(0, 6) | st.just(2**32 - 1),
    height=st.integers(0, 6),
    step=st.integers(0, 30),
    size=st.integers(0, 200),
)
def test_any_message_gives_a_frame_of_its_size_or_our_error(encoding, width, height, step, size):
    fields = {"width": width, "height": height, "step": step, "encoding": encoding}
    try:
        frame, _ = decode_image(SimpleNamespace(**fields, data=bytes(size)))
    except EnhanceError:
        return
    assert frame.shape[:2] == (height, width)
