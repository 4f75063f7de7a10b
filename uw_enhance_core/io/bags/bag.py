"""One recording, read as a stream; and which of its topics are cameras."""

import contextlib
import functools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...errors import EnhanceError, unknown_choice
from ..bitstreams import is_video, stated_codec, unit_heads, with_start_codes
from ..files import visible_files
from ..messages import label_of
from ..topics import CAMERA_INFO, CAMERA_TYPES, RAW_TYPES, beside, camera_of
from .finding import bag_files
from .frames import BagFrame, CameraStream
from .messages import might_be_video, parse, type_of
from .records import DAMAGE, Channel, Record
from .storage import count_messages, in_order, note, read_records, stem_and_format, unpacked

FULL_RATE = 0.9  # a camera's raw topic is preferred if it has this share of the frames
OWN_OUTPUT = re.compile(r"(^|/)enhanced(_\d+)?/(image|features|comparison)(/compressed)?$")
OWN_FILE = re.compile(r"^metadata\.yaml$|\.db3-(wal|shm|journal)$")
DEPTH_WORDS = re.compile("depth|disparity", re.IGNORECASE)


class Bag:
    """`damage` holds sentences for the user, and is complete once the bag has been read through."""

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self.files, missing = bag_files(self.path)
        self.damage = [f"A part of the recording is missing: {name}." for name in missing]

    @functools.cached_property
    def counts(self) -> Counter[Channel]:
        """The number of messages on each channel."""
        counts: Counter[Channel] = Counter()
        for file in self.files:
            counts.update(count_messages(file, self.damage))
        if not counts.total():
            cause = "is damaged from its start, or is not a bag" if self.damage else "is empty"
            raise EnhanceError(f"{self.files[0]} {cause}")
        return counts

    @functools.cached_property
    def camera_types(self) -> set[str]:
        """The known types, and any other whose messages are unmistakably H.264 or H.265."""
        unseen = {channel.topic for channel in +self.counts if might_be_video(channel)}
        types, records = set(CAMERA_TYPES), self.records(frozenset(unseen))
        while unseen and (record := next(records, None)):
            if record.channel.topic in unseen:
                data = b""
                with contextlib.suppress(AttributeError, EnhanceError):
                    data = with_start_codes(bytes(parse(record).data))
                if is_video(memoryview(data), could_be_pixels=False):
                    if not stated_codec(unit_heads(data)):
                        continue  # until a keyframe
                    types.add(type_of(record.channel))
                unseen.remove(record.channel.topic)
        return types

    def other_files(self) -> list[Path]:
        """What lies in the bag's folder, and is no part of it."""
        files = visible_files(self.path, refused=[]) if self.path.is_dir() else []
        return [
            one for one in files if not stem_and_format(one)[1] and not OWN_FILE.search(one.name)
        ]

    def topics(self, *types: str) -> Counter[str]:
        """The topics of these types that hold messages, and how many."""
        topics: Counter[str] = Counter()
        for channel, count in self.counts.items():
            if count and type_of(channel) in types:
                topics[channel.topic] += count
        return topics

    def cameras(self) -> list[str]:
        """One topic for each camera. Depth images and our own outputs are left out."""
        topics, raw = self.topics(*self.camera_types), self.topics(*RAW_TYPES)
        pictures = [topic for topic in topics if not OWN_OUTPUT.search(topic)]
        depth = self._depth_topics(pictures)
        forms: dict[str, list[str]] = {}
        for topic in sorted(set(pictures) - depth):
            forms.setdefault(camera_of(topic), []).append(topic)
        if not forms:
            held = ", ".join(sorted({channel.topic for channel in +self.counts}))
            raise EnhanceError(f"{self.path} holds no camera topic; it has: {held}")
        return [
            max(group, key=lambda topic: topics[topic] / (FULL_RATE if topic in raw else 1))
            for group in forms.values()
        ]

    def camera_topic(self, wanted: str | None = None, *, besides: str | None = None) -> str:
        """The topic that `wanted` means, or else the only camera other than `besides`."""
        if wanted:
            topics = sorted(self.topics(*self.camera_types))
            for name in (str, camera_of):
                for topic in topics:
                    if name(topic).strip("/") == wanted.strip().strip("/"):
                        return topic
            raise unknown_choice("camera topic", wanted, topics or self.cameras())
        other = camera_of(self.camera_topic(besides)) if besides else None
        cameras = [topic for topic in self.cameras() if camera_of(topic) != other]
        if not cameras:
            raise EnhanceError(f"{self.path} holds no camera besides {besides}")
        if len(cameras) > 1:
            raise EnhanceError(
                f"{self.path} has several cameras; choose from: {', '.join(cameras)}"
            )
        return cameras[0]

    def info_topic(self, topic: str) -> str | None:
        """Where a camera's CameraInfo was recorded, if it was."""
        names = beside(topic, "camera_info"), f"{camera_of(topic)}/camera_info"
        return next((name for name in names if name in self.topics(CAMERA_INFO)), None)

    def frames(self, topics: Sequence[str], bit_depth: int = 0) -> Iterator[BagFrame]:
        return (item for item in self.read(topics, (), bit_depth) if isinstance(item, BagFrame))

    def read(
        self, cameras: Sequence[str], others: Collection[str] | None, bit_depth: int = 0
    ) -> Iterator[Record | BagFrame]:
        """The messages of `cameras` and `others` (None for all), and the cameras' frames."""
        streams = {topic: CameraStream(bit_depth) for topic in cameras}
        for record in self.records(None if others is None else {*cameras, *others}):
            yield record
            if record.channel.topic in streams and self._is_camera(record.channel):
                yield from streams[record.channel.topic].read(record)
        for topic, stream in streams.items():
            yield from stream.finish()
            if stream.video.awaits_keyframe:
                note(self.damage, f"{topic} holds no keyframe, so its video cannot be decoded.")
            if lost := stream.video.missing:
                note(self.damage, f"{lost:,} frame(s) of {topic} need video data that is missing.")

    def records(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        records = (record for file in self.files for record in read_records(file, self.damage))
        wanted = (record for record in records if topics is None or record.channel.topic in topics)
        for record in in_order(wanted):
            try:
                yield unpacked(record)
            except DAMAGE:
                note(self.damage, f"Some messages on {record.channel.topic} are damaged.")

    def _is_camera(self, channel: Channel) -> bool:
        return type_of(channel) in CAMERA_TYPES or type_of(channel) in self.camera_types

    def _depth_topics(self, topics: list[str]) -> set[str]:
        unseen = {topic for topic in topics if len(topics) > 1 or DEPTH_WORDS.search(topic)}
        depth, records = set(), self.records(frozenset(unseen))
        while unseen and (record := next(records, None)):
            if (topic := record.channel.topic) in unseen:
                with contextlib.suppress(EnhanceError):
                    depth |= {topic} if is_depth(topic, parse(record)) else set()
                    unseen.remove(topic)
        return depth


def is_depth(topic: str, message: Any) -> bool:
    """The name is not enough: a depth camera also has a colour picture."""
    form = label_of(message)
    if "compressedDepth" in form or form.startswith(("32F", "64F")):
        return True
    return form.startswith(("16UC1", "mono16")) and bool(DEPTH_WORDS.search(topic))
