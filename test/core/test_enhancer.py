import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pictures import difference, noise

from uw_enhance_core import EnhanceError, Enhancer

MODELS = ["fast", "clahe"]


@pytest.mark.parametrize("model", MODELS)
@given(
    size=st.tuples(st.integers(1, 200), st.integers(1, 200)),
    channels=st.sampled_from([(), (3,)]),
    dtype=st.sampled_from([np.uint8, np.uint16]),
    stamp=st.none() | st.floats(-1e10, 1e10),
)
def test_any_frame_keeps_its_shape_and_is_not_changed(model, size, channels, dtype, stamp):
    frame = noise(size + channels, dtype=dtype)
    frame.flags.writeable = False
    result = Enhancer(model)(frame, stamp=stamp)
    assert (result.shape, result.dtype) == (frame.shape, frame.dtype)
    assert result.flags.c_contiguous
    assert not np.shares_memory(result, frame)
    assert np.array_equal(Enhancer(model, strength=0)(frame), frame)


@pytest.mark.parametrize("model", MODELS)
def test_layout_channel_order_and_depth_do_not_change_the_result(model, raw):
    enhance = Enhancer(model)
    expected, bgr = enhance(raw), raw[..., ::-1].copy()
    for view in (bgr[..., ::-1], np.asfortranarray(raw), np.repeat(raw, 2, axis=1)[:, ::2]):
        assert np.array_equal(enhance(view), expected)
    assert difference(enhance(bgr, bgr=True)[..., ::-1], expected).max() <= 1
    assert np.abs(enhance(raw * np.uint16(257)) / 257 - expected).max() < 0.8


@pytest.mark.parametrize("model", MODELS)
def test_strength_blends_towards_the_original(model, raw):
    whole, part = Enhancer(model)(raw), Enhancer(model, strength=0.25)(raw)
    unclipped = (whole > 0) & (whole < 255)
    assert np.abs(part - (0.75 * raw + 0.25 * whole))[unclipped].max() <= 1
    assert difference(whole, raw).mean() > 3


def test_clahe_is_opencvs_on_lab_lightness(raw):
    lab = cv2.cvtColor(raw, cv2.COLOR_RGB2Lab)
    lab[..., 0] = cv2.createCLAHE(2.0, (8, 8)).apply(lab[..., 0].copy())
    assert np.array_equal(Enhancer("clahe")(raw), cv2.cvtColor(lab, cv2.COLOR_Lab2RGB))


def test_nothing_moves(raw, enhance):
    before, after = (np.float32(picture[..., 1]) for picture in (raw, enhance(raw)))
    window = cv2.createHanningWindow(before.shape[::-1], cv2.CV_32F)
    assert np.abs(cv2.phaseCorrelate(before, after, window)[0]).max() < 0.05


def test_threads_and_forked_children_get_the_same_result(raw, enhance):
    frames = [cv2.resize(raw, (1280 + i, 720)) for i in range(6)]
    expected = [enhance(frame) for frame in frames]
    with ThreadPoolExecutor(3) as threads:
        assert all(map(np.array_equal, threads.map(enhance, frames), expected))
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not np.array_equal(enhance(frames[0]), expected[0]))
    )
    child.start()
    child.join(30)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (None, "NoneType.*HxWx3"),
        ([[0]], "list.*HxWx3"),
        (np.zeros((4, 4, 3), np.float32), "float32.*uint8"),
        (np.zeros((4, 4, 4), np.uint8), r"\(4, 4, 4\).*HxWx3"),
        (np.zeros((3, 8, 8), np.uint8), r"\(3, 8, 8\).*HxWx3"),
        (np.zeros(4, np.uint8), r"\(4,\)"),
        (np.zeros((0, 4, 3), np.uint8), "4x0"),
        (np.broadcast_to(np.uint8(0), (20000, 20000, 3)), "20000x20000.*134,217,728"),
    ],
)
def test_a_wrong_array_is_named(enhance, frame, message):
    with pytest.raises(EnhanceError, match=message):
        enhance(frame)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "fats"}, "'fats'.*fast, open, features, survey, edge_gan, udnet, clahe"),
        ({"model": None}, "'None'.*fast, open, features, survey, edge_gan, udnet, clahe"),
        ({"model": __file__}, "test_enhancer.py.*not a readable ONNX"),
        ({"backend": "cuda"}, "'cuda'.*auto, onnxruntime"),
        *(({"strength": bad}, "strength.*0 to 1") for bad in (-0.1, 2, np.nan, "1", None, True)),
    ],
)
def test_a_wrong_setting_is_named(options, message):
    with pytest.raises(EnhanceError, match=message):
        Enhancer(**options)


@pytest.mark.parametrize("stamp", [np.nan, np.inf, "now"])
def test_a_wrong_stamp_is_named(enhance, raw, stamp):
    with pytest.raises(EnhanceError, match=r"stamp.*seconds"):
        enhance(raw, stamp=stamp)


def test_running_needs_no_torch_or_ros_and_turns_telemetry_off_first():
    script = """
import os, sys
seen = {}
def watch(event, args):
    if event == "import":
        seen.setdefault(args[0].split(".")[0], os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
from uw_enhance_core import Enhancer
Enhancer().warm_up()
assert seen["onnxruntime"] == "1"
assert not seen.keys() & {"torch", "rclpy", "uw_enhance_ros", "uw_enhance_training"}
"""
    environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "0"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
