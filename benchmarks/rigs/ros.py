"""A camera and a viewer on real rclpy, around a node that runs in its own process."""

import itertools
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from uw_enhance_core.io.messages import ImageDecoder
from uw_enhance_ros.runtime.dds import PROFILE_VARIABLES, apply_profile
from uw_enhance_ros.runtime.messages import image_message

ON_FAST_DDS = "fastrtps" in get_rmw_implementation_identifier()
RELIABLE = QoSProfile(depth=50)
BEST_EFFORT = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
# The node, with quicker reports and less patience, for those who wait for one status after another.
QUICK_REPORTS = (
    "-c",
    "from uw_enhance_ros.node import __main__, camera_input, enhance_node;"
    "enhance_node.REPORT_PERIOD /= 4; camera_input.QUIET_SECONDS /= 3; __main__.main()",
)
ANNOUNCE = """<builtin><discovery_config><leaseAnnouncement>
<sec>0</sec><nanosec>200000000</nanosec>
</leaseAnnouncement></discovery_config></builtin></rtps>"""


def pixels(message):
    return ImageDecoder()(message).frame


def values(status):
    return {pair.key: pair.value for pair in status.values}


def stamped(second):
    """A header like no other."""
    header = Header(frame_id=f"optical_{uuid.uuid4().hex}")
    header.stamp.sec, header.stamp.nanosec = divmod(round(second * 10**9), 10**9)
    return header


def probe():
    return Image(header=stamped(0), height=1, width=1, step=1, encoding="mono8", data=[0])


class Rig:
    def __init__(self, folder):
        self.namespace = f"/camera_{uuid.uuid4().hex[:8]}"
        self.log = folder / "node.log"
        self.statuses = []
        self.process = self.driver = None
        self.seconds = itertools.count(1000, 2)  # far enough apart that nothing is smoothed

    def __enter__(self):
        # The node must find the profile by itself, so it gets the environment from before ours.
        self.environment = {**os.environ, "ROS_LOG_DIR": str(self.log.parent)}
        self._own_variables = set(os.environ)
        apply_profile()
        self._announce_often()
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        self.images = self.listen(Image, "enhanced/image")
        self.infos = self.listen(CameraInfo, "enhanced/camera_info")
        self.node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda array: self.statuses.extend(array.status), 10
        )
        return self

    def __exit__(self, *_):
        self.stop_driver()
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
            self.process.wait(20)
        self.node.destroy_node()
        rclpy.shutdown(context=self.node.context)
        for name in os.environ.keys() - self._own_variables:
            del os.environ[name]

    def _announce_often(self):
        """On loopback, a new process may find us only at our next announcement, 3 s away."""
        for name in (os.environ.keys() - self._own_variables) & set(PROFILE_VARIABLES):
            profile = self.log.with_name("rig.xml")
            profile.write_text(Path(os.environ[name]).read_text().replace("</rtps>", ANNOUNCE))
            os.environ[name] = str(profile)

    def run(self, command):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                stdout=log,
                stderr=log,
                env=self.environment,
                cwd=self.log.parent,
                start_new_session=True,
            )

    def start(self, *parameters, remap=(), program=("-m", "uw_enhance_ros.node")):
        """The monitor costs a process, so it is off unless a parameter turns it on."""
        command = [sys.executable, *program, "--ros-args"]
        command += [word for rule in remap for word in ("-r", rule)]
        command += ["-r", f"__ns:={self.namespace}", "-p", "monitor.enabled:=false"]
        self.run(command + [word for parameter in parameters for word in ("-p", parameter)])

    def drive(self, *options, environment=()):
        """Start `camera.py`, a driver in a process of its own."""
        command = [sys.executable, Path(__file__).with_name("camera.py"), self.namespace]
        environment = self.environment | dict(environment)
        self.driver = subprocess.Popen([*command, *map(str, options)], env=environment)

    def stop_driver(self):
        if self.driver:
            self.driver.terminate()
            self.driver.wait(20)

    def stops_cleanly(self, signal_number):
        self.process.send_signal(signal_number)
        return self.process.wait(20) == 0 and "Traceback" not in self.log.read_text()

    def wait(self, condition, timeout=90):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, self.log.read_text()
            self.executor.spin_once(timeout_sec=0.02)
        return result

    def listen(self, message_type, topic, qos=RELIABLE):
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def keep(self, action, until, period=0.05):
        """Do `action` at a camera's pace, until a condition holds."""
        due = 0.0

        def step():
            nonlocal due
            if not (result := until()) and time.monotonic() >= due:
                action()
                due = time.monotonic() + period
            return result

        return self.wait(step)

    def camera(self, qos=RELIABLE, topic="image_raw", replies=None):
        """A publisher whose frames are known to come back through the node."""
        publisher, message = self.node.create_publisher(Image, topic, qos), probe()
        replies = self.images if replies is None else replies
        self.keep(
            lambda: publisher.publish(message),
            until=lambda: any(image.header == message.header for image in replies),
        )
        return publisher

    def send(self, camera, frame, second=None, encoding="rgb8"):
        header = stamped(next(self.seconds) if second is None else second)
        camera.publish(image_message(frame, encoding, header))
        return header

    def reply(self, header, replies=None):
        replies = self.images if replies is None else replies
        return self.wait(lambda: [image for image in replies if image.header == header])[0]

    def status(self, text, during=lambda: None, part="stream", period=0.05):
        """The next status from the node whose message holds `text`."""
        self.statuses.clear()
        name = f"{self.namespace[1:]}/enhance_node: {part}"
        return self.keep(
            during,
            lambda: [s for s in self.statuses if s.name == name and text in s.message],
            period,
        )[0]

    def request(self, service, name, request):
        name = f"enhance_node/{name}"
        client = next((one for one in self.node.clients if one.srv_name == name), None)
        client = client or self.node.create_client(service, name)
        self.wait(client.service_is_ready)
        return client.call_async(request)

    def call(self, service, name, request):
        future = self.request(service, name, request)
        self.wait(future.done)
        return future.result()

    def request_changes(self, changes):
        messages = [Parameter(name, value=one).to_parameter_msg() for name, one in changes.items()]
        request = SetParametersAtomically.Request(parameters=messages)
        return self.request(SetParametersAtomically, "set_parameters_atomically", request)

    def set(self, name, value, **others):
        future = self.request_changes({name: value, **others})
        self.wait(future.done)
        return future.result().result
