"""Decode a camera's video packets, live or from a bag, and tell which pictures a loss smeared."""

from typing import Any, Generic, NamedTuple, TypeVar

import av

from ..frames import MAX_PIXELS
from .bitstreams import (
    SLICES,
    START,
    FrameNumbers,
    slice_starts,
    stated_codec,
    unit_heads,
    with_start_codes,
)

MAX_JOINED_BYTES = 2**26
MAX_PACKETS_IN_DECODER = 64
STEADY_STEPS = 3
SPLIT_MEMORY = 300  # pictures; more than lie between keyframes, which may be the only ones split
DECODER_OPTIONS = {
    # With more threads, a missing slice is neither noticed nor patched. A keyframe is patched from
    # the picture before it, since FFmpeg's own choice leaves streaks until the next.
    "h264": {"threads": "1", "ec": "deblock+favor_inter"},
    "hevc": {"flags": "output_corrupt"},  # or the picture freezes until the next keyframe
    "libdav1d": {"max_frame_delay": "1"},
}

Tag = TypeVar("Tag")


class Smear:
    """Which pictures rest on lost data. Packets are numbered from 1, in the order of decoding."""

    def __init__(self) -> None:
        self._frame_numbers = FrameNumbers()
        self._first_loss: int | None = None  # since the picture was last whole
        self._last_loss = 0
        self._swept_at: int | None = None

    def note_loss(self, number: int) -> None:
        """Something is missing before this packet."""
        self._first_loss = min(number, self._first_loss or number)
        self._last_loss, self._swept_at = max(self._last_loss, number), None

    def follow_h264(self, number: int, heads: list[bytes]) -> None:
        follows_gap, heals_after = self._frame_numbers.read(heads)
        if follows_gap:
            self.note_loss(number)
        if heals_after and self._first_loss is not None and self._swept_at is None:
            self._swept_at = number + heals_after

    def covers(self, number: int, frame: Any, partial: bool = False) -> bool:
        """Asked of each picture as it leaves the decoder."""
        if partial or frame.is_corrupt:
            # A keyframe that is shown later may have been decoded sooner, and still heals this.
            self._first_loss = min(number, self._first_loss or number)
            self._swept_at = None
            return True
        swept = self._swept_at is not None and number >= self._swept_at
        if swept or frame.key_frame or frame.pict_type == av.video.frame.PictureType.I:
            if number >= self._last_loss:
                self._first_loss = self._swept_at = None
            return False
        return self._first_loss is not None and number >= self._first_loss


def sequence_of(message: Any) -> int:
    """A message's number, or 0. ffmpeg_image_transport counts its packets in `pts`."""
    places = (message, "seq"), (message, "pts"), (getattr(message, "header", None), "seq")
    numbers = (getattr(owner, name, None) for owner, name in places)
    return next((number for number in numbers if isinstance(number, int)), 0)


class PacketCounter:
    """Finds gaps in a number, once it has shown that it counts packets and is not a time."""

    def __init__(self) -> None:
        self._last = self._steady_steps = 0

    def missing_before(self, number: int) -> int:
        step, self._last = number - self._last, number
        if step <= 0:  # unused, restarted, or in the order of showing
            self._steady_steps = 0
        self._steady_steps += step == 1
        return step - 1 if self._steady_steps >= STEADY_STEPS else 0


class VideoPicture(NamedTuple):
    tag: Any  # as given with the packet that the picture began in
    pixels: av.VideoFrame | None  # None if nothing could be decoded; see `videos.to_rgb`
    damaged: bool  # it may be shown, but not measured


