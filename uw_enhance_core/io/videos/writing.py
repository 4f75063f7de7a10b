"""Rewrite a video frame by frame, keeping its other tracks and all that it says about itself."""

import contextlib
import mimetypes
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from tqdm import tqdm

from ...errors import EnhanceError
from ...frames import Frame
from ..overlap import overlapped
from .contents import Contents, codec_of, is_unpacked, lasting_tags, missing_tags
from .file_types import FILE_TYPES, IN_BLU_RAY, MATROSKA, MOV, MP4, MPEG, TIMECODE, FileType
from .mp4_boxes import copy_descriptions
from .reading import FilePicture, VideoReader, bits_of, open_video, side_data
from .track_encoder import TrackEncoder

# MP4 has places for these. Any other tag makes it store them all in QuickTime's way.
MP4_TAGS = {"title", "artist", "comment", "copyright", "date", "location", "creation_time"}
FRAME_FLAGS = {  # named if the new file lacks them
    "SPHERICAL": "360° projection",
    "STEREO3D": "stereo layout",
    "MASTERING_DISPLAY_METADATA": "HDR's mastering display",
    "CONTENT_LIGHT_LEVEL": "HDR's light levels",
    "DYNAMIC_HDR_PLUS": "HDR10+ data",
    "DOVI_METADATA": "Dolby Vision data",
    "A53_CC": "captions",
}

Transform = Callable[[Frame, float], Frame]  # an upright RGB frame and its time in seconds


class Rewritten(NamedTuple):
    whole: bool  # False if the source is damaged or cut short
    left_out: list[str]  # what the new file had no place for


def rewrite_video(
    source: Path, target: Path, transform_for: Callable[[int], Transform], side_by_side: bool
) -> Rewritten:
    """Write every frame that can be read. `transform_for` takes the index of a video stream.

    With `side_by_side`, the transforms return frames of twice the width.
    """
    kind = FILE_TYPES[suffix := target.suffix.lower()]
    with open_video(source) as container:
        contents = Contents(source, container)
        left_out = contents.fit(suffix)
        transforms = {index: transform_for(index) for index in contents.pictures}
        reader = VideoReader(container, list(transforms), [one.index for one in contents.others])
        options = _muxer_options(contents, kind, suffix)
        try:
            with av.open(str(target.absolute()), "w", kind.muxer, None, options) as output:
                writer = VideoWriter(output, contents, kind, side_by_side)
                _rewrite(reader, writer, transforms)
        except OSError:
            raise  # such as a full disk
        except av.FFmpegError as error:
            hint = f"; try a {source.suffix} or .mkv output" * (suffix != source.suffix.lower())
            raise EnhanceError(f"cannot be converted ({error.strerror}){hint}") from error
        if writer.stays_mp4:
            data = [stream.id for stream in contents.others if stream.type == "data"]
            copy_descriptions(source, target, data, same_shape=not side_by_side)
        return Rewritten(reader.whole, left_out + writer.missing_from(target))


def _muxer_options(contents: Contents, kind: FileType, suffix: str) -> dict[str, str]:
    if kind not in (MP4, MOV):
        # Blu-ray's form gives AAC and data no type that players know, so it is not the default.
        names = {codec_of(stream) for stream in contents.others}
        blu_ray = suffix != ".ts" and names <= set(IN_BLU_RAY)
        return {"mpegts_m2ts_mode": str(int(blu_ray))} if kind.muxer == "mpegts" else {}
    if contents.is_mp4:
        return {"use_stream_ids_as_track_ids": "1"}
    unusual = {key.lower() for key in lasting_tags(contents.container)} - {TIMECODE, *MP4_TAGS}
    return {"movflags": "use_metadata_tags"} if unusual else {}


