"""The tests must start, and find something to run, wherever ROS is installed."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import setuptools
import yaml

ROOT = Path(__file__).parents[1]


def test_pytest_starts_beside_the_plugins_of_ros(tmp_path):
    (tmp_path / "outdated.py").write_text("def pytest_pycollect_makemodule(path, gone): ...")
    (installed := tmp_path / "outdated-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: outdated\nVersion: 1\n")
    names = "launch_testing", "launch_ros", "launch_pytest"
    entries = "".join(f"{name} = outdated\n" for name in names)
    (installed / "entry_points.txt").write_text(f"[pytest11]\n{entries}")
    command = [sys.executable, "-m", "pytest", "--noconftest", "--collect-only", __file__]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTEST_ADDOPTS": ""}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_colcon_chooses_pytest_and_is_given_tests(monkeypatch):
    settings = {}
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(setuptools, "setup", settings.update)
    runpy.run_path("setup.py")
    assert "pytest" in [re.split("[ <=>!]", one)[0] for one in settings["extras_require"]["test"]]
    (folder,) = yaml.safe_load(Path("colcon.pkg").read_text())["pytest-args"]
    assert list(Path(folder).rglob("test_*.py"))


def test_make_replaces_pip_before_the_editable_install():
    command = ["make", "--dry-run", "--always-make", "test", "ROS_DISTRO=humble"]
    steps = subprocess.check_output(command, cwd=ROOT, text=True)
    assert steps.index("'pip>=") < steps.index(" -e ")


def test_messages_check_their_fields_as_on_humble():
    messages = pytest.importorskip("sensor_msgs.msg")
    with pytest.raises(AssertionError, match="width"):
        messages.Image(width=1.5)
