"""`sim_camera`: publish the simulated dive as a camera would."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import cv2
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from uw_enhance_core import EnhanceError
from uw_enhance_core.frames import check_size
from uw_enhance_core.simulation import WATERS, Dive
from uw_enhance_core.simulation.camera import Camera

from ..runtime.process import spin_until_signalled
from ..runtime.publishing import publish_image

PARAMETERS = {
    "width": (1920, "Frame width in pixels"),
    "height": (1080, "Frame height in pixels"),
    "rate": (30, "Frames a second, a whole number"),
    "water": ("green", f"One of: {', '.join(WATERS)}"),
    "best_effort": (False, "Publish best effort in place of reliable"),
}
# Rendering is slower than a camera, so a short run is drawn ahead, small, and played to and fro.
RUN_FRAMES, RUN_SECONDS, RENDER_WIDTH = 75, 2.0, 960


class SimCamera(Node):
    def __init__(self) -> None:
        super().__init__("sim_camera")
        width, height, rate, water, best_effort = (
            self.declare_parameter(
                name, default, ParameterDescriptor(description=text, read_only=True)
            ).value
            for name, (default, text) in PARAMETERS.items()
        )
        check_size(width, height)
        if rate <= 0:
            raise EnhanceError(f"rate must be above 0, not {rate}")
        self._size = (width, height)
        scale = min(1, RENDER_WIDTH / width)
        dive = Dive(math.ceil(width * scale), math.ceil(height * scale), water)
        eased = [math.sin(math.pi / 2 * i / (RUN_FRAMES - 1)) ** 2 for i in range(RUN_FRAMES)]
        with ThreadPoolExecutor(cv2.getNumThreads()) as threads:
            run = list(threads.map(lambda share: dive.frame(share * RUN_SECONDS).raw, eased))
        self._frames = itertools.cycle(run + run[-2:0:-1])
        self._info = _camera_info(width, height)

        reliability = ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE
        qos = QoSProfile(depth=2, reliability=reliability)
        self._image_out = self.create_publisher(Image, "image_raw", qos)
        self._info_out = self.create_publisher(CameraInfo, "camera_info", 30)
        self.create_timer(1 / rate, self._publish)

    def _publish(self) -> None:
        frame = cv2.resize(next(self._frames), self._size)
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id="camera_optical_frame")
        self._info.header = header
        self._info_out.publish(self._info)
        publish_image(self._image_out, frame, "rgb8", header)


def _camera_info(width: int, height: int) -> CameraInfo:
    rows = Camera.at(0, width, height).intrinsics.tolist()
    return CameraInfo(
        width=width,
        height=height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=[value for row in rows for value in row],
        r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p=[value for row in rows for value in (*row, 0.0)],
    )


def main() -> None:
    spin_until_signalled(SimCamera)


if __name__ == "__main__":
    main()
