import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

pytest.importorskip("rclpy")

from builtin_interfaces.msg import Time
from rigs.ros import RELIABLE
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from uw_enhance_ros.runtime.messages import image_message
from uw_enhance_ros.runtime.publishing import publish_image

SIDE = st.integers(1, 9)
FRAMES = arrays(np.uint8, st.tuples(SIDE, SIDE) | st.tuples(SIDE, SIDE, st.just(3)))
STAMPS = st.builds(Time, sec=st.integers(-(2**31), 2**31 - 1), nanosec=st.integers(0, 10**9 - 1))
HEADERS = st.builds(Header, stamp=STAMPS, frame_id=st.text("a/_ é海", max_size=300))


def test_subscribers_get_what_rclpy_would_have_sent(rig):
    publisher = rig.node.create_publisher(Image, "enhanced/image", RELIABLE)
    rig.wait(publisher.get_subscription_count)

    @settings(suppress_health_check=[HealthCheck.too_slow])
    @given(FRAMES, st.sampled_from([1, -1]), st.sampled_from(["rgb8", "mono8"]), HEADERS)
    def check(frame, direction, encoding, header):
        frame = frame[:, ::direction]
        publish_image(publisher, frame, encoding, header)
        assert rig.wait(lambda: rig.images).pop() == image_message(frame, encoding, header)

    check()
