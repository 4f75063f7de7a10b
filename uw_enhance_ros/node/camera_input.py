"""Subscribe to one camera, however it publishes, and say why if its frames do not arrive."""

import difflib
import math
import os
import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CameraInfo

from uw_enhance_core.io.topics import (
    CAMERA_INFO,
    CAMERA_TYPES,
    IMAGE,
    RAW_TYPES,
    beside,
    camera_of,
    compressed_topics,
)

from ..runtime.dds import loss_remedy
from ..runtime.topics import PACKET_DEPTH
from .camera_frames import CameraFrame, CameraFrames
from .raw_trial import PATIENCE, RawTrial
from .subscription import FollowingSubscription, Topic, choose_source, identities, message_class

TRANSPORTS = ("auto", "raw", "compressed")
INFO_DEPTH = 10
IMAGE_DEPTH = 2  # frames are taken as they come, so this only bridges a stutter
RELIABILITIES = ("auto", "reliable", "best_effort")
QUIET_SECONDS = 3.0  # longer than a slow survey camera waits between frames
MAX_SUGGESTIONS = 4
HOST_BYTES = 4  # the start of a Fast DDS identity, which names the vendor and the computer


class CameraInput:
    def __init__(
        self,
        node: Node,
        group: CallbackGroup,
        topics: tuple[str, str],
        on_frame: Callable[[CameraFrame, float], None],
        on_info: Callable[[CameraInfo], None],
    ) -> None:
        """`topics` are the image's and the CameraInfo's. `on_frame` also gets the arrival time."""
        self._node, (self._name, info_name) = node, topics
        self.topic = node.resolve_topic_name(self._name)
        self._info_sources = _info_sources(node, self.topic, info_name)
        self._on_frame, self._on_info = on_frame, on_info
        self._last_message = self._last_frame = self._last_info = -math.inf  # times of arrival
        self.images = FollowingSubscription(node, group, self._receive_image)
        self._infos = FollowingSubscription(node, group, self._receive_info, wants_latched=True)
        self._frames = CameraFrames(node.get_clock(), self._receive_frame)
        self._witness = FollowingSubscription(node, group, self._receive_witness)
        self._trial, self._raw_publishers = RawTrial(time.monotonic()), frozenset[bytes]()
        self._warning_time = math.inf  # when to log it if new publishers have sent us nothing
        self._lost, self._image_depth, self._frame_bytes = 0, IMAGE_DEPTH, 0
        self.skipped = 0  # video packets that were left out, since decoding fell behind

    def follow(self, transport: str, reliability: str) -> None:
        source, unreadable = self.images.source, self.images.unreadable
        publishers, sources = self.images.publishers, self._sources(transport)
        self.images.follow(self._after_trial(sources), reliability)
        self._infos.follow(self._info_sources)
        if self.images.source != source:  # its pictures would rest on another stream's
            self._frames.close()
            self._frames = CameraFrames(self._node.get_clock(), self._receive_frame)
        if self.images.unreadable and self.images.unreadable != unreadable:
            self._node.get_logger().warning(self._explain_package(self.images.unreadable))
        if self.images.publishers - publishers:
            self._warning_time = time.monotonic() + PATIENCE
        self._warn_if_nothing_arrives()

    def stop(self) -> None:
        self._witness.stop()
        self.images.stop()
        self._infos.stop()
        self._frames.close()

    def explain_silence(self) -> str | None:
        """None if frames are arriving."""
        now, node, images = time.monotonic(), self._node, self.images
        if images.unreadable:
            return self._explain_package(images.unreadable)
        if now - self._last_frame < QUIET_SECONDS:
            return None
        name = images.source.name if images.source else self._name
        topic = node.resolve_topic_name(name)
        if not images.offers:
            types = {one.topic_type for one in node.get_publishers_info_by_topic(name)}
            return _explain_types(topic, types) if types else _explain_absence(node, topic)
        if now - self._last_message < QUIET_SECONDS:
            return f"video arrives on {topic}; waiting for a keyframe with its parameter sets"
        best_effort = all(qos.reliability == ReliabilityPolicy.BEST_EFFORT for qos in images.offers)
        if best_effort and images.qos.reliability == ReliabilityPolicy.RELIABLE:
            return f"{topic} is best effort: incompatible QoS, so set reliability to auto"
        if now - self._last_info < QUIET_SECONDS:
            cause = "camera_info arrives, so they are probably lost in transport"
        elif math.isfinite(self._last_message):
            quiet = now - self._last_message
            return f"no frames on {topic}; the camera went quiet {quiet:.0f} s ago"
        else:
            cause = "if the camera is sending, its frames are lost in transport"
        return f"no frames on {topic}; {cause}: {self.loss_remedy()}"

    def loss_remedy(self) -> str:
        node = self._node
        own = [
            one
            for one in node.get_publishers_info_by_topic("/parameter_events")
            if (one.node_name, one.node_namespace) == (node.get_name(), node.get_namespace())
        ]
        hosts = {one[:HOST_BYTES] for one in identities(own) | self._raw_publishers}
        return loss_remedy(len(hosts) == 1, self._frame_bytes)

    def _after_trial(self, sources: list[Topic]) -> list[Topic]:
        """The compressed topics come first if the raw one's publishers cannot get frames here."""
        node, now = self._node, time.monotonic()
        raw = [one for one in sources if one.name == self._name and one.type_name in RAW_TYPES]
        others = [one for one in sources if one.name != self._name]
        if (publishers := identities(choose_source(node, raw)[1])) != self._raw_publishers:
            self._trial, self._raw_publishers = RawTrial(now), publishers
        on_raw = bool(publishers) and self.images.source in raw
        # A reliable publisher's frames get through in the end, so its silence is its own.
        suspect = on_raw and self.images.is_best_effort and self._trial.needs_witness(now)
        if suspect and choose_source(node, others)[0]:
            self._witness.follow(others)
        else:
            self._witness.stop()
        if self._trial.failed and on_raw and choose_source(node, others)[0]:
            node.get_logger().warning(
                f"frames on {self.topic} are lost in transport, so its compressed topic is read. "
                f"For raw frames, {self.loss_remedy()}"
            )
        return others + raw if self._trial.failed and publishers else sources

    def _warn_if_nothing_arrives(self) -> None:
        """A new user reads the log, and not /diagnostics."""
        now, due = time.monotonic(), self._warning_time
        if now < due or (self._witness.source and now < due + PATIENCE / 2):
            return
        self._warning_time = math.inf
        could_be_lost = self.images.is_best_effort or now - self._last_info < PATIENCE
        silent = self.images.offers and self._last_message < due - PATIENCE
        if could_be_lost and silent and (why := self.explain_silence()):
            self._node.get_logger().warning(why)

    def _explain_package(self, source: Topic) -> str:
        package, distribution = source.type_name.partition("/")[0], os.environ.get("ROS_DISTRO")
        debian = f"ros-{distribution or '$ROS_DISTRO'}-{package.replace('_', '-')}"
        return (
            f"{self._node.resolve_topic_name(source.name)} needs the package {package}: "
            f"run `sudo apt install {debian}`, and start the node again"
        )

    def _sources(self, transport: str) -> list[Topic]:
        """In our order of preference. Any type may hold video, whatever it is meant for."""
        publishers = self._node.get_publishers_info_by_topic(self._name)
        own_types = sorted(
            {one.topic_type for one in publishers if _may_hold_video(one.topic_type)}
        )
        packed = [kind for kind in CAMERA_TYPES if kind not in RAW_TYPES]
        raw = [Topic(self._name, kind, self._image_depth) for kind in RAW_TYPES]
        named = [Topic(self._name, kind, PACKET_DEPTH) for kind in packed + own_types]
        if camera_of(self.topic) != self.topic:
            return named + raw
        names = compressed_topics(self.topic)
        others = [Topic(name, kind, PACKET_DEPTH) for name in names for kind in (*packed, IMAGE)]
        return {"auto": raw + others + named, "raw": raw, "compressed": others + named}[transport]

    def _receive_image(self, message: Any) -> None:
        self._last_message = now = time.monotonic()
        lost, self._lost = self.images.lost - self._lost, self.images.lost
        if hasattr(message, "step"):
            self._frame_bytes = len(message.data)
            self._trial.on_frame(now, lost)
        self.skipped += self._frames.put(message, now, lost > 0)

    def _receive_witness(self, _: Any) -> None:
        self._trial.on_witness(time.monotonic())

    def _receive_frame(self, frame: CameraFrame, arrival: float) -> None:
        self._last_frame, source = arrival, self.images.source
        if frame.damaged and source and source.type_name in RAW_TYPES:
            # Video in an Image. Not sooner: subscribing again costs the wait for a keyframe.
            self._image_depth = PACKET_DEPTH
        self._on_frame(frame, arrival)

    def _receive_info(self, info: CameraInfo) -> None:
        self._last_info = time.monotonic()
        self._frame_bytes = self._frame_bytes or 3 * info.width * info.height
        self._on_info(info)