class PacketDecoder(Generic[Tag]):
    """One stream's decoder. It may join between keyframes, and the stream may change its size.

    `split` says whether a picture's slices may come in several packets. If so, each picture waits
    for the next to begin. With None, that lasts for a while after each such packet, since a damaged
    one can pass for it.
    """

    def __init__(self, split: bool | None = None) -> None:
        self._split, self._split_until = split, 0  # the last picture that is taken to be split
        self._label = self._codec = ""
        self._decoder: Any = None
        self._smear = Smear()
        self._data = bytearray()  # the packet that is being put together
        self._has_slices = False
        self._number = 0  # of the latest picture
        self._tags: dict[int, Tag] = {}  # by number, for the pictures that have not come out
        self._partial: set[int] = set()
        self._first = 0  # the number of the first picture that came out
        self.awaits_keyframe = False
        self.missing = 0  # pictures that went in after the first keyframe and never came out

    @property
    def reorders(self) -> bool:
        """Whether pictures may be shown in another order than they are sent."""
        return bool(self._decoder and self._decoder.has_b_frames)

    def note_loss(self) -> None:
        """Call this where sequence numbers show that packets are missing before the next."""
        self._smear.note_loss(self._number + 1)

    def decode(self, data: Any, tag: Tag, codec: str, partial: bool = False) -> list[VideoPicture]:
        """The pictures that this packet completes. Bad data raises nothing.

        `codec` is h264, hevc, vp9 or libdav1d; the stream's own parameter sets overrule it.
        `partial` says that a part of this packet is known to be missing.
        """
        data, heads, pictures = bytes(data), [], []
        if not data:  # it would end the stream
            return []
        if codec in SLICES:
            heads = unit_heads(data := with_start_codes(data))
        found = stated_codec(heads) or (self._codec if codec == self._label else codec)
        if found != self._codec:
            pictures += self.finish()
            self._open(found)
        self._label = codec
        # Bytes with no unit in them are a picture that cannot be decoded.
        starts = slice_starts(self._codec, heads) if heads else [True]
        if sum(starts) > 1 and self._split is not False and not partial:  # FFmpeg would keep one
            self._split_until = self._number + sum(starts) + SPLIT_MEMORY
            units = (b"\0" + START + unit for unit in data.split(START)[1:])
            return pictures + [one for unit in units for one in self.decode(unit, tag, codec)]
        continues = bool(starts) and not starts[0]
        if continues and self._split is None and not partial:
            self._split_until = max(self._split_until, self._number + SPLIT_MEMORY)
        if self._has_slices and not continues:
            pictures += self._send()
        if len(self._data) > MAX_JOINED_BYTES:
            self._data.clear()
        if starts and not self._has_slices:
            self._number += 1
            self._tags[self._number], self._has_slices = tag, True
        if starts and partial:
            self._partial.add(self._number)
        if self._codec == "h264":
            self._smear.follow_h264(self._number + (not starts), heads)
        self._data += data
        waits = self._split or self._number <= self._split_until
        return pictures + self._send() if starts and not waits else pictures

    def finish(self) -> list[VideoPicture]:
        """The pictures that are still held. A later packet starts a new stream."""
        pictures = self._send() if self._has_slices else []
        if self._decoder is not None:
            pictures += self._pictures(None)
        self._forget(self._number)
        self._decoder, self._codec, self._label = None, "", ""
        self._data.clear()
        return pictures

    def _open(self, codec: str) -> None:
        self._decoder = av.CodecContext.create(codec, "r")
        self._decoder.options = {"max_pixels": str(MAX_PIXELS), **DECODER_OPTIONS.get(codec, {})}
        self._decoder.thread_type = "SLICE"  # frame threads add delay, and swallow errors
        self._codec, self._smear, self.awaits_keyframe = codec, Smear(), True
        self.note_loss()

    def _send(self) -> list[VideoPicture]:
        packet = av.Packet(len(self._data))  # FFmpeg needs a padded buffer of its own
        packet.update(bytes(self._data))
        packet.pts, self._data, self._has_slices = self._number, bytearray(), False
        self._forget(self._number - MAX_PACKETS_IN_DECODER)
        return self._pictures(packet)

    def _pictures(self, packet: Any) -> list[VideoPicture]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self.note_loss()
            if packet is None or self.awaits_keyframe:
                return []
            return [VideoPicture(self._tags.pop(self._number), None, damaged=True)]
        pictures = []
        for frame in (frame for frame in frames if frame.pts in self._tags):
            tag = self._tags.pop(frame.pts)
            damaged = self._smear.covers(frame.pts, frame, frame.pts in self._partial)
            # What comes before the first keyframe is built on pictures that were never seen.
            if self.awaits_keyframe and (frame.key_frame or not damaged):
                self.awaits_keyframe = False
                self._first = self._number
            if not self.awaits_keyframe:
                pictures.append(VideoPicture(tag, frame, damaged))
        return pictures

    def _forget(self, last: int) -> None:
        self._partial = {number for number in self._partial if number > last}
        for number in [number for number in self._tags if number <= last]:
            del self._tags[number]
            self.missing += number > self._first and not self.awaits_keyframe
