"""A best-effort 1080p camera whose driver has no DDS settings."""

import re
import shlex

import pytest

pytest.importorskip("rclpy")

from rigs.ros import BEST_EFFORT, ON_FAST_DDS, stamped, values
from sensor_msgs.msg import CompressedImage, Image

from uw_enhance_ros.runtime.dds import FULL_HD_BYTES, socket_room
from uw_enhance_ros.runtime.messages import jpeg_message

CAMERA = ("--best-effort", "--rate", 10, "--loop", 1)
# The node, where the kernel keeps sockets small.
SMALL_SOCKETS = (
    "-c",
    "from uw_enhance_ros.node import __main__; from uw_enhance_ros.runtime import dds;"
    "dds.SOCKET_BYTES = 212_992; __main__.main()",
)


def test_it_needs_no_help_where_a_socket_holds_a_frame_and_the_node_stays_small(rig):
    if socket_room() < FULL_HD_BYTES:
        pytest.skip("net.core.rmem_max is under 4 MB")
    rig.drive(*CAMERA)
    rig.start()
    rig.wait(lambda: any(int(values(one).get("frames_in", 0)) >= 12 for one in rig.statuses))
    assert int(values(rig.status(""))["frames_lost"]) < 6
    assert rig.wait(lambda: rig.images)[0].encoding == "rgb8"
    with open(f"/proc/{rig.process.pid}/maps") as maps:
        assert not re.findall(r"av\.libs|_sqlite3", maps.read())


def test_elsewhere_the_log_gives_a_line_to_paste_and_it_works(rig):
    if not ON_FAST_DDS:
        pytest.skip("the line is for Fast DDS")
    rig.drive(*CAMERA)
    rig.start(program=SMALL_SOCKETS)
    (line, *_) = rig.wait(lambda: re.findall("export .*", rig.log.read_text()))
    rig.stop_driver()
    rig.images.clear()
    rig.drive(*CAMERA, environment=[shlex.split(line)[1].split("=")])
    rig.wait(lambda: len(rig.images) >= 5, timeout=30)


def test_the_compressed_topic_stands_in_until_the_driver_starts_again(rig, small):
    rig.start()
    raw = rig.node.create_publisher(Image, "image_raw", BEST_EFFORT)  # none of its frames arrives
    jpeg = rig.node.create_publisher(CompressedImage, "image_raw/compressed", BEST_EFFORT)
    message = jpeg_message(small, "rgb8", stamped(1), 80)
    rig.keep(lambda: jpeg.publish(message), until=lambda: rig.images)
    assert rig.log.read_text().count("so its compressed topic is read") == 1
    rig.node.destroy_publisher(raw)
    rig.camera(BEST_EFFORT)
    rig.wait(lambda: not jpeg.get_subscription_count())
