import av
import numpy as np
import pytest
from av.video.reformatter import ColorRange

from uw_enhance_core.io.videos.yuv import MATRICES, fill_yuv420


def converted(rgb, matrix, full_range):
    frame = av.VideoFrame(rgb.shape[1], rgb.shape[0], "yuv420p")
    fill_yuv420(frame, rgb, matrix, full_range)
    y, u, v = np.split(frame.to_ndarray().ravel(), [rgb.size // 3, rgb.size * 5 // 12])
    return y.reshape(rgb.shape[:2]), *(one.reshape(len(rgb) // 2, -1) for one in (u, v))


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("matrix", MATRICES)
def test_every_colour_is_within_a_level_of_ffmpegs(matrix, full_range):
    colours = np.random.default_rng(0).integers(0, 256, (20, 37, 3), np.uint8)
    colours[0, :8] = 255 * np.indices((2, 2, 2)).reshape(3, -1).T
    source = av.VideoFrame.from_ndarray(colours, "rgb24")
    source.colorspace = matrix
    levels = ColorRange.JPEG if full_range else ColorRange.MPEG
    expected = source.reformat(format="yuv444p", dst_color_range=levels).to_ndarray()

    y, u, v = converted(colours.repeat(2, 0).repeat(2, 1), matrix, full_range)

    errors = np.array([y[1::2, ::2], u, v], int) - expected
    assert np.abs(errors).max() <= 1
    assert abs(errors[0].mean()) < 0.1


def test_four_pixels_share_their_mean_colour_and_keep_their_own_brightness():
    opposites = np.uint8([[[255, 0, 0], [0, 255, 255]], [[0, 0, 255], [255, 255, 0]]])
    y, u, v = converted(np.tile(opposites, (2, 2, 1)), matrix=6, full_range=True)
    assert y[:2, :2].tolist() == [[76, 179], [29, 226]]
    assert {*u.flat, *v.flat} == {128}
