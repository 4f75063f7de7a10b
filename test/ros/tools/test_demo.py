import re
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rigs.harm import colour_cast

from uw_enhance_core.io.pictures import read_rgb


def demo(folder, *arguments):
    command = [sys.executable, "-m", "uw_enhance_ros.tools.demo", "--seconds", "1", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=240)


def test_the_demo_reports_and_leaves_a_picture(tmp_path):
    result = demo(tmp_path, "width:=320", "height:=180")
    assert result.returncode == 0, result.stderr
    assert re.search(r"rate +[\d.]+ Hz\nlatency +[\d.]+ ms", result.stdout)
    assert re.search(r"matching +better with stock SIFT, [\d.]+x", result.stdout)
    assert re.search(r"features +better with stock SIFT, [\d.]+x", result.stdout)
    before, after = (half[90:200, :300] for half in np.hsplit(read_rgb(tmp_path / "demo.png"), 2))
    assert colour_cast(after) < 0.5 * colour_cast(before)


def test_the_demo_fails_when_its_camera_does(tmp_path):
    result = demo(tmp_path, "water:=pink")
    assert result.returncode == 1
    assert "unknown water 'pink'" in result.stderr


def test_the_demo_replaces_no_other_picture(tmp_path):
    (tmp_path / "mine.png").write_text("mine")
    result = demo(tmp_path, "--picture", "mine.png")
    assert result.returncode == 2 and "--overwrite" in result.stderr
    assert (tmp_path / "mine.png").read_text() == "mine"


def test_the_viewer_has_room_for_frames_that_come_by_udp():
    code = """
import psutil, rclpy, socket
from uw_enhance_ros.runtime.dds import socket_room
from uw_enhance_ros.tools.demo import Viewer
rclpy.init()
viewer = Viewer("/demo", [])
found = psutil.Process().net_connections("udp")
sockets = [socket.fromfd(one.fd, one.family, one.type) for one in found]
assert min(one.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) for one in sockets) >= socket_room()
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
