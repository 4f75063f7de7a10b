import os

import pytest
from hypothesis import settings

from uw_enhance_core import Enhancer
from uw_enhance_core.simulation import Dive

# Set before rclpy starts, and inherited by every process that a test launches.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 60)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # training repeats exactly only on a CPU

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shot():
    return Dive(640, 360).frame(2.0)


@pytest.fixture
def raw(shot):
    return shot.raw.copy()


@pytest.fixture(scope="session")
def enhance():
    """For calls without a stamp only: it is shared between tests."""
    return Enhancer()


@pytest.fixture
def rig(tmp_path):
    pytest.importorskip("rclpy")
    from ros_rig import Rig

    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Simulated stand-ins for the folders that the bundled recipes name."""
    from tiny_recipes import write_data

    root = tmp_path_factory.mktemp("data")
    write_data(root)
    return root
