"""A camera's frames in, restored frames out.

Three threads keep out of each other's way. The default group's answers services, and loads models.
The cameras' group takes each frame as it arrives, and reports. FramePath's enhances the newest.
Each camera has one more, which decodes its video.
"""

import math
import posixpath
import threading
import time
from functools import partial

from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from uw_enhance_core.support.heap import release_free_memory

from ..runtime.dds import enlarge_sockets
from ..runtime.diagnostics import Diagnostics
from ..runtime.process import forward_core_log
from ..runtime.topics import STEREO_TOPICS, camera_namespaces
from .camera_frames import CameraFrame
from .camera_input import CameraInput
from .frame_path import Capture, FramePath
from .health import DAMAGED, DROPPED, IN, LOST, UNDECODED, UNPAIRED
from .parameters import RELOADING, Configuration, declare_parameters
from .stereo_pairing import StereoPairing

FOLLOW_PERIOD = 0.2  # seconds
REPORT_PERIOD = 1.0  # seconds, as REP 107 asks
OLD_MODEL_LINGERS = 1.0  # seconds for which frames under way may still hold a replaced model


class EnhanceNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("enhance_node")
        enlarge_sockets()
        self.active = False
        (service,) = (one for one in self.services if one.srv_type is ChangeState)
        self._change_state, service.callback = service.callback, self._change_state_or_refuse
        forward_core_log(self)
        values = declare_parameters(self)
        self._configuration = Configuration.load(values)
        self.add_on_set_parameters_callback(self._on_parameters)

        topics = STEREO_TOPICS if values["stereo"] else ("image_raw",)
        resolved = [self.resolve_topic_name(topic) for topic in topics]
        namespaces = camera_namespaces(resolved) if values["stereo"] else [""]
        self._path = FramePath(self, namespaces)
        self._pairing = StereoPairing() if values["stereo"] else None
        self._tidy_at = math.inf
        self._arriving = threading.Lock()  # each camera's video comes from its own thread
        self._diagnostics = Diagnostics(self, resolved[0])
        self._direct_video()

        group = MutuallyExclusiveCallbackGroup()
        self._cameras = [
            CameraInput(
                self,
                group,
                (topics[side], posixpath.join(namespaces[side], "camera_info")),
                partial(self._on_frame, side),
                output.on_info,
            )
            for side, output in enumerate(self._path.outputs)
        ]
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # keeps running when a bag is paused
        self.create_timer(FOLLOW_PERIOD, self._follow_cameras, group, steady)
        self.create_timer(REPORT_PERIOD, self._report, group, steady)
        if values["autostart"]:
            self.trigger_configure()
            self.trigger_activate()
            self._follow_cameras()
        self.get_logger().info(
            f"enhancing {' and '.join(resolved)} to "
            f"{' and '.join(output.image.topic_name for output in self._path.outputs)} "
            f"with {values['model']} on {self._configuration.enhancer.backend}"
        )

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active = True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active = False
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate

    def destroy_node(self) -> None:
        for camera in self._cameras:
            camera.stop()
        self._path.close()
        super().destroy_node()

    def _change_state_or_refuse(
        self, request: ChangeState.Request, response: ChangeState.Response
    ) -> ChangeState.Response:
        try:
            return self._change_state(request, response)
        except RuntimeError:  # rclpy would end the node for, say, activating it twice
            return ChangeState.Response(success=False)

    def _on_frame(self, side: int, frame: CameraFrame, arrival: float) -> None:
        if not self.active:
            return
        configuration, counts = self._configuration, self._path.health.counts
        pairing, tolerance = self._pairing, configuration.values["stereo_tolerance"]
        with self._arriving:
            counts[IN] += 1
            counts[DAMAGED] += frame.damaged
            if frames := pairing.add(side, frame, arrival, tolerance) if pairing else [frame]:
                capture = Capture(frames, arrival, configuration)
                counts[DROPPED] += len(frames) * self._path.put(capture)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            self._configuration = self._configuration.changed(changes)
        except Exception as error:  # a bad value, or whatever a runtime raises for a bad model
            return SetParametersResult(successful=False, reason=str(error))
        self._direct_video()
        if RELOADING & changes.keys():
            self._tidy_at = time.monotonic() + OLD_MODEL_LINGERS
        return SetParametersResult(successful=True)

    def _direct_video(self) -> None:
        configuration = self._configuration
        self._path.video.direct(configuration.video_url, int(configuration.values["video.bitrate"]))

    def _follow_cameras(self) -> None:
        values = self._configuration.values
        for camera in self._cameras:
            if self.active:
                camera.follow(values["transport"], values["reliability"])
            else:
                camera.stop()

    def _loss_remedy(self) -> str:
        return max(self._cameras, key=lambda camera: camera.images.lost).loss_remedy()

    def _report(self) -> None:
        if time.monotonic() >= self._tidy_at:
            self._tidy_at = math.inf
            release_free_memory()
        statuses = {"stream": DiagnosticStatus(level=DiagnosticStatus.WARN, message="inactive")}
        if self.active:
            matching = self._path.monitor.status(self._configuration.monitor)
            statuses = {"stream": self._stream_status(), "matching": matching}
        self._diagnostics.publish(statuses)

    def _stream_status(self) -> DiagnosticStatus:
        configuration, health = self._configuration, self._path.health
        images = self._cameras[0].images
        health.counts[LOST] = sum(camera.images.lost for camera in self._cameras)
        health.counts[UNDECODED] = sum(camera.skipped for camera in self._cameras)
        health.counts[UNPAIRED] = self._pairing.unpaired if self._pairing else 0
        settings = {
            "model": configuration.values["model"],
            "backend": configuration.enhancer.backend,
            "strength": configuration.enhancer.strength,
            "enabled": configuration.values["enabled"],
            "topic": self.resolve_topic_name(images.source.name) if images.source else "",
            "reliability": images.qos.reliability.name.lower(),
            "bit_depth": configuration.decoder.depth or "",
            **self._path.video.figures(),
        }
        silence = [why for camera in self._cameras if (why := camera.explain_silence())]
        status = health.report(silence, settings, self._loss_remedy)
        for problem in filter(
            None, (configuration.enhancer.backend_problem, self._path.video.problem)
        ):
            status.level = max(status.level, DiagnosticStatus.WARN)
            status.message += f"; {problem}"
        return status
