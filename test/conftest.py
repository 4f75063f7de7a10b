import importlib
import os
import platform
import signal

import cv2
import pytest
from hypothesis import settings

from uw_enhance_core import Enhancer
from uw_enhance_core.simulation import Dive

# Set before rclpy starts, and inherited by every process that a test launches.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
WORKER = os.environ.get("PYTEST_XDIST_WORKER")  # gw0, gw1, ...: each needs a domain of its own
RUNNER = os.getppid() + int(WORKER.removeprefix("gw")) if WORKER else os.getpid()
os.environ["ROS_DOMAIN_ID"] = str(30 + RUNNER % 60)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # as Humble always does
# A script's background job ignores Ctrl-C. `ros2 launch` would inherit that, and never stop.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The workers fill the cores, and torch's and BLAS's idle threads spin.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    if not config.getoption("markexpr").startswith("gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # training and pixels repeat exactly only on a CPU


def pytest_collection_modifyitems(items):
    """Training has the longest tests. Started last, they would leave the other workers idle."""
    items.sort(key=lambda item: not item.nodeid.startswith("test/training/"))


@pytest.fixture(scope="session")
def shot():
    return Dive(640, 360).frame(2.0)


@pytest.fixture
def raw(shot):
    return shot.raw.copy()


@pytest.fixture
def small(raw):
    return cv2.resize(raw, (161, 97), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="session")
def enhance():
    """For calls without a stamp only: it is shared between tests."""
    return Enhancer()


@pytest.fixture
def rig(tmp_path):
    pytest.importorskip("rclpy")
    from rigs.ros import Rig

    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Simulated stand-ins for the folders that the bundled recipes name."""
    from support.tiny_recipes import write_data

    root = tmp_path_factory.mktemp("data")
    write_data(root)
    return root


@pytest.fixture
def trt():
    """TensorRT-RTX builds engines without a GPU. It has no Arm wheels."""
    if platform.machine() != "x86_64":
        pytest.skip("needs TensorRT-RTX")
    return importlib.import_module("tensorrt_rtx_bindings")


@pytest.fixture
def engine_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "uw_enhance"
