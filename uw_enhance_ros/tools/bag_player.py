"""`bag_player`: publish a bag's cameras at their recorded pace, with our own reader."""

import math
import threading
import time
from pathlib import Path

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from uw_enhance_core import EnhanceError
from uw_enhance_core.frames import to_8_bits
from uw_enhance_core.io.bags import Bag, BagFrame
from uw_enhance_core.io.bags.messages import as_cdr, type_of
from uw_enhance_core.io.topics import COMPRESSED, COMPRESSED_IMAGE, IMAGE, beside, camera_of

from ..runtime.messages import image_message
from ..runtime.process import spin_until_signalled

PARAMETERS = {
    "bag": ("", "The bag's file or folder"),
    "topics": ("", "The bag's camera topics, separated by commas; empty to choose by `outputs`"),
    "outputs": ("", "The topic to publish each on; empty for the bag's own names"),
    "loop": (False, "Start again at the end"),
    "rate": (1.0, "Speed, as a multiple of the recorded pace"),
}
DEPTH = 10
SETTLING = 1.0  # seconds from the first subscriber, for it to find camera_info too
MAX_PAUSE, MAX_CATCH_UP = 10.0, 0.1  # seconds


class _Camera:
    def __init__(self, node: Node, bag: Bag, topic: str, output: str) -> None:
        first = next((frame for frame in bag.frames([topic]) if frame.header), None)
        if first is None:
            raise EnhanceError(f"{topic} holds no frame that can be read")
        output = camera_of(output)
        raw = _needs_decoding(first) or type_of(first.record.channel) == IMAGE
        kind, name = (Image, output) if raw else (CompressedImage, output + COMPRESSED)
        latched = QoSProfile(depth=DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.images = node.create_publisher(kind, name, DEPTH)
        self.infos = node.create_publisher(CameraInfo, beside(output, "camera_info"), latched)
        self.info_topic = bag.info_topic(topic)
        self._due, self._last_time, self._step = 0.0, 0.0, 1 / 30

    def delay(self, frame: BagFrame, rate: float) -> float:
        """Seconds until the frame is due."""
        if frame.time:  # the first frame of a loop keeps the step before it
            self._step = min(frame.time - self._last_time, MAX_PAUSE)
        now, self._last_time = time.monotonic(), frame.time
        self._due = max(self._due + self._step / rate, now - MAX_CATCH_UP) if self._due else now
        return self._due - now


class BagPlayer(Node):
    def __init__(self) -> None:
        super().__init__("bag_player")
        path, topics, outputs, self._loop, self._rate = (
            self.declare_parameter(
                name,
                default,
                ParameterDescriptor(description=text, read_only=True, dynamic_typing=True),
            ).value
            for name, (default, text) in PARAMETERS.items()
        )
        if type(self._rate) not in (int, float) or not 0 < self._rate < math.inf:
            raise EnhanceError(f"rate must be a number above 0, not {self._rate!r}")
        if not isinstance(self._loop, bool):
            raise EnhanceError(f"loop must be true or false, not {self._loop!r}")
        if path == "":
            raise EnhanceError("set the parameter `bag` to a bag's file or folder")
        try:
            self._bag = bag = Bag(Path(str(path)).expanduser())
            wanted = [bag.camera_topic(name) for name in _names(topics)]
            wanted = wanted or _default_cameras(bag, _names(outputs))
            names = _names(outputs) or [camera_of(topic) for topic in wanted]
            if not len(set(wanted)) == len(wanted) == len(names):
                raise EnhanceError("`topics` must differ, and `outputs` must name one for each")
            pairs = zip(wanted, names, strict=True)
            self._cameras = {topic: _Camera(self, bag, topic, name) for topic, name in pairs}
        except (InvalidTopicNameException, OSError) as error:
            raise EnhanceError(str(error)) from error
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._play)
        self._thread.start()

    def destroy_node(self) -> None:
        self._stopping.set()
        self._thread.join()
        super().destroy_node()

    def _play(self) -> None:
        publishers = [camera.images for camera in self._cameras.values()]
        names = ", ".join(publisher.topic_name for publisher in publishers)
        self.get_logger().info(f"waiting for a subscriber to {names}")
        while not all(publisher.get_subscription_count() for publisher in publishers):
            if self._stopping.wait(0.05):
                return
        self._stopping.wait(SETTLING)
        self._play_once()
        for sentence in self._bag.damage:
            self.get_logger().warning(sentence)
        while self._loop and not self._stopping.is_set():
            self._play_once()
        self.get_logger().info("finished")

    def _play_once(self) -> None:
        infos = {camera.info_topic for camera in self._cameras.values() if camera.info_topic}
        for item in self._bag.read(list(self._cameras), infos):
            if self._stopping.is_set():
                return
            try:
                if isinstance(item, BagFrame):
                    self._publish_frame(item)
                    continue
                for camera in self._cameras.values():
                    if camera.info_topic == item.channel.topic:
                        camera.infos.publish(as_cdr(item))
            except EnhanceError as error:
                self.get_logger().warning(f"skipped: {error}", throttle_duration_sec=5.0)

    def _publish_frame(self, frame: BagFrame) -> None:
        camera = self._cameras[frame.topic]
        due = time.monotonic() + camera.delay(frame, self._rate)
        message = _decoded_message(frame) if _needs_decoding(frame) else as_cdr(frame.record)
        if not self._stopping.wait(due - time.monotonic()):
            camera.images.publish(message)


def _default_cameras(bag: Bag, outputs: list[str]) -> list[str]:
    """Those that were recorded under the outputs' names, or else the only one."""
    try:
        return [bag.camera_topic(name) for name in outputs] or [bag.camera_topic()]
    except EnhanceError:
        if len(outputs) != 1:
            raise
        return [bag.camera_topic()]


def _needs_decoding(frame: BagFrame) -> bool:
    return frame.from_video or type_of(frame.record.channel) not in (IMAGE, COMPRESSED_IMAGE)


def _decoded_message(frame: BagFrame) -> Image:
    picture, header = frame.decode(), Header(frame_id=frame.header.frame_id)
    header.stamp.sec, header.stamp.nanosec = divmod(frame.stamp_ns, 10**9)
    return image_message(to_8_bits(picture.frame), picture.encoding, header)


def _names(text: object) -> list[str]:
    return [name.strip() for name in str(text).split(",") if name.strip()]


def main() -> None:
    spin_until_signalled(BagPlayer)


if __name__ == "__main__":
    main()
