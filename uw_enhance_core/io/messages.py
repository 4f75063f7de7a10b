"""Turn a camera's image message into a frame. It reads fields only, so it needs no ROS."""

import functools
import re
from collections import defaultdict
from fractions import Fraction
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..errors import EnhanceError, unknown_choice
from ..frames import Frame, check_size
from ..support.checks import is_whole
from .bitstreams import is_video
from .codecs import SIGNATURE, read_compressed
from .stream_depth import StreamDepth

# OpenCV names a Bayer pattern from its second row and column.
MOSAICS = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
# These have a chroma plane below the luma plane.
BYTES_PER_PIXEL = {"nv12": Fraction(3, 2), "nv21": Fraction(3, 2), "nv24": Fraction(3)}
# BT.601 in video range, as OpenCV reads the other YUV encodings.
_YUV_GAINS = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
YUV_TO_BGR = np.column_stack([_YUV_GAINS, -_YUV_GAINS @ (16, 128, 128)])
PAGE = 4096  # bytes; a driver's buffer may be rounded up to it
MAX_PIXEL_BYTES, MIN_ROW_BYTES = 8, 128
# By FFmpeg's name for the decoder. ffmpeg_image_transport names the encoder, such as hevc_nvenc.
VIDEO_CODECS = {"h264": "264|avc", "hevc": "265|hevc", "vp9": "vp9", "libdav1d": "av1"}


class Decoded(NamedTuple):
    frame: Frame  # may share the message's memory; uint16 fills the whole 16-bit range
    bgr: bool

    @property
    def encoding(self) -> str:
        """What the 8-bit result is published as."""
        return "mono8" if self.frame.ndim == 2 else "bgr8" if self.bgr else "rgb8"


def label_of(message: Any) -> str:
    """What a message says that it holds."""
    return str(getattr(message, "format", None) or getattr(message, "encoding", ""))


def stamp_and_frame_id(message: Any) -> tuple[Any, str]:
    """Foxglove's types have a header's fields loose, and some types have no stamp: None."""
    found = getattr(message, "header", message)
    stamps = (getattr(found, name, None) for name in ("timestamp", "stamp"))
    stamp = next((one for one in stamps if hasattr(one, "nanosec")), None)
    return stamp, str(getattr(found, "frame_id", ""))


def video_codec(message: Any) -> str | None:
    """The codec to give `PacketDecoder`, or None if this is a picture for `ImageDecoder`.

    Drivers put either in any type of message, so the bytes count for more than the label.
    """
    data, label = memoryview(message.data).cast("B"), label_of(message)
    if SIGNATURE.match(data):
        return None
    return _codec_named(label) or ("h264" if is_video(data, _could_be_pixels(message)) else None)


@functools.lru_cache(16)
def _codec_named(label: str) -> str | None:
    named = (name for name, words in VIDEO_CODECS.items() if re.search(words, label, re.IGNORECASE))
    return next(named, None)


def _could_be_pixels(message: Any) -> bool:
    raw = hasattr(message, "step") and _encoding_of(message) in LAYOUTS
    return raw and len(message.data) >= max(message.step, message.width) * message.height > 0


def _encoding_of(message: Any) -> str:
    return _SPELLINGS.get(label_of(message).strip().lower(), label_of(message))


class ImageDecoder:
    """Decodes one stream of sensor_msgs Image or CompressedImage, from rclpy or from a bag.

    `bit_depth` is how many bits of a 16-bit image are used. With 0, it is found from the values,
    for each encoding.
    """

    def __init__(self, bit_depth: int = 0) -> None:
        if not is_whole(bit_depth) or (bit_depth and not 8 <= bit_depth <= 16):
            raise EnhanceError(f"bit_depth must be 8 to 16, or 0 to find it, not {bit_depth!r}")
        self._stated_depth = int(bit_depth)
        self._found_depths: dict[str, StreamDepth] = defaultdict(StreamDepth)
        self.depth: int | None = None  # of the last frame

    def __call__(self, message: Any) -> Decoded:
        encoding, (frame, bgr) = _read(message)
        if frame.dtype == np.uint8:
            self.depth = 8
            return Decoded(frame, bgr)
        self.depth, white = self._stated_depth, 2.0**self._stated_depth - 1
        if not self._stated_depth:
            found, (stamp, _) = self._found_depths[encoding], stamp_and_frame_id(message)
            seconds = stamp.sec + stamp.nanosec * 1e-9 if stamp else 0
            white, self.depth = found.white(frame, seconds), found.depth
        if white < 65535:
            frame = cv2.addWeighted(frame, 65535 / white, frame, 0, 0)
        return Decoded(frame, bgr)


