"""Decode one camera's video. Every packet is decoded, as later ones need it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from std_msgs.msg import Header

from uw_enhance_core.io.bitstreams import begins_keyframe
from uw_enhance_core.io.live.backlog import PacketBacklog
from uw_enhance_core.io.messages import Decoded
from uw_enhance_core.io.packets import PacketCounter, PacketDecoder, sequence_of
from uw_enhance_core.io.videos import decode_frame
from uw_enhance_core.support.worker import NewestWorker


class WaitingPacket(NamedTuple):
    data: bytes
    codec: str
    header: Header
    arrival: float
    follows_loss: bool
    sequence: int


class CameraVideo:
    """It has a thread of its own, so that we see it if the decoder falls behind.

    `on_picture` gets the header, a call that makes RGB, whether it is smeared, and its arrival.
    """

    def __init__(
        self, on_picture: Callable[[Header, Callable[[], Decoded], bool, float], None]
    ) -> None:
        self._on_picture = on_picture
        self._video, self._sent = PacketDecoder[Header](), PacketCounter()
        self._packets = PacketBacklog[WaitingPacket](lambda one: begins_keyframe(one.data))
        self._failure: Exception | None = None
        self._worker = NewestWorker(self._decode, self._fail)

    def put(
        self, message: Any, codec: str, header: Header, arrival: float, follows_loss: bool
    ) -> int:
        """Returns how many older packets were left out, undecoded."""
        if self._failure:
            raise self._failure
        data = bytes(message.data)
        packet = WaitingPacket(data, codec, header, arrival, follows_loss, sequence_of(message))
        skipped = self._packets.put(packet, len(data), arrival)
        self._worker.put(self._packets)
        return skipped

    def close(self) -> None:
        while self._packets.take():
            pass
        self._worker.close()

    def _decode(self, packets: PacketBacklog[WaitingPacket]) -> None:
        for packet, skipped in iter(packets.take, None):
            # With B-frames, a sender's numbers may skip ahead and come back.
            unsent = self._sent.missing_before(packet.sequence) and not self._video.reorders
            if skipped or unsent or packet.follows_loss:
                self._video.note_loss()
            for picture in self._video.decode(packet.data, packet.header, packet.codec):
                # A smeared picture is kept: on a lossy link, the pilot would have few others.
                convert = partial(decode_frame, picture.pixels, damaged=picture.pixels is None)
                self._on_picture(picture.tag, convert, picture.damaged, packet.arrival)

    def _fail(self, error: Exception) -> None:
        self._failure = error
