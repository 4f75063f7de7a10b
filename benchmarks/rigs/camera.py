"""A camera driver that knows nothing of uw_enhance: DDS is as its environment leaves it."""

import argparse
import atexit
import itertools
import signal
import sys
import time

import cv2
import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from uw_enhance_core.simulation import Dive
from uw_enhance_core.support.heap import reuse_frame_buffers
from uw_enhance_ros.runtime.messages import jpeg_message
from uw_enhance_ros.runtime.publishing import publish_image

RATE = 30
LOOP = 22  # frames, there and back


def footage(size, loop=LOOP):
    dive = Dive(640, 360)
    frames = [cv2.resize(dive.frame(2 + i / RATE).raw, size) for i in range(loop // 2 + 1)]
    return itertools.cycle(frames + frames[-2:0:-1])


def paced(rate, duration):
    began = time.monotonic()
    for tick in range(duration * rate):
        time.sleep(max(0, began + tick / rate - time.monotonic()))
        yield tick


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("namespace")
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080))
    parser.add_argument("--rate", type=int, default=RATE)
    parser.add_argument("--loop", type=int, default=LOOP, help="how many frames to render")
    parser.add_argument("--best-effort", action="store_true")
    parser.add_argument("--jpeg", action="store_true", help="offer image_raw/compressed too")
    arguments = parser.parse_args()
    reuse_frame_buffers()
    frames = footage(arguments.size, arguments.loop)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # killed, it would leave shared memory
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    atexit.register(rclpy.shutdown)
    node = rclpy.create_node("camera", namespace=arguments.namespace)
    atexit.register(node.destroy_node)
    policy = ReliabilityPolicy.BEST_EFFORT if arguments.best_effort else ReliabilityPolicy.RELIABLE
    qos = QoSProfile(depth=2, reliability=policy)
    raw = node.create_publisher(Image, "image_raw", qos)
    jpeg = arguments.jpeg and node.create_publisher(CompressedImage, "image_raw/compressed", qos)
    for _ in paced(arguments.rate, 3600):
        frame, header = next(frames), Header(stamp=node.get_clock().now().to_msg())
        publish_image(raw, frame, "rgb8", header)
        if jpeg and jpeg.get_subscription_count():
            jpeg.publish(jpeg_message(frame, "rgb8", header, 80))


if __name__ == "__main__":
    main()
