"""One node for the whole file, as one serves a whole dive: each test brings a new camera."""

import re
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from rigs.ros import BEST_EFFORT, ON_FAST_DDS, QUICK_REPORTS, RELIABLE, Rig, pixels, stamped, values
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import String
from support.model_files import write_faulty_model
from support.pictures import difference, noise

from uw_enhance_core import Enhancer
from uw_enhance_core.frames import to_8_bits
from uw_enhance_ros.node.parameters import PARAMETERS
from uw_enhance_ros.runtime.messages import image_message, jpeg_message

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
DEFAULTS = {
    "strength": 1.0,
    "enabled": True,
    "native": False,
    "transport": "auto",
    "reliability": "auto",
    "bit_depth": 0,
    "jpeg_quality": 80,
}
VIEWER = """
import rclpy, sys
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("stalled")
node.create_subscription(Image, sys.argv[1], lambda _: print(flush=True), 5)
rclpy.spin(node)
"""


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("node")) as rig:
        # These parameters are as from a vehicle-wide file.
        rig.start("robot_name:=rov", "image_transport:=raw", program=QUICK_REPORTS)
        yield rig
    assert not re.search("Traceback|XMLPARSER", rig.log.read_text())


@pytest.fixture
def rig(shared_rig):
    rig, node = shared_rig, shared_rig.node
    before = {*node.publishers, *node.subscriptions}
    assert rig.set("model", "fast", **DEFAULTS).successful
    yield rig
    for publisher in set(node.publishers) - before:
        node.destroy_publisher(publisher)
    for subscription in set(node.subscriptions) - before:
        node.destroy_subscription(subscription)
    rig.images.clear()
    rig.infos.clear()


@pytest.fixture
def small(raw):
    return raw[::4, ::4].copy()


def through(rig, camera, message, replies=None):
    """Send a message until the node, which may still be subscribing, answers it."""
    replies = rig.images if replies is None else replies
    return rig.keep(
        lambda: camera.publish(message),
        until=lambda: [reply for reply in replies if reply.header == message.header],
    )[0]


def test_diagnostics_say_why_nothing_arrives(rig, small):
    topic, node = f"{rig.namespace}/image_raw", rig.node
    node.create_publisher(Image, "image_rgb", 1)
    status = rig.status(f"no publisher on {topic}; similar topics: {rig.namespace}/image_rgb")
    assert status.level == WARN

    assert rig.set("reliability", "reliable").successful
    camera = node.create_publisher(Image, "image_raw", BEST_EFFORT)
    rig.status(f"{topic} is best effort: incompatible QoS")
    assert rig.set("reliability", "auto").successful
    through(rig, camera, image_message(small, "rgb8", stamped(1)))
    rig.status(f"no frames on {topic}; the camera went quiet")

    infos = node.create_publisher(CameraInfo, "camera_info", 1)
    status = rig.status("probably lost in transport", lambda: infos.publish(CameraInfo()))
    assert ("Fast DDS profile" in status.message) == ON_FAST_DDS
    node.destroy_publisher(camera)
    node.create_publisher(String, "image_raw", 1)
    rig.status(f"{topic} carries std_msgs/msg/String, not an Image")


@pytest.mark.parametrize("qos", [RELIABLE, BEST_EFFORT], ids=["reliable", "best_effort"])
def test_1080p_frames_come_back_enhanced_with_their_headers(rig, raw, enhance, qos):
    # A best-effort viewer gets no second chance: this needs the node's own Fast DDS profile.
    replies = rig.listen(Image, "enhanced/image", qos)
    camera, frame = rig.camera(qos, replies=replies), cv2.resize(raw, (1920, 1080))
    rig.wait(lambda: values(rig.status(""))["reliability"] == qos.reliability.name.lower())
    for _ in range(3):
        reply = rig.reply(rig.send(camera, frame), replies)
        assert (reply.encoding, reply.step) == ("rgb8", 1920 * 3)
        assert np.array_equal(pixels(reply), enhance(frame))


def test_size_and_encoding_may_change_mid_stream(rig, raw, enhance):
    camera, bgr, mono = rig.camera(), raw[..., ::-1].copy(), raw[:201, :333, 1].copy()
    yuyv = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV)[..., :2].copy()
    for frame, encoding, answer, expected in [
        (bgr, "bgr8", "bgr8", enhance(bgr, bgr=True)),
        (mono, "mono8", "mono8", enhance(mono)),
        (
            yuyv,
            "yuv422_yuy2",
            "bgr8",
            enhance(cv2.cvtColor(yuyv, cv2.COLOR_YUV2BGR_YUY2), bgr=True),
        ),
    ]:
        reply = rig.reply(rig.send(camera, frame, encoding=encoding))
        assert reply.encoding == answer
        assert np.array_equal(pixels(reply), expected)


