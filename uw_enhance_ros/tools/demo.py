"""Run the simulated camera and the real node over DDS on localhost, and watch as a viewer would."""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image

from uw_enhance_core.io.files import replacing
from uw_enhance_core.io.messages import ImageDecoder
from uw_enhance_core.io.pictures import Picture, write_picture
from uw_enhance_core.support.heap import peak_megabytes, reuse_frame_buffers

from ..runtime.dds import enlarge_sockets
from ..runtime.messages import seconds

START_TIMEOUT = 180.0  # seconds; the first run compiles the pixel loops
SETTLE_SECONDS = 1.0
JUDGED_PAIRS, MAX_PAIRS = 6, 25  # some are too still, or too dark, to be judged
VERSIONS = {"enhanced": "matching", "features": "features"}
PICTURE = Path("demo.png")  # the demo's own, which each run replaces
GAIN = ", {gain:.2f}x raw's inliers ({gain_low:.2f} to {gain_high:.2f})"
DETECTORS = {"stock": "stock SIFT", "equal_budget": "an equal keypoint budget"}


class Viewer(Node):
    def __init__(self, namespace: str, processes: list[subprocess.Popen[bytes]]) -> None:
        super().__init__("demo_viewer", namespace=namespace)
        enlarge_sockets()  # with Cyclone DDS, frames come by UDP
        self._processes = processes
        self.sent: list[float] = []  # the camera's stamps, from its small CameraInfo messages
        self.latencies: dict[float, float] = {}
        self._matches: list[DiagnosticArray] = []
        self.create_subscription(DiagnosticArray, "enhanced/matches", self._on_matches, 10)
        self.create_subscription(CameraInfo, "camera_info", self._on_info, 100)
        self.create_subscription(Image, "enhanced/image", self._on_enhanced, 2)

    def wait_for(self, condition: Callable[[], Any], what: str, timeout: float) -> Any:
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            if any(process.poll() is not None for process in self._processes):
                sys.exit("error: the camera or the node stopped; its message is above")
            if time.monotonic() > deadline:
                sys.exit(f"error: no {what} within {timeout:.0f} s")
            rclpy.spin_once(self, timeout_sec=0.1)
        return result

    def comparison(self) -> tuple[Image, DiagnosticArray]:
        """The monitor's picture and figures, once it has seen enough pairs for its verdicts."""
        # The timing is over, so the monitor need not rest between pairs.
        budget = Parameter("monitor.cpu_budget", value=1.0).to_parameter_msg()
        settings = self.create_client(SetParameters, "enhance_node/set_parameters")
        self.wait_for(settings.service_is_ready, "answer from the node", START_TIMEOUT)
        settings.call_async(SetParameters.Request(parameters=[budget]))
        pictures: list[Image] = []
        self.create_subscription(Image, "enhanced/comparison", pictures.append, 1)
        # The node makes this picture, and judges it, only for a subscriber.
        self.create_subscription(Image, "enhanced/features", lambda _: None, 1, raw=True)

        def latest() -> tuple[Image, DiagnosticArray] | None:
            if not (pictures and self._matches and pictures[-1].header == self._matches[-1].header):
                return None
            enough = _is_judged(self._matches[-1]) or len(self._matches) >= MAX_PAIRS
            return (pictures[-1], self._matches[-1]) if enough else None

        return self.wait_for(latest, "comparison from the monitor", START_TIMEOUT)

    def _on_info(self, info: CameraInfo) -> None:
        self.sent.append(seconds(info.header.stamp))

    def _on_matches(self, matches: DiagnosticArray) -> None:
        if any(status.name == "features/stock" for status in matches.status):
            self._matches.append(matches)

    def _on_enhanced(self, image: Image) -> None:
        stamp = seconds(image.header.stamp)
        self.latencies[stamp] = time.time() - stamp


