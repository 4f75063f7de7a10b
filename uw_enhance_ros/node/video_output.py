"""The picture for a ground station, as H.264 over RTP."""

from collections.abc import Callable

from uw_enhance_core.io import live
from uw_enhance_core.io.messages import Decoded


class VideoOutput:
    """The sender has a thread of its own, and drops what it cannot keep up with."""

    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say
        self._sender: live.StreamSender | None = None

    def direct(self, url: live.StreamUrl | None, bitrate: int) -> None:
        """Not from the frames' thread: it waits for the old sender's last frame."""
        old = self._sender
        if old and old.url == url:
            old.set_bitrate(bitrate)
            return
        self._sender = live.StreamSender(url, bitrate, self._say) if url else None
        if old:
            old.close()

    def send(self, picture: Decoded, stamp: float, arrival: float) -> None:
        if sender := self._sender:
            sender.send(picture.frame, stamp, bgr=picture.bgr, arrival=arrival)

    def close(self) -> None:
        self.direct(None, 0)

    @property
    def problem(self) -> str:
        return sender.problem if (sender := self._sender) else ""

    def figures(self) -> dict[str, object]:
        if not (sender := self._sender):
            return {}
        sent = sender.counts
        return {
            "video_url": sender.url,
            "video_frames_out": sent.frames,
            "video_frames_dropped": sent.dropped,
            "video_bytes_out": sent.bytes,
        }
