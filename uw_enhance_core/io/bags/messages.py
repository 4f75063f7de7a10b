"""The few message types that are looked into. All others stay bytes."""

import functools
import re
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ...errors import EnhanceError
from ..messages import stamp_and_frame_id
from ..topics import CAMERA_TYPES, OTHER_CAMERA_TYPES
from .records import HASH_KEY, QOS_KEY, Channel, Record

BYTES_FIELD = re.compile(rb"^\s*(uint8|byte|char)\[\]\s+data\b", re.MULTILINE)
STORES = {"cdr": Stores.ROS2_HUMBLE, "ros1": Stores.ROS1_NOETIC}


def type_of(channel: Channel) -> str:
    """The type as ROS 2 spells it, or nothing if the channel is not ROS's."""
    return _ros2_name(channel.type) if channel.encoding in STORES else ""


@functools.lru_cache(4096)
def _ros2_name(recorded: str) -> str:
    """Foxglove's SDK, and so BlueOS, writes `foxglove.CompressedVideo`."""
    parts = re.split("[/.:]+", recorded)
    return f"{'foxglove_msgs' if parts[0] == 'foxglove' else parts[0]}/msg/{parts[-1]}"


def might_be_video(channel: Channel) -> bool:
    """Drivers define many types of their own around a packet's bytes."""
    name = type_of(channel)
    if not name or name in CAMERA_TYPES or name.startswith("sensor_msgs/"):
        return False
    return bool(BYTES_FIELD.search(definition_of(channel)[1].partition(b"\n===")[0]))


@functools.cache
def typestore(encoding: str) -> Any:
    return get_typestore(STORES[encoding])


@functools.cache
def _typestore_with(encoding: str, name: str, definition: bytes) -> Any:
    store = get_typestore(STORES[encoding])
    types = get_types_from_msg(definition.decode(errors="replace"), name)
    store.register({one: fields for one, fields in types.items() if one not in store.types})
    return store


def parse(record: Record) -> Any:
    """The message. Its pixels share the record's memory."""
    channel, name = record.channel, type_of(record.channel)
    try:
        store = typestore(channel.encoding)
        if name not in store.types:  # the bag's own first: fields change between releases
            own = channel.definition if channel.definition_encoding.endswith("msg") else b""
            store = _typestore_with(
                channel.encoding, name, own or OTHER_CAMERA_TYPES[name].encode()
            )
        return getattr(store, f"deserialize_{channel.encoding}")(record.data, name)
    except Exception as error:  # rosbags generates its parsers, and lets their errors through
        raise EnhanceError(f"a message on {channel.topic} is not a valid {channel.type}") from error


def serialize(message: Any, channel: Channel) -> memoryview:
    store = typestore(channel.encoding)
    return getattr(store, f"serialize_{channel.encoding}")(message, type_of(channel))


def header_of(message: Any, record: Record) -> Any:
    """A message with no time of its own gets the recorder's."""
    types, found = typestore(record.channel.encoding).types, getattr(message, "header", message)
    if getattr(found, "__msgtype__", "") == "std_msgs/msg/Header":
        return found
    stamp, frame_id = stamp_and_frame_id(message)
    stamp = stamp or types["builtin_interfaces/msg/Time"](*divmod(record.time, 10**9))
    sequence = {"seq": 0} if record.channel.encoding == "ros1" else {}
    return types["std_msgs/msg/Header"](**sequence, stamp=stamp, frame_id=frame_id)


def nanoseconds(stamp: Any) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def as_cdr(record: Record) -> bytes:
    """A valid message of a standard type, as ROS 2 sends it."""
    parse(record)
    if record.channel.encoding == "ros1":
        return bytes(typestore("cdr").ros1_to_cdr(record.data, type_of(record.channel)))
    return bytes(record.data)


def new_message(channel: Channel, *fields: Any) -> Any:
    return typestore(channel.encoding).types[type_of(channel)](*fields)


def new_channel(topic: str, name: str, encoding: str) -> Channel:
    store = typestore(encoding)
    if encoding == "cdr":
        return Channel(topic, name, encoding, ((QOS_KEY, ""), (HASH_KEY, store.hash_rihs01(name))))
    text, checksum = store.generate_msgdef(name)
    details = (("md5sum", checksum),)
    return Channel(topic, name.replace("/msg/", "/"), encoding, details, "ros1msg", text.encode())


def definition_of(channel: Channel) -> tuple[str, bytes]:
    """The definition's encoding and text. A standard type gets one if none was recorded."""
    if channel.definition or channel.encoding != "cdr":
        return channel.definition_encoding, channel.definition
    if channel.type not in typestore("cdr").types:
        return "", b""
    return "ros2msg", typestore("cdr").generate_msgdef(channel.type, ros_version=2)[0].encode()