class Layout(NamedTuple):
    channels: int
    bits: int = 8
    conversion: int | None = None
    bgr: bool = True


_IN_BOTH_DEPTHS = {
    "rgb{}": Layout(3, bgr=False),
    "bgr{}": Layout(3),
    "rgba{}": Layout(4, conversion=cv2.COLOR_RGBA2RGB, bgr=False),
    "bgra{}": Layout(4, conversion=cv2.COLOR_BGRA2BGR),
    "mono{}": Layout(1, bgr=False),
    # Drivers that name no colours publish OpenCV's arrays as they are.
    "{}UC1": Layout(1, bgr=False),
    "{}UC3": Layout(3),
    "{}UC4": Layout(4, conversion=cv2.COLOR_BGRA2BGR),
    **{name + "{}": Layout(1, conversion=code) for name, code in MOSAICS.items()},
}
LAYOUTS = {
    **{
        name.format(bits): layout._replace(bits=bits)
        for bits in (8, 16)
        for name, layout in _IN_BOTH_DEPTHS.items()
    },
    **dict.fromkeys(("yuv422", "uyvy"), Layout(2, conversion=cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), Layout(2, conversion=cv2.COLOR_YUV2BGR_YUY2)),
    "nv12": Layout(1, conversion=cv2.COLOR_YUV2BGR_NV12),
    "nv21": Layout(1, conversion=cv2.COLOR_YUV2BGR_NV21),
    "nv24": Layout(1),
}
_SPELLINGS = {name.lower(): name for name in LAYOUTS}


def _read(message: Any) -> tuple[str, tuple[Frame, bool]]:
    """The kind of pixels in a message; the frame, and whether it is BGR."""
    if video_codec(message):
        raise EnhanceError(f"a message labelled {label_of(message)!r} holds video, not a picture")
    if not hasattr(message, "step") or SIGNATURE.match(memoryview(message.data)):
        return _decompress(message)
    return message.encoding, _unpack(message)


def _unpack(message: Any) -> tuple[Frame, bool]:
    """An Image's frame with its values as they were sent, and whether it is BGR."""
    layout = LAYOUTS.get(encoding := _encoding_of(message))
    if layout is None:
        raise unknown_choice("image encoding", encoding, LAYOUTS)
    check_size(message.width, message.height)
    data = np.frombuffer(message.data, np.uint8)
    try:
        if encoding in BYTES_PER_PIXEL:
            frame = _two_planes(message, data, encoding)
        else:
            frame = _one_plane(message, data, layout)
        return _convert(frame, layout.conversion), layout.bgr
    except EnhanceError as error:
        name = f"a {message.width}x{message.height} {encoding} image"
        raise EnhanceError(f"{name} {error}") from None


def _convert(frame: Frame, conversion: int | None) -> Frame:
    if conversion is None:
        return frame
    if conversion in MOSAICS.values() and min(frame.shape) < 3:
        raise EnhanceError("is too small to hold a Bayer mosaic")
    try:
        return cv2.cvtColor(frame, conversion)
    except cv2.error as error:
        raise EnhanceError("is not a size that this encoding can have") from error