def test_padded_big_endian_12_bit_frames_come_out_right(rig, small, enhance):
    twelve = np.rint(small * (4095 / 255)).astype(np.uint16)
    twelve[0, 0] = 4095
    padded = np.pad(twelve, ((0, 0), (0, 3), (0, 0)), constant_values=9999).astype(">u2")
    message = image_message(padded.view(np.uint8), "rgb16", stamped(next(rig.seconds)))
    message.width, message.is_bigendian = small.shape[1], 1
    camera = rig.camera()
    reply = through(rig, camera, message)
    assert (reply.encoding, reply.step) == ("rgb8", small.shape[1] * 3)
    expected = to_8_bits(enhance(np.rint(twelve * (65535 / 4095)).astype(np.uint16)))
    assert difference(pixels(reply), expected).max() <= 1
    assert values(rig.status("enhancing", lambda: camera.publish(message)))["bit_depth"] == "12"


def test_a_bluerov2_camera_with_zero_stamps_and_one_latched_info(rig, small, enhance):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    info = CameraInfo(width=160, height=90, k=[float(i) for i in range(9)])
    rig.node.create_publisher(CameraInfo, "camera_info", latched).publish(info)
    camera, bgr = rig.camera(), small[..., ::-1].copy()
    rig.keep(
        lambda: rig.send(camera, bgr, 0, "8UC3"), lambda: any(i.width == 160 for i in rig.infos)
    )
    reply = rig.reply(rig.send(camera, bgr, 0, "8UC3"))
    assert reply.encoding == "bgr8"
    assert difference(pixels(reply)[..., ::-1], enhance(small)).mean() < 1
    rig.reply(rig.send(camera, small))  # a driver that stamps its frames, but not its one info
    for _ in range(2):
        stamp = rig.send(camera, small).stamp
        (paired,) = rig.wait(lambda s=stamp: [one for one in rig.infos if one.header.stamp == s])
        assert list(paired.k) == list(info.k)


def test_the_stamp_drives_the_smoothing_and_a_looping_bag_restarts_it(rig, raw, enhance):
    camera, expected, dimmer = rig.camera(), Enhancer(), cv2.convertScaleAbs(raw, alpha=0.7)
    for frame, second in ((raw, 10), (dimmer, 10.03125)):
        reply = rig.reply(rig.send(camera, frame, second))
        assert np.array_equal(pixels(reply), expected(frame, stamp=second))
    assert not np.array_equal(pixels(reply), enhance(dimmer))
    assert np.array_equal(pixels(rig.reply(rig.send(camera, raw, 10))), enhance(raw))


@pytest.mark.parametrize("topic", ["image_raw/compressed", "image_raw"])
def test_a_compressed_camera_is_found(rig, small, enhance, topic):
    message = jpeg_message(small, "rgb8", stamped(next(rig.seconds)), 95)
    reply = through(rig, rig.node.create_publisher(CompressedImage, topic, 1), message)
    assert np.array_equal(pixels(reply), enhance(pixels(message), bgr=True))


def test_raw_is_preferred_unless_transport_says_otherwise(rig, small):
    compressed = rig.node.create_publisher(CompressedImage, "image_raw/compressed", 1)
    rig.camera()
    assert compressed.get_subscription_count() == 0
    assert rig.set("transport", "compressed").successful
    through(rig, compressed, jpeg_message(small, "rgb8", stamped(1), 80))


def test_jpeg_output_has_the_right_colours_and_follows_its_quality(rig, raw, enhance):
    jpegs, sizes = rig.listen(CompressedImage, "enhanced/image/compressed"), []
    camera = rig.camera(replies=jpegs)
    assert jpegs[-1].format == "mono8; jpeg compressed mono8"
    for quality in (20, 95):
        assert rig.set("jpeg_quality", quality).successful
        reply = rig.reply(rig.send(camera, raw), jpegs)
        sizes.append(len(reply.data))
    assert reply.format == "bgr8; jpeg compressed bgr8"
    bgr = cv2.imdecode(np.frombuffer(reply.data, np.uint8), cv2.IMREAD_UNCHANGED)
    assert difference(bgr[..., ::-1], enhance(raw)).mean() < 5
    assert sizes[1] > 3 * sizes[0]