class VideoWriter:
    """Gives a new file the streams of the old one, in their order."""

    def __init__(self, output: Any, contents: Contents, kind: FileType, side_by_side: bool) -> None:
        self._output, self._contents, self._side_by_side = output, contents, side_by_side
        source, self._kind = contents.container, kind
        self.stays_mp4 = contents.is_mp4 and kind in (MP4, MOV)
        # AVI has no start time: every stream begins at zero.
        self._start = Fraction(source.start_time or 0, av.time_base) * (kind.muxer == "avi")
        self.encoders: dict[int, TrackEncoder] = {}
        self._copies: dict[int, Any] = {}
        for stream in source.streams:
            if frames := contents.pictures.get(stream.index):
                encoder = TrackEncoder(output, stream, frames, kind, side_by_side)
                if kind == MPEG and contents.timecode:
                    encoder.stream.codec_context.options["gop_timecode"] = contents.timecode
                self.encoders[stream.index] = encoder
                self._describe(encoder.stream, stream)
            elif stream in contents.others:
                self._copies[stream.index] = self._describe(self._add_copy(stream), stream)
        output.metadata.update(lasting_tags(source))
        if contents.timecode:
            output.metadata[TIMECODE] = contents.timecode
        output.set_chapters(source.chapters())
        self._add_covers()

    def write_frame(self, picture: FilePicture) -> None:
        encoder = self.encoders[picture.stream]
        self._output.mux(encoder.encode(picture.pixels, self._time_of(picture.pixels)))

    def write_packet(self, packet: Any) -> None:
        if is_unpacked(packet.stream, self._kind):
            copy = self._copies[packet.stream.index]
            with contextlib.suppress(av.InvalidDataError):  # the reader names a packet that is cut
                for sound in packet.decode():
                    self._output.mux(copy.encode(sound))
            return
        shift = packet.pts - self._time_of(packet)
        packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
        packet.stream = self._copies[packet.stream.index]
        self._output.mux(packet)

    def finish(self) -> None:
        for encoder in self.encoders.values():
            self._output.mux(encoder.stream.encode(None))

    def missing_from(self, target: Path) -> list[str]:
        """What the finished file does not say, though its source does."""
        source, pictures = self._contents.container, self._contents.pictures
        streams = [source.streams[index] for index in (*self.encoders, *self._copies)]
        first = next(iter(pictures.values()))[0]
        flags = FRAME_FLAGS.keys() & side_data(first).keys()
        lost = ["transparency" for part in first.format.components if part.is_alpha]
        if bits_of(first) > (bits := next(iter(self.encoders.values())).max_bits):
            lost.append(f"the bits beyond {bits}")
        with open_video(target) as copy:
            if flags:
                flags -= side_data(next(iter(VideoReader(copy))).pixels).keys()
            tags = [f"tag {name!r}" for name in missing_tags([source, *streams], copy)]
        return tags + lost + [FRAME_FLAGS[flag] for flag in sorted(flags)]

    def _time_of(self, item: Any) -> int:
        return item.pts - round(self._start / item.time_base)

    def _add_copy(self, stream: Any) -> Any:
        if is_unpacked(stream, self._kind):
            sound = stream.codec_context
            return self._output.add_stream("pcm_s16le", sound.sample_rate, layout=sound.layout)
        if not (stream.type == "data" and self._output.format.name == "mp4"):
            return self._output.add_stream_from_template(stream, opaque=True)
        # This muxer takes no other kind. `copy_descriptions` puts the true one in its place.
        copy = self._output.add_data_stream("bin_data")
        copy.time_base = stream.time_base
        return copy

    def _describe(self, copy: Any, stream: Any) -> Any:
        copy.metadata.update(lasting_tags(stream))
        if self._side_by_side:
            copy.metadata.pop("stereo_mode", None)
        copy.disposition = stream.disposition.value
        if self.stays_mp4:
            copy.id = stream.id
        return copy

    def _add_covers(self) -> None:
        packets = []
        for index, data in () if self.stays_mp4 else self._contents.covers.items():
            cover = self._contents.container.streams[index]
            if self._kind == MATROSKA:
                usual = "cover.png" if cover.codec_context.name == "png" else "cover.jpg"
                name = cover.metadata.get("filename", usual)
                media_type = cover.metadata.get("mimetype") or mimetypes.guess_type(usual)[0]
                self._output.add_attachment(name, media_type, data)
            else:
                packets.append(packet := av.Packet(data))
                packet.stream, packet.pts = self._describe(self._add_copy(cover), cover), 0
        self._output.mux(packets)


def _rewrite(reader: VideoReader, writer: VideoWriter, transforms: dict[int, Transform]) -> None:
    def restore(item: Any) -> Any:
        """In one step, so that the large RGB frames are still in the cache when they are read."""
        if not isinstance(item, FilePicture):
            return item
        encoder, original = writer.encoders[item.stream], item.pixels
        rgb = transforms[item.stream](encoder.upright_rgb(original), original.time)
        return item._replace(pixels=encoder.to_yuv(rgb, original))

    progress = tqdm(total=reader.stated_frames or None, unit="frame", disable=None, leave=False)
    # The first step gives the reader a thread of its own.
    with progress, overlapped(reader, lambda item: item, restore) as items:
        for item in items:
            if isinstance(item, FilePicture):
                writer.write_frame(item)
                progress.update()
            else:
                writer.write_packet(item)
    writer.finish()
