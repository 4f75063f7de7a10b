"""Publish a frame straight from its own memory.

Through rclpy it would be copied twice before DDS sees it, and no other thread could run meanwhile.
So this fills in the message's C struct, and makes the call that rclpy would make.
"""

import ctypes
from ctypes import c_char_p, c_int32, c_size_t, c_uint8, c_uint32, c_void_p

import numpy as np
from rclpy.publisher import Publisher
from std_msgs.msg import Header

from uw_enhance_core.frames import Frame

_rcl = ctypes.CDLL("librcl.so")  # rclpy has loaded it


class _String(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("size", c_size_t), ("capacity", c_size_t))

    def __init__(self, text: str) -> None:
        super().__init__(data := text.encode(), len(data), len(data) + 1)


class _Image(ctypes.Structure):
    """sensor_msgs__msg__Image, from sensor_msgs/msg/detail/image__struct.h."""

    _fields_ = (
        ("sec", c_int32),
        ("nanosec", c_uint32),
        ("frame_id", _String),
        ("height", c_uint32),
        ("width", c_uint32),
        ("encoding", _String),
        ("is_bigendian", c_uint8),
        ("step", c_uint32),
        ("data", c_void_p),
        ("size", c_size_t),
        ("capacity", c_size_t),
        ("spare", c_uint8 * 64),  # zeros, in case a later ROS adds to the end of a sequence
    )


def publish_image(publisher: Publisher, frame: Frame, encoding: str, header: Header) -> None:
    """`publisher` must be of sensor_msgs/Image."""
    frame, stamp = np.ascontiguousarray(frame), header.stamp
    image = _Image(stamp.sec, stamp.nanosec, _String(header.frame_id), *frame.shape[:2])
    image.encoding, image.step = _String(encoding), frame.nbytes // len(frame)
    image.data, image.size, image.capacity = frame.ctypes.data, frame.nbytes, frame.nbytes
    with publisher.handle:  # so that it is not destroyed meanwhile
        if code := _rcl.rcl_publish(c_void_p(publisher.handle.pointer), ctypes.byref(image), None):
            _rcl.rcutils_reset_error()
            raise RuntimeError(f"cannot publish on {publisher.topic_name}: rcl error {code}")
