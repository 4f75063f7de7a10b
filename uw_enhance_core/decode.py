"""Turn a camera's image message into a frame. It reads fields only, so it needs no ROS."""

from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from .errors import EnhanceError, unknown_choice
from .frames import Frame, check_size


class ImageMessage(Protocol):
    width: int
    height: int
    step: int
    encoding: str
    data: Any  # any buffer of bytes


class _Layout(NamedTuple):
    bytes_per_pixel: int
    decoded_as: str
    conversion: int | None = None


LAYOUTS = {
    "rgb8": _Layout(3, "rgb8"),
    "bgr8": _Layout(3, "bgr8"),
    "mono8": _Layout(1, "mono8"),
    "8UC3": _Layout(3, "bgr8"),  # OpenCV's order: such drivers publish its arrays as they are
    "8UC1": _Layout(1, "mono8"),
    "rgba8": _Layout(4, "rgb8", cv2.COLOR_RGBA2RGB),
    "bgra8": _Layout(4, "bgr8", cv2.COLOR_BGRA2BGR),
    "yuv422": _Layout(2, "bgr8", cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": _Layout(2, "bgr8", cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": _Layout(2, "bgr8", cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": _Layout(2, "bgr8", cv2.COLOR_YUV2BGR_YUY2),
    # OpenCV names a Bayer pattern from its second row and column.
    "bayer_rggb8": _Layout(1, "bgr8", cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": _Layout(1, "bgr8", cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": _Layout(1, "bgr8", cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": _Layout(1, "bgr8", cv2.COLOR_BayerGB2BGR),
}


def decode_image(message: ImageMessage) -> tuple[Frame, str]:
    """The frame, which may share the message's memory, and its encoding: rgb8, bgr8 or mono8."""
    layout = LAYOUTS.get(message.encoding)
    if layout is None:
        raise unknown_choice("image encoding", message.encoding, LAYOUTS)
    width, height, step = message.width, message.height, message.step
    check_size(width, height)
    row_bytes = width * layout.bytes_per_pixel
    data = np.frombuffer(message.data, np.uint8)
    name = f"a {width}x{height} {message.encoding} image"
    if step < row_bytes:
        raise EnhanceError(f"{name} needs a step of at least {row_bytes}, not {step}")
    if data.size < step * height:
        raise EnhanceError(f"{name} needs {step * height} bytes, and has {data.size}")
    frame = data[: step * height].reshape(height, step)[:, :row_bytes]
    if layout.bytes_per_pixel > 1:
        frame = frame.reshape(height, width, layout.bytes_per_pixel)
    if layout.conversion is not None:
        try:
            frame = cv2.cvtColor(frame, layout.conversion)
        except cv2.error as error:
            raise EnhanceError(f"{name} is not a size that this encoding can have") from error
    return frame, layout.decoded_as
