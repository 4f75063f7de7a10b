"""Live video over RTP and RTSP, with no ROS.

with StreamReader(source_url("udp://0.0.0.0:5600"), say=print) as reader:
    for packet in reader:  # one frame's H.264 or H.265, undecoded
        ...

with StreamSender(target_url("udp://127.0.0.1:5700"), say=print) as sender:
    sender.send(rgb, stamp=seconds)  # returns at once
"""

import importlib
from typing import TYPE_CHECKING, Any

from .reader import StreamReader
from .rtp import Reception, VideoPacket
from .urls import StreamUrl, is_url, refuse_loop, source_url, target_url

if TYPE_CHECKING:
    from .recorder import StreamRecorder
    from .sender import StreamSender, check_bitrate

__all__ = [
    "Reception",
    "StreamReader",
    "StreamRecorder",
    "StreamSender",
    "StreamUrl",
    "VideoPacket",
    "check_bitrate",
    "is_url",
    "refuse_loop",
    "source_url",
    "target_url",
]
# Imported on first use, since FFmpeg takes 14 MB of a node that may never see video.
_WITH_FFMPEG = {
    "StreamRecorder": ".recorder",
    "StreamSender": ".sender",
    "check_bitrate": ".sender",
}


def __getattr__(name: str) -> Any:
    if name in _WITH_FFMPEG:
        return getattr(importlib.import_module(_WITH_FFMPEG[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