def _may_hold_video(type_name: str) -> bool:
    """Drivers define many types of their own around a packet's bytes."""
    if type_name in CAMERA_TYPES or type_name.startswith("sensor_msgs/"):
        return False
    kind = message_class(type_name)
    return kind is None or kind.get_fields_and_field_types().get("data") == "sequence<uint8>"


def _info_sources(node: Node, image_topic: str, name: str) -> list[Topic]:
    """CameraInfo follows a remapped image, unless it is remapped itself."""
    if node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True):
        return [Topic(name, CAMERA_INFO, INFO_DEPTH)]
    return [
        Topic(one, CAMERA_INFO, INFO_DEPTH) for one in (beside(image_topic, "camera_info"), name)
    ]


def _explain_types(topic: str, types: set[str]) -> str:
    names = " and ".join(sorted(types))
    if types.issubset(CAMERA_TYPES):
        return f"{topic} carries {names}: check image_topic, and set transport to auto"
    return f"{topic} carries {names}, not an Image, a CompressedImage or video"


def _explain_absence(node: Node, topic: str) -> str:
    cameras = [
        name
        for name, types in node.get_topic_names_and_types()
        if set(types).intersection(CAMERA_TYPES) and "/enhanced/" not in name
        if node.count_publishers(name)
    ]
    similar = difflib.get_close_matches(topic, cameras, MAX_SUGGESTIONS, cutoff=0)
    return f"no publisher on {topic}" + (f"; similar topics: {', '.join(similar)}" * bool(similar))
