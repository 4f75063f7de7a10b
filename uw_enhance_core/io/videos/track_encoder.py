"""Encode a restored picture track so that a player shows it as it showed the original."""

import struct
from fractions import Fraction
from typing import Any

import av
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from ...frames import Frame
from .file_types import H264, H265, MATROSKA, MOV, MP4, MPEG2, Codec, FileType
from .reading import Orientation, bits_of, side_data, to_rgb
from .yuv import MATRICES, fill_yuv420

RGB_MATRIX, BT601_MATRIX, LIMITED_RANGE, FULL_RANGE = 0, 6, 1, 2  # FFmpeg's codes
# AVI pads with an empty frame for every tick of its clock. The others take a tick for a frame.
ONE_TICK_A_FRAME = "avi", "vob", "h264", "hevc"


class TrackEncoder:
    """Encodes one picture track at its own size, depth, colour sampling and orientation."""

    def __init__(
        self, output: Any, source: Any, frames: list[Any], kind: FileType, side_by_side: bool
    ) -> None:
        first, described = frames[0], source.codec_context
        self._size, self._deep = (first.width, first.height), bits_of(first) > 8
        self._rgb_format = "rgb48le" if self._deep else "rgb24"
        self._orientation = orientation = Orientation.of(first)
        # The sensor's pixel grid is kept where players heed the flag: calibrations refer to it.
        heeded = kind in (MP4, MOV) or (
            kind == MATROSKA and "matroska" in source.container.format.name
        )
        self._keeps_grid = not side_by_side and (heeded or not orientation.matrix)
        turned = orientation.swaps and not self._keeps_grid
        width, height = self._size[::-1] if turned else self._size
        width *= 1 + side_by_side

        interlaced = first.interlaced_frame and not turned
        # H.264 is twice as quick, and whatever played the original plays it. Only it can interlace.
        stays_h264 = interlaced or described.name == "h264"
        is_enough = not self._deep or (stays_h264 and kind.codec.max_bits > 8)
        codec = kind.codec if is_enough else kind.deep_codec or kind.codec
        self.max_bits = codec.max_bits
        # Only a frame made from the original passes on its field order, captions and time stamps.
        self._inherits = interlaced or _has_notes(frames, side_by_side)
        options, has_sei = dict(codec.options), codec.name in (H264.name, H265.name)
        if self._inherits and has_sei:
            options["udu_sei"] = "1"
        if codec == H265:
            brief = ["bframes=0"] * (len(frames) < 3)  # or x265 gives so few frames random times
            options["x265-params"] = ":".join(["log-level=none", *brief, *_light_levels(first)])
        elif interlaced and height % 4 == 0 and codec.name in (H264.name, MPEG2.name):
            options["flags"] = "+ildct"
        rate = source.guessed_rate or Fraction(30)
        self.stream = output.add_stream(codec.name, rate, options=options)
        context = self.stream.codec_context
        context.width, context.height, context.thread_type = width, height, "AUTO"
        context.pix_fmt = _pixel_format(first, width, height, codec)
        if codec == H265 and kind in (MP4, MOV):
            context.codec_tag = "hvc1"  # the only form that Apple's players take
        from_rgb = described.colorspace == RGB_MATRIX
        context.colorspace = BT601_MATRIX if from_rgb else described.colorspace
        full = first.color_range == FULL_RANGE and not from_rgb and codec != MPEG2
        context.color_range = FULL_RANGE if full else LIMITED_RANGE
        context.color_primaries, context.color_trc = described.color_primaries, described.color_trc
        if aspect := source.sample_aspect_ratio:
            context.sample_aspect_ratio = 1 / aspect if turned else aspect
        if self._keeps_grid and orientation.matrix:
            self.stream.set_display_matrix(orientation.matrix)
        clock = 1 / rate if kind.muxer in ONE_TICK_A_FRAME else source.time_base
        self._last_tick: int | None = None
        self.stream.time_base = context.time_base = clock
        is_plain = context.pix_fmt == "yuv420p" and not (self._deep or interlaced)
        self._is_usual = is_plain and context.colorspace in MATRICES and not (width | height) % 2
        self._converter, self._copier = VideoReformatter(), VideoReformatter()

    def upright_rgb(self, frame: Any) -> Frame:
        """A video has one size: its first frame's."""
        return self._orientation.apply(to_rgb(frame, self._size, self._rgb_format))

    def to_yuv(self, rgb: Frame, original: Any) -> Any:
        """The frame to `encode`, from what `upright_rgb` gave, once that is restored."""
        rgb = self._orientation.undo(rgb) if self._keeps_grid else rgb
        frame = (self._by_our_loop if self._is_usual else self._by_ffmpeg)(rgb, original)
        frame.pts, frame.time_base = original.pts, original.time_base
        return frame

    def encode(self, frame: Any, time: int) -> list[Any]:
        context = self.stream.codec_context
        tick = round(time * frame.time_base / context.time_base)
        self._last_tick = tick if self._last_tick is None else max(tick, self._last_tick + 1)
        frame.pts, frame.time_base = self._last_tick, context.time_base
        return self.stream.encode(frame)

    def _by_our_loop(self, rgb: Frame, original: Any) -> Any:
        context = self.stream.codec_context
        frame = self._new_frame(original, context.pix_fmt)
        frame.colorspace, frame.color_range = context.colorspace, context.color_range
        fill_yuv420(frame, rgb, context.colorspace, context.color_range == FULL_RANGE)
        return frame

    def _by_ffmpeg(self, rgb: Frame, original: Any) -> Any:
        context = self.stream.codec_context
        frame = self._new_frame(original, self._rgb_format)
        frame.to_ndarray()[:] = rgb
        frame.colorspace = context.colorspace  # PyAV 17 ignores BT.2020 as `dst_colorspace`
        return self._converter.reformat(
            frame, format=context.pix_fmt, dst_color_range=context.color_range
        )

    def _new_frame(self, original: Any, format: str) -> Any:
        context = self.stream.codec_context
        if not self._inherits:
            return av.VideoFrame(context.width, context.height, format)
        frame = self._copier.reformat(original, context.width, context.height, format)
        frame.make_writable()
        frame.pict_type = PictureType.NONE
        return frame


