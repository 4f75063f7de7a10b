"""`enhance_node`: a camera's frames in, restored frames out."""

import time

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, Image

from uw_enhance_core import EnhanceError
from uw_enhance_core.decode import decode_image

from .calibration import HISTORY, CalibrationRelay
from .following import FollowingSubscription
from .health import Health
from .messages import image_message, seconds
from .parameters import checked_enhancer, declare_parameters
from .process import spin_until_signalled

FOLLOW_PERIOD = 0.2  # seconds
REPORT_PERIOD = 1.0  # seconds, as REP 107 asks
LOG_PERIOD = 10.0  # seconds between warnings about bad frames


class EnhanceNode(Node):
    def __init__(self) -> None:
        super().__init__("enhance_node")
        self._values = declare_parameters(self)
        self._enhancer = checked_enhancer(self._values)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._health = Health()

        # Reliable, which serves both kinds of subscriber. A depth of 2 lets a frame that is being
        # sent again finish, without queueing stale ones.
        self._image_out = self.create_publisher(Image, "enhanced/image", 2)
        info_out = self.create_publisher(CameraInfo, "enhanced/camera_info", HISTORY)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 1)
        self._calibration = CalibrationRelay(info_out.publish)
        self._info_in = FollowingSubscription(
            self, CameraInfo, "camera_info", self._calibration.on_info, HISTORY, wants_latched=True
        )
        # A depth of 1: while a frame is being enhanced, only the newest one waits.
        self._image_in = FollowingSubscription(self, Image, "image_raw", self._on_image, depth=1)
        self._follow_camera()

        steady = Clock(clock_type=ClockType.STEADY_TIME)  # keeps running when a bag is paused
        self.create_timer(FOLLOW_PERIOD, self._follow_camera, clock=steady)
        self.create_timer(REPORT_PERIOD, self._report, clock=steady)
        self.get_logger().info(
            f"enhancing {self._image_in.topic} to {self._image_out.topic_name} "
            f"with {self._values['model']} on {self._enhancer.backend}"
        )

    def _on_image(self, message: Image) -> None:
        arrival = time.monotonic()
        try:
            frame, encoding = decode_image(message)
            stamp = seconds(message.header.stamp) or arrival  # some cameras stamp every frame zero
            enhanced = self._enhancer(frame, stamp, bgr=encoding == "bgr8")
        except EnhanceError as error:
            self._health.frame_refused(str(error))
            self.get_logger().warning(
                f"skipping frames on {self._image_in.topic}: {error}",
                throttle_duration_sec=LOG_PERIOD,
            )
            return
        self._image_out.publish(image_message(enhanced, encoding, message.header))
        self._calibration.on_frame(message.header.stamp)
        self._health.frame_published(time.monotonic() - arrival)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        values = self._values | {parameter.name: parameter.value for parameter in parameters}
        reload = any(parameter.name in ("model", "backend", "native") for parameter in parameters)
        try:
            self._enhancer = checked_enhancer(values, None if reload else self._enhancer)
        except EnhanceError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._values = values
        return SetParametersResult(successful=True)

    def _follow_camera(self) -> None:
        self._image_in.follow(self._values["reliability"])
        self._info_in.follow()

    def _report(self) -> None:
        settings: dict[str, object] = {
            "model": self._values["model"],
            "backend": self._enhancer.backend,
            "strength": self._enhancer.strength,
        }
        status = self._health.report(self._image_in, settings)
        status.name = f"{self.get_fully_qualified_name().lstrip('/')}: stream"
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)


def main() -> None:
    spin_until_signalled(EnhanceNode)


if __name__ == "__main__":
    main()