def test_features_go_out_beside_the_picture_or_in_its_place(rig, small):
    features, expected = rig.listen(Image, "enhanced/features"), Enhancer("features")(small)
    camera = rig.camera(replies=features)
    assert np.array_equal(pixels(rig.reply(rig.send(camera, small), features)), expected)
    assert rig.set("model", "features").successful
    header = rig.send(camera, small)
    for reply in (rig.reply(header), rig.reply(header, features)):
        assert reply.encoding == "mono8"
        assert np.array_equal(pixels(reply), expected)


def test_features_are_made_as_one_stream(rig, small):
    features, expected = rig.listen(Image, "enhanced/features"), Enhancer("features", live=True)
    camera = rig.camera(replies=features)
    for step in range(3):
        frame, second = cv2.add(small, noise(small.shape)[::-1] // (8 << step)), 20 + step / 32
        reply = rig.reply(rig.send(camera, frame, second), features)
        assert np.array_equal(pixels(reply), expected(frame, second))


def test_bad_frames_are_counted_named_and_logged_once(rig, small):
    camera = rig.camera()
    before = int(values(rig.status(""))["frames_bad"])
    short, huge = (image_message(small, "rgb8", stamped(1)) for _ in range(2))
    short.height += 1
    huge.width = huge.height = 100_000
    for message, words in [
        (image_message(small, "32FC1", stamped(1)), "'32FC1'"),
        (short, "bytes"),
        (huge, "outside the limit"),
    ]:
        status = rig.status(words, lambda message=message: camera.publish(message))
        assert status.level == ERROR
    rig.node.destroy_publisher(camera)
    camera = rig.node.create_publisher(CompressedImage, "image_raw/compressed", 1)
    broken = CompressedImage(format="jpeg", data=[0xFF, 0xD8, 0xFF, 1, 2, 3])
    rig.wait(camera.get_subscription_count)
    rig.status("JPEG", lambda: camera.publish(broken))
    good = jpeg_message(small, "rgb8", stamped(1), 80)
    status = rig.status("enhancing", lambda: camera.publish(good))
    bad = int(values(status)["frames_bad"]) - before
    assert status.level == OK
    assert rig.log.read_text().count("skipping frames") < bad / 4


@pytest.mark.parametrize(("fault", "words"), [("nan", "NaN"), ("raises", "Gather")])
def test_a_failing_model_lets_the_raw_frame_through(rig, small, tmp_path, fault, words):
    assert rig.set("model", str(write_faulty_model(tmp_path, fault))).successful
    camera, bright = rig.camera(), small | 128
    assert np.array_equal(pixels(rig.reply(rig.send(camera, bright))), bright)
    status = rig.status(words, lambda: rig.send(camera, bright))
    assert status.level == ERROR
    assert "raw frames go out" in status.message
    dim = small // 2
    assert pixels(rig.reply(rig.send(camera, dim))).mean() > 1.2 * dim.mean()


def test_the_newest_frame_wins_and_the_rest_are_counted(rig, raw):
    assert rig.set("model", "udnet", native=True).successful
    camera, frame, headers = rig.camera(), raw[:160, :240].copy(), []

    def send():
        headers.append(rig.send(camera, frame))

    rig.keep(send, lambda: len(headers) >= 20, period=0.01)  # on a busy machine, probes drop too
    status = rig.status("dropping frames", send, period=0.01)
    figures = values(status)
    assert float(figures["input_rate_hz"]) > float(figures["output_rate_hz"])
    rig.reply(headers[-1])
    assert sum(image.header in headers for image in rig.images) < len(headers) / 2


def test_a_backlog_from_a_stall_is_not_replayed(rig):
    camera = rig.camera()
    rig.process.send_signal(signal.SIGSTOP)
    headers = [rig.send(camera, noise((8, 8, 3))) for _ in range(40)]
    rig.process.send_signal(signal.SIGCONT)
    rig.reply(headers[-1])
    assert sum(image.header in headers for image in rig.images) < 20


@pytest.mark.skipif(not ON_FAST_DDS, reason="Cyclone DDS does not report lost messages")
def test_frames_lost_in_transport_name_the_remedy(rig, raw):
    camera = rig.camera(BEST_EFFORT)
    frame = cv2.resize(raw, (1920, 1080))

    def overflow():  # more than shared memory or a socket holds
        rig.process.send_signal(signal.SIGSTOP)
        for _ in range(16):
            rig.send(camera, frame)
        rig.process.send_signal(signal.SIGCONT)

    status = rig.status("being lost in transport", overflow, period=0.5)
    assert "Fast DDS profile" in status.message
    assert "being lost in transport" in rig.log.read_text()
    assert int(values(status)["frames_lost"]) > 0


def test_a_stalled_subscriber_holds_up_nobody(rig, raw):
    command = [sys.executable, "-c", VIEWER, f"{rig.namespace}/enhanced/image"]
    camera, frame = rig.camera(), cv2.resize(raw, (1920, 1080))
    heard = rig.log.with_name("heard")
    with heard.open("w") as file, subprocess.Popen(command, stdout=file) as viewer:
        try:
            rig.keep(lambda: rig.send(camera, raw), heard.read_text)
            viewer.send_signal(signal.SIGSTOP)
            for _ in range(12):  # three times what the node's shared memory holds
                rig.reply(rig.send(camera, frame))
        finally:
            viewer.terminate()
            viewer.send_signal(signal.SIGCONT)


def test_frames_flow_while_a_model_loads(rig, small):
    camera, replies = rig.camera(), 0
    loading = rig.request_changes({"model": "udnet"})
    while not loading.done():
        rig.reply(rig.send(camera, small))
        replies += 1
    assert loading.result().result.successful
    assert replies >= 3  # on one thread, at most the frames just before and after it


def test_a_bad_value_is_refused_with_its_reason_and_changes_nothing(rig, small, tmp_path):
    (tmp_path / "empty.onnx").touch()
    assert rig.set("strength", 0).successful
    for name, value, words in [
        ("strength", 1.5, "0 to 1"),
        ("strength", "high", "0 to 1"),
        ("strength", float("nan"), "0 to 1"),
        ("model", "fats", "edge_gan, udnet"),
        ("model", 3, "edge_gan, udnet"),
        ("model", str(tmp_path / "empty.onnx"), "cannot load"),
        ("backend", "cuda", "onnxruntime"),
        ("native", "yes", "true or false"),
        ("reliability", "sure", "best_effort"),
        ("transport", "theora", "compressed"),
        ("bit_depth", 40, "8 to 16"),
        ("jpeg_quality", 0, "1 to 100"),
        ("monitor.cpu_budget", 0, "0.01 to 1"),
        ("monitor.width", 640.5, "whole number"),
    ]:
        future = rig.request_changes({"strength": 1, "enabled": True, name: value})
        rig.wait(future.done)
        result = future.result().result
        assert not result.successful
        assert all(word in result.reason for word in (name, str(value), words)), result.reason
    assert "read-only" in rig.set("stereo", True).reason
    request = GetParameters.Request(names=["model"])
    assert rig.call(GetParameters, "get_parameters", request).values[0].string_value == "fast"
    assert np.array_equal(pixels(rig.reply(rig.send(rig.camera(), small))), small)


def test_settings_change_live(rig, small):
    request = DescribeParameters.Request(names=list(PARAMETERS))
    described = rig.call(DescribeParameters, "describe_parameters", request).descriptors
    assert [one.name for one in described if one.description] == list(PARAMETERS)
    camera = rig.camera()
    for changes, expected in [
        ({"strength": 0.5}, Enhancer(strength=0.5)(small)),
        ({"model": "clahe"}, Enhancer("clahe", strength=0.5)(small)),
        ({"enabled": False}, small),
    ]:
        assert rig.set(*changes.popitem()).successful
        assert np.array_equal(pixels(rig.reply(rig.send(camera, small))), expected)
    figures = values(rig.status("passing frames through", lambda: rig.send(camera, small)))
    assert figures.items() >= {"model": "clahe", "strength": "0.5"}.items()
    assert 0 < float(figures["latency_p50_ms"]) <= float(figures["latency_p99_ms"])


@pytest.mark.parametrize("model", ["edge_gan", "udnet"])
def test_a_paper_model_runs_and_can_turn_native(rig, small, model):
    camera = rig.camera()
    for native in (False, True):
        assert rig.set("model", model, native=native).successful
        expected = Enhancer(model, native=native)(small)
        # The first replies may carry the field of an earlier frame.
        rig.wait(lambda e=expected: np.array_equal(pixels(rig.reply(rig.send(camera, small))), e))