def _pixel_format(frame: Any, width: int, height: int, codec: Codec) -> str:
    form, bits = frame.format, bits_of(frame)
    grey = len(form.components) < 3 and not form.has_palette
    if codec.only_420:
        sampling = "420"
    elif width % 2 or height % 2 or (form.chroma_width(4) == 4 and not grey):
        sampling = "444"  # the others cannot hold an odd size
    else:
        sampling = "422" if form.chroma_height(4) == 4 and not grey else "420"
    return f"yuv{sampling}p" + (f"{10 if bits <= 10 else codec.max_bits}le" if bits > 8 else "")


def _has_notes(frames: list[Any], side_by_side: bool) -> bool:
    """Whether the frames carry more than their encoder's name."""
    for notes in map(side_data, frames):
        own = notes.get("SEI_UNREGISTERED", b"x26")
        if b"x26" not in own or "A53_CC" in notes or ("STEREO3D" in notes and not side_by_side):
            return True
    return False


def _light_levels(frame: Any) -> list[str]:
    """HDR10's description of the display that the video was graded on, in x265's words."""
    notes, found = side_data(frame), []
    if display := notes.get("MASTERING_DISPLAY_METADATA"):
        values = [a / (b or 1) for a, b in struct.iter_unpack("2i", display[:80])]
        red, green, blue, white = (
            f"({values[i] * 50_000:.0f},{values[i + 1] * 50_000:.0f})" for i in range(0, 8, 2)
        )
        light = f"({values[9] * 10_000:.0f},{values[8] * 10_000:.0f})"
        found.append(f"master-display=G{green}B{blue}R{red}WP{white}L{light}")
    if levels := notes.get("CONTENT_LIGHT_LEVEL"):
        found.append("max-cll={},{}".format(*struct.unpack_from("2I", levels)))
    return found
