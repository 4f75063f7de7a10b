import signal

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from pictures import difference, noise
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_rig import BEST_EFFORT, RELIABLE
from sensor_msgs.msg import CameraInfo, Image

from uw_enhance_core import Enhancer
from uw_enhance_core.decode import decode_image


def pixels(message):
    return decode_image(message)[0]


def values(status):
    return {pair.key: pair.value for pair in status.values}


@pytest.mark.parametrize("qos", [RELIABLE, BEST_EFFORT], ids=["reliable", "best_effort"])
def test_1080p_frames_come_back_enhanced_with_their_headers(rig, raw, enhance, qos):
    rig.start()
    camera = rig.camera(qos)
    rig.node.destroy_subscription(rig.viewer)
    # A best-effort viewer gets no second chance: this needs the node's own Fast DDS profile.
    rig.node.create_subscription(Image, "enhanced/image", rig.images.append, qos)
    rig.node.destroy_publisher(camera)
    camera = rig.camera(qos)
    frame = cv2.resize(raw, (1920, 1080))
    for second in (10.25, 20.5, 30.75):
        reply = rig.reply(rig.send(camera, frame, second))
        assert (reply.encoding, reply.step) == ("rgb8", 1920 * 3)
        assert np.array_equal(pixels(reply), enhance(frame))
    assert values(rig.status("enhancing"))["reliability"] == qos.reliability.name.lower()


def test_size_encoding_and_qos_may_change_mid_stream(rig, raw, enhance):
    rig.start()
    camera = rig.camera()
    reply = rig.reply(rig.send(camera, raw[..., ::-1].copy(), 10, "bgr8"))
    assert reply.encoding == "bgr8"
    assert difference(pixels(reply)[..., ::-1], enhance(raw)).max() <= 1

    rig.node.destroy_publisher(camera)
    mono = raw[:201, :333, 1].copy()
    reply = rig.reply(rig.send(rig.camera(BEST_EFFORT), mono, 20, "mono8"))
    assert reply.encoding == "mono8"
    assert np.array_equal(pixels(reply), enhance(mono))


def test_the_header_stamp_drives_the_smoothing(rig, raw, enhance):
    rig.start()
    camera, expected, dimmer = rig.camera(), Enhancer(), cv2.convertScaleAbs(raw, alpha=0.7)
    for frame, second in ((raw, 10), (dimmer, 10.03125)):
        reply = rig.reply(rig.send(camera, frame, second))
        assert np.array_equal(pixels(reply), expected(frame, stamp=second))
    assert not np.array_equal(pixels(reply), enhance(dimmer))


def test_the_newest_frame_wins(rig):
    rig.start()
    camera = rig.camera()
    rig.process.send_signal(signal.SIGSTOP)
    headers = [rig.send(camera, noise((8, 8, 3)), 10 + i) for i in range(40)]
    rig.process.send_signal(signal.SIGCONT)
    rig.reply(headers[-1])
    assert sum(image.header in headers for image in rig.images) < 20


def test_latched_camera_info_goes_out_with_every_frames_stamp(rig, raw):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    info = CameraInfo(width=640, height=360, k=[float(i) for i in range(9)])
    rig.node.create_publisher(CameraInfo, "camera_info", latched).publish(info)
    rig.start()
    camera = rig.camera()
    rig.wait(lambda: rig.reply(rig.send(camera, raw, 5)) and rig.infos)
    for second in (10, 11):
        stamp = rig.send(camera, raw, second).stamp
        (paired,) = rig.wait(lambda s=stamp: [one for one in rig.infos if one.header.stamp == s])
        assert list(paired.k) == list(info.k)


def test_diagnostics_explain_silence_and_bad_frames(rig, raw):
    rig.start()
    assert rig.status(f"no publisher on {rig.namespace}/image_raw").level == DiagnosticStatus.WARN
    camera = rig.camera()
    for _ in range(3):
        rig.send(camera, raw, 10, "32FC1")
        status = rig.status("unknown image encoding '32FC1'")
    assert status.level == DiagnosticStatus.ERROR
    assert rig.log.read_text().count("32FC1") == 1
    rig.reply(rig.send(camera, raw, 11))
    status = rig.status("enhancing")
    assert status.level == DiagnosticStatus.OK
    assert values(status).items() >= {"model": "fast", "frames_bad": "3"}.items()


def test_parameters_are_described_checked_and_live(rig, raw):
    rig.start("strength:=0", "robot_name:=rov")  # the second, as from a vehicle-wide file
    camera = rig.camera()
    names = ["model", "backend", "strength", "reliability"]
    request = DescribeParameters.Request(names=names)
    described = rig.call(DescribeParameters, "describe_parameters", request).descriptors
    assert [one.name for one in described if one.description] == names
    for name, value, choices in [
        ("strength", 1.5, "0 to 1"),
        ("strength", "high", "0 to 1"),
        ("model", "fats", "fast, edge_gan, udnet, clahe"),
        ("model", 3, "fast, edge_gan, udnet, clahe"),
        ("backend", "cuda", "onnxruntime"),
        ("reliability", "sure", "best_effort"),
    ]:
        result = rig.set(name, value)
        assert not result.successful
        assert all(word in result.reason for word in (name, str(value), choices))
    assert np.array_equal(pixels(rig.reply(rig.send(camera, raw, 10))), raw)
    assert rig.set("strength", 0.5).successful
    assert rig.set("model", "clahe").successful
    expected = Enhancer("clahe", strength=0.5)(raw)
    assert np.array_equal(pixels(rig.reply(rig.send(camera, raw, 11))), expected)


@pytest.mark.parametrize(
    ("parameter", "words"),
    [
        ("model:=fats", ["'fats'", "fast, edge_gan, udnet, clahe"]),
        ("strenght:=0.5", ["'strenght'", "strength"]),
    ],
)
def test_a_bad_start_names_the_cause(rig, parameter, words):
    rig.start(parameter)
    assert rig.process.wait(60) == 1
    assert all(word in rig.log.read_text() for word in words)
    assert "Traceback" not in rig.log.read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_end_the_node_cleanly(rig, number):
    rig.start()
    rig.camera()
    rig.process.send_signal(number)
    assert rig.process.wait(20) == 0
    assert "Traceback" not in rig.log.read_text()


@pytest.mark.parametrize("model", ["edge_gan", "udnet"])
def test_a_paper_model_runs_and_can_turn_native(rig, raw, model):
    rig.start(f"model:={model}")
    camera, frame = rig.camera(), raw[:90, :130].copy()
    for native in (False, True):
        assert rig.set("native", native).successful
        expected, seconds = Enhancer(model, native=native)(frame), iter(range(10, 10**6, 2))
        # The first replies may carry the field of an earlier frame.
        rig.wait(
            lambda expected=expected, seconds=seconds: np.array_equal(
                pixels(rig.reply(rig.send(camera, frame, next(seconds)))), expected
            )
        )
    assert "true or false" in rig.set("native", "yes").reason
