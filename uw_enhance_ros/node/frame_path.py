"""The path of a frame: decode, enhance, publish. A stereo pair takes it together."""

import math
import posixpath
import threading
import time
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from uw_enhance_core import Enhancer
from uw_enhance_core.frames import to_8_bits
from uw_enhance_core.io.calibration import CalibrationRelay
from uw_enhance_core.io.messages import Decoded
from uw_enhance_core.matching import RAW
from uw_enhance_core.support.worker import NewestWorker

from ..monitor.live_monitor import LiveMonitor
from ..monitor.matcher import ENHANCED, FEATURES
from ..monitor.sampler import LiveFrame
from ..runtime.messages import jpeg_message, seconds
from ..runtime.publishing import publish_image
from .camera_frames import CameraFrame
from .camera_input import INFO_DEPTH
from .health import BAD, FAILED, Health
from .parameters import Configuration
from .video_output import VideoOutput

# Publishers are reliable, which serves both kinds of subscriber. This depth lets a frame that is
# being sent again finish, without queueing stale ones.
DEPTH = 2
HAND_OVER = 0.0005  # seconds; an idle thread wakes sooner than this
VIDEO_BACKLOG = 4  # frames that may wait, since a network hands video over in bunches
# A subscriber written for a camera that latches its CameraInfo would hear no volatile publisher.
LATCHED = QoSProfile(depth=INFO_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Capture(NamedTuple):
    """What the camera, or both of a pair, saw at one instant."""

    frames: Sequence[CameraFrame]
    arrival: float
    configuration: Configuration


class CameraPublishers:
    def __init__(self, node: Node, namespace: str) -> None:
        topic = partial(posixpath.join, namespace, "enhanced")
        self.image = node.create_publisher(Image, topic("image"), DEPTH)
        self.jpeg = node.create_publisher(CompressedImage, topic("image/compressed"), DEPTH)
        self.features = node.create_publisher(Image, topic("features"), DEPTH)
        self._info = node.create_publisher(CameraInfo, topic("camera_info"), LATCHED)
        self._relay: CalibrationRelay[Time, CameraInfo] = CalibrationRelay(live=True)
        self._lock = threading.Lock()  # infos and frames come from different threads

    def on_info(self, info: CameraInfo) -> None:
        with self._lock:
            self._publish_infos(self._relay.add_info(seconds(info.header.stamp), info))

    def on_frame(self, stamp: Time) -> None:
        with self._lock:
            self._publish_infos(self._relay.add_frame(seconds(stamp), stamp))

    def _publish_infos(self, settled: list[tuple[Time, CameraInfo]]) -> None:
        for stamp, info in settled:
            info.header.stamp = stamp
            self._info.publish(info)


class FramePath:
    """An output is made only if somebody subscribes to it."""

    def __init__(self, node: Node, namespaces: Sequence[str]) -> None:
        self._clock = node.get_clock()
        self.outputs = [CameraPublishers(node, namespace) for namespace in namespaces]
        self.monitor = LiveMonitor(node, namespaces[0])
        self.health = Health(len(namespaces), node.get_logger().warning)
        self.video = VideoOutput(node.get_logger().warning)
        # Made on first use. It keeps its memory of earlier frames until the backend changes.
        self._features_enhancer = lru_cache(1)(partial(Enhancer, "features", live=True))
        self._begun = threading.Event()
        self._frames = self._worker(self._publish_images, BAD, "skipping frames")
        # These take longer than enhancing, and the next frame does not wait for them.
        self._jpegs = self._worker(self._publish_jpegs, FAILED, "no compressed output")
        self._features = self._worker(self._publish_features, FAILED, "no features output")

    def put(self, capture: Capture) -> int:
        """Returns how many older captures that dropped."""
        self._frames.backlog = VIDEO_BACKLOG if capture.frames[0].from_video else 1
        self._begun.clear()
        dropped = self._frames.put(capture)
        self._begun.wait(HAND_OVER)  # or the caller keeps the GIL until its executor next waits
        return dropped

    def close(self) -> None:
        for part in (self._frames, self._jpegs, self._features, self.monitor, self.video):
            part.close()

    def _publish_images(self, capture: Capture) -> None:
        self._begun.set()
        frames, arrival, configuration = capture
        raw, enhanced = [frame.convert(configuration.decoder) for frame in frames], None
        if configuration.values["enabled"]:
            try:
                enhanced = _enhance(configuration.enhancer, capture, raw)
            except Exception as error:  # whatever a runtime raises, the pilot keeps the picture
                self.health.fault(FAILED, "the model failed, so raw frames go out", error)
        pictures = enhanced or [one._replace(frame=to_8_bits(one.frame)) for one in raw]
        for output, one, frame in zip(self.outputs, pictures, frames, strict=True):
            if output.image.get_subscription_count():
                publish_image(output.image, one.frame, one.encoding, frame.header)
            output.on_frame(frame.header.stamp)
        header = frames[0].header
        self.video.send(pictures[0], seconds(header.stamp), arrival)
        self.health.published(time.monotonic() - arrival, self._age(header))

        if any(output.jpeg.get_subscription_count() for output in self.outputs):
            self._jpegs.put(capture, pictures)
        versions = {RAW: raw[0]} | ({ENHANCED: enhanced[0]} if enhanced else {})
        if any(output.features.get_subscription_count() for output in self.outputs):
            self._features.put(capture, raw, versions)
        else:
            self._offer(capture, versions)

    def _publish_jpegs(self, capture: Capture, pictures: list[Decoded]) -> None:
        quality = capture.configuration.values["jpeg_quality"]
        for output, one, frame in zip(self.outputs, pictures, capture.frames, strict=True):
            if output.jpeg.get_subscription_count():
                output.jpeg.publish(jpeg_message(one.frame, one.encoding, frame.header, quality))

    def _publish_features(
        self, capture: Capture, raw: list[Decoded], versions: dict[str, Decoded]
    ) -> None:
        """The monitor gets its frames from here meanwhile, so that each has every version."""
        try:
            enhancer = self._features_enhancer(capture.configuration.values["backend"])
            pictures = _enhance(enhancer, capture, raw)
            for output, one, frame in zip(self.outputs, pictures, capture.frames, strict=True):
                if output.features.get_subscription_count():
                    publish_image(output.features, one.frame, one.encoding, frame.header)
            versions[FEATURES] = pictures[0]
        finally:
            self._offer(capture, versions)

    def _offer(self, capture: Capture, versions: dict[str, Decoded]) -> None:
        if ENHANCED in versions:
            left, settings = capture.frames[0], capture.configuration.monitor
            self.monitor.offer(
                LiveFrame(versions, left.header, capture.arrival, settings, left.damaged)
            )

    def _age(self, header: Header) -> float:
        now, stamp = self._clock.now().nanoseconds * 1e-9, seconds(header.stamp)
        return now - stamp if now and stamp else math.nan  # simulated time is 0 until /clock ticks

    def _worker(self, work: Callable[..., None], kind: str, effect: str) -> NewestWorker:
        return NewestWorker(work, partial(self.health.fault, kind, effect))


def _enhance(enhancer: Enhancer, capture: Capture, raw: list[Decoded]) -> list[Decoded]:
    stamp = seconds(capture.frames[0].header.stamp) or capture.arrival  # some cameras stamp zero
    # A pair takes one channel order: that of its first colour camera.
    bgr = next((one.bgr for one in raw if one.frame.ndim == 3), False)
    left, *right = (
        one.frame[..., ::-1] if one.frame.ndim == 3 and one.bgr != bgr else one.frame for one in raw
    )
    if not right:
        return [Decoded(to_8_bits(enhancer(left, stamp, bgr=bgr)), bgr)]
    return [Decoded(to_8_bits(one), bgr) for one in enhancer.pair(left, right[0], stamp, bgr=bgr)]
