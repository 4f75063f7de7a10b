"""Rewrite a video frame by frame."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import av
import numpy as np
from tqdm import tqdm

from ..errors import EnhanceError
from ..frames import Frame, check_size
from .video_writer import VideoWriter

END_TOLERANCE = 1.0  # seconds by which a whole file may fall short of its stated duration

Transform = Callable[[Frame, float], Frame]  # an upright RGB frame and its time in seconds


def rewrite_video(source: Path, target: Path, transform: Transform) -> bool:
    """Write every frame that can be read. Returns False if the source is damaged or cut short."""
    try:
        # A playlist saved under a video's name must not make FFmpeg open the network.
        with av.open(
            str(source.absolute()),
            options={"protocol_whitelist": "file"},
            metadata_errors="replace",
        ) as container:
            reader = _Reader(container)
            with av.open(str(target.absolute()), "w") as output:
                output.metadata.update(container.metadata)
                _rewrite(reader, VideoWriter(output, container, target.suffix.lower()), transform)
    except av.FFmpegError as error:
        raise EnhanceError(f"cannot be converted as a video ({error.strerror})") from error
    return reader.whole


def _rewrite(reader: "_Reader", writer: VideoWriter, transform: Transform) -> None:
    converter = av.video.reformatter.VideoReformatter()
    progress = tqdm(total=reader.video.frames or None, unit="frame", disable=None, leave=False)
    # Writing overlaps with decoding and enhancing the next frame.
    with progress, ThreadPoolExecutor(1) as thread:
        writing: Future[None] = thread.submit(lambda: None)
        size = None
        for item in reader:
            if isinstance(item, av.VideoFrame):
                size = size or (item.width, item.height)  # a video has one size: its first frame's
                rgb = converter.reformat(item, *size, "rgb24").to_ndarray()
                result = transform(np.rot90(rgb, round(item.rotation / 90)), item.time)
                writing.result()
                writing = thread.submit(writer.write_frame, result, item)
                progress.update()
            else:
                writing.result()
                writing = thread.submit(writer.write_sound, item)
        writing.result()
    writer.finish()


class _Reader:
    """Yields decoded frames whose times rise, and sound packets, in the file's order."""

    def __init__(self, container: Any) -> None:
        if not container.streams.video:
            raise EnhanceError("it holds no video")
        self._container, self.video = container, container.streams.video[0]
        check_size(self.video.width, self.video.height)
        # Not frame threads: they swallow decoding errors, and the frames around them.
        self.video.thread_type = "SLICE"
        self.whole = True
        self._last_time: int | None = None

    def __iter__(self) -> Iterator[Any]:
        reached = 0.0
        for packet in self._container.demux():
            self.whole &= not packet.is_corrupt
            if packet.pts is not None:
                reached = max(reached, (packet.pts + (packet.duration or 0)) * packet.time_base)
            if packet.stream is self.video:
                yield from self._decode(packet)
            elif packet.stream.type == "audio" and packet.size:
                yield packet
        if self._last_time is None:
            raise EnhanceError("it holds no frame that can be decoded")
        if reached:
            self.whole &= reached > (self._container.duration or 0) / av.time_base - END_TOLERANCE

    def _decode(self, packet: Any) -> Iterator[Any]:
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            self.whole = False
            return
        for frame in frames:
            self.whole &= not frame.is_corrupt
            # AVI stores only the decoding order.
            time = frame.dts if self._container.format.name == "avi" else frame.pts
            if self._last_time is not None and (time is None or time <= self._last_time):
                period = 1 / ((self.video.guessed_rate or 30) * self.video.time_base)
                time = self._last_time + max(1, round(period))
            frame.pts = self._last_time = time or 0
            frame.time_base = self.video.time_base
            yield frame
