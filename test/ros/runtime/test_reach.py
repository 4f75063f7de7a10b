"""Our DDS settings must not change who can reach a node."""

import json
import os
import subprocess
import sys
from importlib.metadata import version

import pytest

pytest.importorskip("rclpy")

from support import two_computers
from support.two_computers import BOOT, NAMESPACES, TOPSIDE, VEHICLE

from uw_enhance_ros.runtime.dds import KILTED_RCLPY

LOCALHOST = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
# The vehicle's settings, the topside's, and whether they connect.
CASES = [
    (LOCALHOST, LOCALHOST | {"ROS_STATIC_PEERS": VEHICLE}, True),
    (LOCALHOST | {"ROS_STATIC_PEERS": TOPSIDE}, LOCALHOST, True),
    # Kilted no longer reads this variable.
    ({"ROS_LOCALHOST_ONLY": "1"}, {}, int(version("rclpy").split(".")[0]) >= KILTED_RCLPY),
]


def test_a_topside_computer_reaches_us_just_when_it_reaches_any_other_node():
    trial = [*NAMESPACES, "sh", "-c", f"{BOOT} && ip link add tether type veth && nsenter -V"]
    if (refusal := subprocess.run(trial, capture_output=True, text=True)).returncode:
        pytest.skip(f"cannot make network namespaces: {refusal.stderr.strip()}")
    ours = ("ROS_AUTOMATIC", "ROS_LOCALHOST", "ROS_STATIC", "ROS_DISCOVERY", "FAST", "CYCLONE")
    environment = {name: one for name, one in os.environ.items() if not name.startswith(ours)}
    command = [*NAMESPACES, sys.executable, two_computers.__file__, json.dumps(CASES)]
    heard = json.loads(subprocess.check_output(command, env=environment, timeout=120))
    assert heard == [["ours", "plain"] if connects else [] for *_, connects in CASES]