def _one_plane(message: Any, data: Frame, layout: Layout) -> Frame:
    width, height, step = message.width, message.height, message.step
    pixel_bytes = layout.channels * layout.bits // 8
    row_bytes = width * pixel_bytes
    # Drivers leave `step` unset, or give it in pixels, or for the whole picture.
    if data.size == row_bytes * height and step in (0, width, data.size):
        step = row_bytes
    frame = _rows(data, height, step, row_bytes)
    spare = data[step * height :]
    is_luma = pixel_bytes == 1 and 2 * spare.size == step * height  # of a YUV buffer
    if spare.size > max(PAGE, step * height // 4) and not is_luma and spare.any():
        raise EnhanceError(
            f"needs {step * height} bytes, and has {data.size}, so its size or encoding is wrong"
        )
    if step > row_bytes and step % width == 0:
        _check_pixel_size(data[: step * height].reshape(height, step), pixel_bytes, step // width)
    if layout.bits == 16:
        sent = frame.view(">u2" if getattr(message, "is_bigendian", False) else "<u2")
        if _is_swapped(sent, 2 * layout.channels):
            sent = sent.view(sent.dtype.newbyteorder())
        frame = np.require(sent, np.uint16, ["ALIGNED", "C"])
    return frame.reshape(message.height, -1, layout.channels) if layout.channels > 1 else frame


def _is_swapped(rows: Frame, same_colour: int) -> bool:
    """Whether `is_bigendian` is wrong. In no picture is the low byte the smooth one."""
    row = rows[len(rows) // 2]
    if row.nbytes < MIN_ROW_BYTES:
        return False
    stated, other = (
        np.median(np.abs(one[same_colour:].astype(int) - one[:-same_colour]))
        for one in (row, row.byteswap())
    )
    # Under 8-bit values that were shifted up, it is 0, or 255 where they saturate.
    return bool(other < stated / 8 and np.mean((row & 255) % 255 > 0) > 0.5 and np.ptp(row & 255))


def _check_pixel_size(rows: Frame, stated: int, possible: int) -> None:
    """Rows that seem padded may have larger pixels, and then a byte is most like one a pixel on."""
    if possible <= MAX_PIXEL_BYTES and rows.shape[1] >= MIN_ROW_BYTES:
        used = rows[:: max(1, len(rows) // 16), : rows.shape[1] * stated // possible].astype(
            np.int16
        )
        usual, other = (np.abs(used[:, n:] - used[:, :-n]).mean() for n in (stated, possible))
        if other < usual / 2:
            raise EnhanceError(f"has {possible} bytes for each pixel, so its encoding is wrong")


def _two_planes(message: Any, data: Frame, encoding: str) -> Frame:
    width, height, step = message.width, message.height, message.step or message.width
    ratio = BYTES_PER_PIXEL[encoding]
    if data.size == step * height:  # the driver made `step * height` cover the chroma too
        if step == width * ratio:
            step = width
        elif height % ratio.numerator == 0:
            height = int(height / ratio)
    if encoding == "nv24":
        _rows(data, 3 * height, step, width)
        luma = _rows(data, height, step, width)
        chroma = _rows(data[height * step :], height, 2 * step, 2 * width)
        return cv2.transform(cv2.merge([luma, chroma.reshape(height, width, 2)]), YUV_TO_BGR)
    if width % 2 or height % 2:
        raise EnhanceError("is not a size that this encoding can have")
    return _rows(data, int(height * ratio), step, width)


def _rows(data: Frame, count: int, step: int, row_bytes: int) -> Frame:
    if step < row_bytes:
        raise EnhanceError(f"needs a step of at least {row_bytes}, not {step}")
    if data.size < step * count:
        raise EnhanceError(f"needs {step * count} bytes, and has {data.size}")
    return data[: step * count].reshape(count, step)[:, :row_bytes]


def _decompress(message: Any) -> tuple[str, tuple[Frame, bool]]:
    label = label_of(message)
    if "compressedDepth" in label:
        raise EnhanceError(f"format {label!r} is a depth map, not a picture")
    frame = read_compressed(np.frombuffer(message.data, np.uint8), label)
    if frame.ndim == 3:
        return "colour", (frame, True)
    for mosaic, conversion in MOSAICS.items():
        if label.startswith(mosaic):
            return mosaic, (_convert(frame, conversion), True)
    return "mono", (frame, False)
