"""Send a live picture as H.264 over RTP, as ground stations expect it."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import av

from ... import defaults
from ...defaults import MAX_BITRATE, MIN_BITRATE
from ...errors import EnhanceError
from ...frames import Frame
from ...support.checks import is_whole
from .encoder import TICK, LiveEncoder
from .output import LiveOutput
from .urls import StreamUrl

BACKLOG = 4  # frames that may wait out a hiccup
CLOCK_SLACK = 0.2  # seconds
RETRY_WAIT = 0.5  # seconds
DATAGRAM_BYTES = 1200  # fits through a VPN
# RTCP would go to the next port up, which the user did not give.
RTP_OPTIONS = {"rtpflags": "skip_rtcp", "payload_type": "96"}


def check_bitrate(bitrate: int) -> int:
    if not is_whole(bitrate) or not MIN_BITRATE <= bitrate <= MAX_BITRATE:
        raise EnhanceError(
            f"the bitrate must be {MIN_BITRATE:,} to {MAX_BITRATE:,} bits a second, not {bitrate!r}"
        )
    return bitrate


class StreamSender(LiveOutput):
    """Outlives a network that is down.

    `problem` is empty while all is well. `say` is called whenever it changes.
    """

    def __init__(
        self,
        url: StreamUrl,
        bitrate: int = defaults.BITRATE,
        say: Callable[[str], object] = lambda _: None,
    ) -> None:
        self.url, self.problem, self._say = url, "", say
        self._encoder = LiveEncoder(check_bitrate(bitrate))
        self._output: Any = None
        self._retry_time = 0.0
        super().__init__(BACKLOG, CLOCK_SLACK)

    def set_bitrate(self, bitrate: int) -> None:
        self._encoder.bitrate = check_bitrate(bitrate)

    def close(self) -> None:
        super().close()
        self._disconnect()

    def _write(self, frame: Frame, bgr: bool, moment: float, arrival: float) -> None:
        if time.monotonic() < self._retry_time:
            return
        self._output = self._output or self._connect()
        packet = self._encoder.encode(frame, bgr, moment)
        packet.stream, size = self._output.streams[0], packet.size
        self._output.mux(packet)
        self.counts.count(size, arrival)
        if self.problem:
            self.problem = ""
            self._say(f"sending video to {self.url} again")

    def _connect(self) -> Any:
        place = replace(self.url, host=self.url.resolve()[1][0]).server
        address = f"{place}?pkt_size={DATAGRAM_BYTES}&broadcast=1&buffer_size={2**22}"
        output: Any = av.open(address, "w", "rtp", container_options=RTP_OPTIONS)
        # RTP carries no size, but FFmpeg insists on one.
        output.add_mux_stream("h264", width=16, height=16).time_base = TICK
        return output

    def _fail(self, error: Exception) -> None:
        self._disconnect()
        self._encoder = LiveEncoder(self._encoder.bitrate)  # to start again with a keyframe
        self._retry_time = time.monotonic() + RETRY_WAIT
        problem = f"cannot send video to {self.url}: {getattr(error, 'strerror', None) or error}"
        if problem != self.problem:
            self.problem = problem
            self._say(problem)

    def _disconnect(self) -> None:
        output, self._output = self._output, None
        with contextlib.suppress(av.FFmpegError, OSError):
            if output:
                output.close()
