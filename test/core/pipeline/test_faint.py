import cv2
import numpy as np
import pytest
from support.pictures import difference, empty_water, grain

from uw_enhance_core import Enhancer


def with_beam(water, levels):
    """The water with a leaning beam in it, and where the beam and its surroundings are."""
    core, beam, gap, ring = (
        cv2.line(np.zeros(water.shape[:2], np.uint8), (300, 140), (390, 330), 1, width) > 0
        for width in (5, 11, 26, 64)
    )
    return np.uint8(water + levels * beam[..., None]), core, ring & ~gap


@pytest.mark.parametrize("model", ["fast", "udnet"])
@pytest.mark.parametrize("colour", [(12, 22, 48), (50, 130, 100)], ids=["dark", "murk"])
@pytest.mark.parametrize("levels", [2, -2])
def test_a_faint_beam_becomes_plain_with_no_more_grain(model, colour, levels):
    water = empty_water(colour, 1.5)
    raw, core, around = with_beam(water, levels)
    result = Enhancer(model)(raw)
    change = result.astype(float) - water
    assert (change[core].mean() - change[around].mean()) / levels >= 5
    assert grain(result) < 1.1 * grain(water)


@pytest.mark.parametrize("quality", [40, 90])
def test_compression_in_empty_water_is_not_brought_out(enhance, quality):
    coded = cv2.imencode(".jpg", empty_water((12, 22, 48), 2), [cv2.IMWRITE_JPEG_QUALITY, quality])
    raw = cv2.imdecode(coded[1], cv2.IMREAD_COLOR)
    assert difference(enhance(raw), raw).max() <= 3


def test_strength_mono_and_depth_apply_to_it():
    raw, core, _ = with_beam(empty_water((30, 30, 30), 1.5), 2)
    mono = raw[..., 1].copy()
    none, half, whole = (Enhancer(strength=share)(mono).astype(int) for share in (0, 0.5, 1))
    assert np.array_equal(none, mono)
    assert (whole - mono)[core].mean() > 6
    assert np.abs(2 * half - whole - mono).max() <= 2
    assert np.abs(Enhancer()(mono * np.uint16(257)) / 257 - whole).max() < 0.8


def test_a_flash_elsewhere_leaves_a_faint_thing_as_it_was():
    raw = np.ascontiguousarray(with_beam(empty_water((12, 22, 48), 6), 2)[0])
    crossed, stream = raw.copy(), Enhancer()
    crossed[100:-100, :120] = 255
    still, *later = (stream(one, i / 30) for i, one in enumerate([raw, crossed, raw]))
    assert all(difference(one, still)[:, 290:].max() <= 2 for one in later)
