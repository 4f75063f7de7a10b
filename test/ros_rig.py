"""A camera and a viewer on real rclpy, around a node that runs in its own process."""

import os
import signal
import subprocess
import sys
import time
import uuid

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from uw_enhance_ros.dds import apply_profile
from uw_enhance_ros.messages import image_message

RELIABLE = QoSProfile(depth=50)
BEST_EFFORT = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)


class Rig:
    def __init__(self, folder):
        self.namespace = f"/camera_{uuid.uuid4().hex[:8]}"
        self.log = folder / "node.log"
        self.images, self.infos, self.statuses = [], [], []
        self.process = None

    def __enter__(self):
        # The node must find the profile by itself, so it gets the environment from before ours.
        self.environment = {**os.environ, "ROS_LOG_DIR": str(self.log.parent)}
        apply_profile()
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("rig", namespace=self.namespace)
        self.viewer = self.node.create_subscription(
            Image, "enhanced/image", self.images.append, RELIABLE
        )
        self.node.create_subscription(CameraInfo, "enhanced/camera_info", self.infos.append, 50)
        self.node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda array: self.statuses.extend(array.status), 10
        )
        return self

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
            self.process.wait(20)
        self.node.destroy_node()
        rclpy.shutdown()
        for name in os.environ.keys() - self.environment.keys():
            del os.environ[name]

    def run(self, command):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=self.environment, start_new_session=True
            )

    def start(self, *parameters):
        command = [sys.executable, "-m", "uw_enhance_ros.node", "--ros-args"]
        command += ["-r", f"__ns:={self.namespace}"]
        self.run(command + [word for parameter in parameters for word in ("-p", parameter)])

    def wait(self, condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, self.log.read_text()
            rclpy.spin_once(self.node, timeout_sec=0.02)
        return result

    def camera(self, qos=RELIABLE, topic="image_raw"):
        """A publisher whose frames are known to come back through the node."""
        publisher = self.node.create_publisher(Image, topic, qos)
        probe = Image(height=1, width=1, step=1, encoding="mono8", data=[0])
        probe.header.frame_id = uuid.uuid4().hex

        def echoed():
            publisher.publish(probe)
            return any(image.header.frame_id == probe.header.frame_id for image in self.images)

        self.wait(echoed)
        return publisher

    def send(self, camera, frame, second, encoding="rgb8"):
        header = Header(frame_id=f"optical_{uuid.uuid4().hex}")
        header.stamp.sec, header.stamp.nanosec = divmod(round(second * 10**9), 10**9)
        camera.publish(image_message(frame, encoding, header))
        return header

    def reply(self, header):
        return self.wait(lambda: [image for image in self.images if image.header == header])[0]

    def status(self, text):
        """The next status from the node whose message holds `text`."""
        self.statuses.clear()
        name = f"{self.namespace[1:]}/enhance_node: stream"
        return self.wait(
            lambda: [s for s in self.statuses if s.name == name and text in s.message]
        )[0]

    def call(self, service, name, request):
        client = self.node.create_client(service, f"enhance_node/{name}")
        self.wait(client.service_is_ready)
        future = client.call_async(request)
        self.wait(future.done)
        return future.result()

    def set(self, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, "set_parameters", request).results[0]