@contextlib.contextmanager
def _running(module: str, namespace: str, *parameters: str) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", module, "--ros-args", "-r", f"__ns:={namespace}"]
    with subprocess.Popen(command + [word for p in parameters for word in ("-p", p)]) as process:
        try:
            yield process
        finally:
            process.terminate()


def _measure(viewer: Viewer, duration: float, node_id: int) -> None:
    viewer.wait_for(lambda: viewer.latencies and viewer.sent, "enhanced frame", START_TIMEOUT)
    start = time.time() + SETTLE_SECONDS
    end = start + duration
    viewer.wait_for(lambda: time.time() > end + SETTLE_SECONDS, "end of the run", duration + 10)
    sent = [stamp for stamp in viewer.sent if start <= stamp < end]
    latencies = [1e3 * viewer.latencies[stamp] for stamp in sent if stamp in viewer.latencies]
    if not latencies:
        sys.exit("error: no enhanced frame arrived while measuring")
    median, slowest = np.percentile(latencies, [50, 99])
    print(f"frames out  {len(latencies)} of {len(sent)} ({len(latencies) / len(sent):.1%})")
    print(f"rate        {len(latencies) / duration:.1f} Hz")
    print(f"latency     {median:.1f} ms median, {slowest:.1f} ms p99, camera to viewer")
    print(f"node memory {peak_megabytes(node_id):.0f} MB at its peak, without the monitor")


def _verdict(matches: DiagnosticArray, name: str) -> tuple[str, dict[str, float]]:
    status = next(status for status in matches.status if status.name == name)
    return status.message, {one.key: float(one.value) for one in status.values}


def _is_judged(matches: DiagnosticArray) -> bool:
    figures = [_verdict(matches, f"{version}/stock")[1] for version in VERSIONS]
    return all(one["judged_pairs"] >= JUDGED_PAIRS and np.isfinite(one["gain"]) for one in figures)


def _print_verdicts(matches: DiagnosticArray) -> None:
    for version, label in VERSIONS.items():
        for detector, words in DETECTORS.items():
            verdict, figures = _verdict(matches, f"{version}/{detector}")
            gain = GAIN.format_map(figures) if np.isfinite(figures["gain"]) else ""
            print(f"{label:12}{verdict} with {words}{gain}")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m uw_enhance_ros.tools.demo", description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="how long to measure (default 5)")
    parser.add_argument("--model", default="fast", help="the node's model (default fast)")
    parser.add_argument("--picture", type=Path, default=PICTURE, help=f"default {PICTURE}")
    parser.add_argument("--overwrite", action="store_true", help="replace another --picture too")
    parser.add_argument(
        "camera", nargs="*", metavar="NAME:=VALUE", help="sim_camera parameters, as water:=snow"
    )
    arguments = parser.parse_args()
    if arguments.picture != PICTURE and arguments.picture.exists() and not arguments.overwrite:
        parser.error(f"{arguments.picture} exists already; add --overwrite to replace it")
    return arguments


def main() -> None:
    arguments = _arguments()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":  # it has no discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    namespace = f"/uw_enhance_demo_{os.getpid()}"  # clear of any real camera
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    reuse_frame_buffers()  # or the viewer's own page faults would count as latency
    print("Rendering a simulated dive, and starting the camera and the node...", flush=True)
    with (
        contextlib.suppress(KeyboardInterrupt),
        _running("uw_enhance_ros.tools.sim_camera", namespace, *arguments.camera) as camera,
        _running("uw_enhance_ros.node", namespace, f"model:={arguments.model}") as node,
    ):
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        try:
            viewer = Viewer(namespace, [camera, node])
            _measure(viewer, arguments.seconds, node.pid)
            print("Matching features, raw against enhanced...", flush=True)
            comparison, matches = viewer.comparison()
        finally:
            rclpy.shutdown()
        _print_verdicts(matches)
        with replacing(arguments.picture) as partial:
            write_picture(Picture(ImageDecoder()(comparison).frame), partial)
        print(f"picture     {arguments.picture} (raw beside enhanced, with their matches)")


if __name__ == "__main__":
    main()
