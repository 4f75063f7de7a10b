"""One camera's new topics in a bag, as the node would have published them."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import yaml

from ...errors import EnhanceError
from ...frames import to_8_bits
from ..calibration import CalibrationRelay
from ..codecs import write_jpeg
from ..messages import Decoded, video_codec
from ..topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, RAW_TYPES, beside, camera_of
from .bag import Bag
from .frames import BagFrame
from .messages import (
    nanoseconds,
    new_channel,
    new_message,
    parse,
    serialize,
    type_of,
)
from .records import DAMAGE, QOS_KEY, Channel, Record
from .storage import read_records, unpacked
from .writing import names_policies

JPEG_QUALITY = 95
# Each policy as rosbag2 spells it before Jazzy, and since.
LATCHED = {
    "history": (1, "keep_last"),
    "reliability": (1, "reliable"),
    "durability": (1, "transient_local"),
    "liveliness": (1, "automatic"),
}


def output_namespaces(bag: Bag, cameras: list[str]) -> list[str]:
    """`enhanced` beside each camera; under it, if cameras share a namespace; numbered, if taken."""
    usual = [beside(topic, "enhanced") for topic in cameras]
    recorded = [channel.topic for channel in bag.counts]
    namespaces = []
    for topic, name in zip(cameras, usual, strict=True):
        first = free = name if usual.count(name) == 1 else f"{camera_of(topic)}/enhanced"
        number = 1
        while any(taken.startswith(free + "/") for taken in recorded):
            free = f"{first}_{(number := number + 1)}"
        namespaces.append(free)
    return namespaces


def _holds_video(bag: Bag, topic: str) -> bool:
    records = (record for file in bag.files for record in read_records(file, []))
    with contextlib.suppress(*DAMAGE, StopIteration):
        first = next(record for record in records if record.channel.topic == topic)
        return video_codec(parse(unpacked(first))) is not None
    return False


def _latched(channel: Channel, named_policies: bool) -> Channel:
    """So that a subscriber that starts late still gets a calibration from the player."""
    if channel.encoding == "ros1":
        return dataclasses.replace(channel, details=(*channel.details, ("latching", "1")))
    never = {"sec": 0, "nsec": 0}
    offer = {
        **{policy: forms[named_policies] for policy, forms in LATCHED.items()},
        **{key: dict(never) for key in ("deadline", "lifespan", "liveliness_lease_duration")},
        "depth": 10,
        "avoid_ros_namespace_conventions": False,
    }
    details = {**dict(channel.details), QOS_KEY: yaml.safe_dump([offer])}
    return dataclasses.replace(channel, details=tuple(details.items()))


class CameraOutputs:
    def __init__(self, bag: Bag, topic: str, namespace: str, with_info: bool) -> None:
        source = next(channel for channel in +bag.counts if channel.topic == topic)
        self._raw = type_of(source) in RAW_TYPES and not _holds_video(bag, topic)
        name, kind = ("image", IMAGE) if self._raw else ("image/compressed", COMPRESSED_IMAGE)
        self.image = new_channel(f"{namespace}/{name}", kind, source.encoding)
        info = new_channel(f"{namespace}/camera_info", CAMERA_INFO, source.encoding)
        self._info = _latched(info, names_policies(bag.counts))
        self._info_topic = bag.info_topic(topic) if with_info else None
        self.channels = [self.image, self._info] if self._info_topic else [self.image]
        self._calibration: CalibrationRelay[tuple[Any, int], Any] = CalibrationRelay(live=False)

    def image_record(self, frame: BagFrame, picture: Decoded) -> Record:
        pixels = to_8_bits(picture.frame)
        if self._raw:
            fields = [*pixels.shape[:2], picture.encoding, 0, pixels[0].size, pixels.ravel()]
        else:
            format, data = write_jpeg(pixels, picture.bgr, JPEG_QUALITY)
            fields = [format, np.frombuffer(data, np.uint8)]
        message = new_message(self.image, frame.header, *fields)
        time = frame.record.time
        return Record(self.image, time, serialize(message, self.image), time)

    def on_record(self, record: Record) -> None:
        if record.channel.topic == self._info_topic and type_of(record.channel) == CAMERA_INFO:
            with contextlib.suppress(EnhanceError):  # the frame then gets an earlier calibration
                info = parse(record)
                self._calibration.add_info(nanoseconds(info.header.stamp), info)

    def on_frame(self, frame: BagFrame) -> Iterator[Record]:
        """The CameraInfo records of the frames before this one."""
        if self._info_topic:
            stamp, time = frame.header.stamp, frame.record.time
            yield from self._records(self._calibration.add_frame(nanoseconds(stamp), (stamp, time)))

    def settle(self) -> Iterator[Record]:
        return self._records(self._calibration.settle())

    def _records(self, settled: list[tuple[tuple[Any, int], Any]]) -> Iterator[Record]:
        for (stamp, time), info in settled:
            info = dataclasses.replace(info, header=dataclasses.replace(info.header, stamp=stamp))
            yield Record(self._info, time, serialize(info, self._info), time)
