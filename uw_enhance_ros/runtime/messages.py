"""Frames, stamps and figures as ROS messages."""

from collections.abc import Mapping

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import KeyValue
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from uw_enhance_core.frames import Frame
from uw_enhance_core.io.codecs import write_jpeg


def image_message(frame: Frame, encoding: str, header: Header) -> Image:
    height, width = frame.shape[:2]
    message = Image(
        header=header, height=height, width=width, encoding=encoding, step=frame.nbytes // height
    )
    # Assigning to `data` checks each byte in Python, a thousand times slower.
    message.data.frombytes(frame.ravel().data)
    return message


def jpeg_message(frame: Frame, encoding: str, header: Header, quality: int) -> CompressedImage:
    format, data = write_jpeg(frame, encoding == "bgr8", quality)
    message = CompressedImage(header=header, format=format)
    message.data.frombytes(data)
    return message


def key_values(values: Mapping[str, object]) -> list[KeyValue]:
    return [
        KeyValue(key=key, value=str(round(value, 3) if isinstance(value, float) else value))
        for key, value in values.items()
    ]


def seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec * 1e-9
