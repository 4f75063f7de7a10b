"""Frames and stamps as ROS messages."""

from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from uw_enhance_core.frames import Frame


def image_message(frame: Frame, encoding: str, header: Header) -> Image:
    height, width = frame.shape[:2]
    message = Image(
        header=header, height=height, width=width, encoding=encoding, step=frame.nbytes // height
    )
    # Assigning to `data` checks each byte in Python, a thousand times slower.
    message.data.frombytes(frame.reshape(-1).data)
    return message


def seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec * 1e-9
