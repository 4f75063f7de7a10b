"""Turn one camera's messages into frames, whether they hold pictures or video."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from rclpy.clock import Clock
from std_msgs.msg import Header

from uw_enhance_core.io.messages import Decoded, ImageDecoder, stamp_and_frame_id, video_codec

if TYPE_CHECKING:
    from .camera_video import CameraVideo


class CameraFrame(NamedTuple):
    header: Header
    convert: Callable[[ImageDecoder], Decoded]  # called only if it is not dropped first
    from_video: bool = False
    damaged: bool = False


class CameraFrames:
    def __init__(self, clock: Clock, on_frame: Callable[[CameraFrame, float], None]) -> None:
        self._clock, self._on_frame = clock, on_frame  # the clock is for a type that has no stamp
        self._video: CameraVideo | None = None

    def put(self, message: Any, arrival: float, follows_loss: bool) -> int:
        """Returns how many older packets were left out, undecoded."""
        if not isinstance(header := getattr(message, "header", None), Header):
            stamp, frame_id = stamp_and_frame_id(message)
            header = Header(stamp=stamp or self._clock.now().to_msg(), frame_id=frame_id)
        if not (codec := video_codec(message)):
            self._on_frame(CameraFrame(header, lambda images: images(message)), arrival)
            return 0
        if not self._video:
            from .camera_video import CameraVideo  # FFmpeg takes 14 MB

            self._video = CameraVideo(self._on_picture)
        return self._video.put(message, codec, header, arrival, follows_loss)

    def close(self) -> None:
        if self._video:
            self._video.close()

    def _on_picture(
        self, header: Header, convert: Callable[[], Decoded], damaged: bool, arrival: float
    ) -> None:
        self._on_frame(CameraFrame(header, lambda _: convert(), True, damaged), arrival)
