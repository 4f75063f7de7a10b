"""The names and types that cameras' topics go by. The launch file imports this."""

import posixpath
import re

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
FOXGLOVE_FIELDS = "builtin_interfaces/Time timestamp\nstring frame_id\n"
RAW_TYPES = IMAGE, "foxglove_msgs/msg/RawImage"
# For bags that hold no definitions.
OTHER_CAMERA_TYPES = {
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\n"
        "uint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data"
    ),
    "foxglove_msgs/msg/CompressedVideo": FOXGLOVE_FIELDS + "uint8[] data\nstring format",
    "foxglove_msgs/msg/CompressedImage": FOXGLOVE_FIELDS + "uint8[] data\nstring format",
    "foxglove_msgs/msg/RawImage": (
        FOXGLOVE_FIELDS + "uint32 width\nuint32 height\nstring encoding\nuint32 step\nuint8[] data"
    ),
}
CAMERA_TYPES = (IMAGE, COMPRESSED_IMAGE, *OTHER_CAMERA_TYPES)
COMPRESSED = "/compressed"
TRANSPORT = re.compile(
    r"/(compressed|compressedDepth|ffmpeg|foxglove|zstd)$|(?<=image_raw)/h26[45]$"
)


def camera_of(topic: str) -> str:
    """The image topic without the transport that it is sent in."""
    return TRANSPORT.sub("", topic)


def beside(topic: str, name: str) -> str:
    """The topic called `name` in a camera's namespace."""
    namespace, slash, _ = camera_of(topic).rpartition("/")
    return namespace + slash + name


def compressed_topics(raw: str) -> list[str]:
    """Where the camera of this raw topic may send JPEG or video, in our order of preference."""
    topics = [raw + suffix for suffix in (COMPRESSED, "/ffmpeg", "/foxglove", "/h264", "/h265")]
    is_isaacs = posixpath.basename(raw) == "image_raw"
    return topics + [beside(raw, "image_compressed")] * is_isaacs
