import os
import shlex
import socket
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

pytest.importorskip("rclpy")

from uw_enhance_ros import CONFIG
from uw_enhance_ros.runtime import dds
from uw_enhance_ros.runtime.dds import PROFILE_VARIABLES, TRANSPORT_VARIABLE, apply_profile

SMALL_ROOM, LARGE_ROOM = 2 * 212_992, 2 * 2**22  # twice the kernel's old and new rmem_max
FULL_HD, ULTRA_HD = 3 * 1920 * 1080, 3 * 3840 * 2160


def texts(profile, tag):
    return [element.text for element in ElementTree.parse(profile).iterfind(f".//{{*}}{tag}")]


@pytest.fixture
def environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    environment = {}
    monkeypatch.setattr(dds, "os", SimpleNamespace(environ=environment, path=os.path))
    return environment


@pytest.mark.parametrize(
    ("rclpy", "prefix"), [("3.3.15", "FASTRTPS"), ("7.1.6", "FASTRTPS"), ("10.0.1", "FASTDDS")]
)
def test_the_profile_goes_under_the_name_that_ros_reads(environment, monkeypatch, rclpy, prefix):
    monkeypatch.setattr(dds, "version", lambda _: rclpy)
    apply_profile()
    assert environment == {f"{prefix}_DEFAULT_PROFILES_FILE": str(CONFIG / "fastdds_1080p.xml")}


@pytest.mark.parametrize("variable", [*PROFILE_VARIABLES, TRANSPORT_VARIABLE])
def test_a_users_setting_wins(environment, variable):
    environment[variable] = "mine"
    apply_profile()
    assert environment == {variable: "mine"}


def test_a_profile_in_the_working_directory_wins(environment, tmp_path):
    (tmp_path / "DEFAULT_FASTRTPS_PROFILES.xml").touch()
    apply_profile()
    assert environment == {}


@pytest.mark.parametrize(("room", "by_udp"), [(SMALL_ROOM, False), (LARGE_ROOM, True)])
def test_frames_are_asked_for_by_udp_only_if_a_socket_holds_one(
    environment, monkeypatch, room, by_udp
):
    monkeypatch.setattr(dds, "socket_room", lambda: room)
    apply_profile(reads_camera=True)
    (profile,) = environment.values()
    assert bool(texts(profile, "udpv4")) == by_udp


@pytest.mark.parametrize("name", ["1080p", "4k", "any_camera"])
def test_a_profile_leaves_the_network_to_ros(name):
    """Humble confines a node to loopback only if its profile adds no network transport."""
    profile = CONFIG / f"fastdds_{name}.xml"
    assert texts(profile, "type") == ["SHM"] and texts(profile, "useBuiltinTransports") == ["true"]


@pytest.mark.parametrize("scope", ["", "_localhost"])
def test_segments_hold_several_frames_and_1080p_fits_docker(scope):
    (small,) = map(int, texts(CONFIG / f"fastdds_1080p{scope}.xml", "segment_size"))
    (large,) = map(int, texts(CONFIG / f"fastdds_4k{scope}.xml", "segment_size"))
    assert 3 * FULL_HD < small < 28 * 2**20
    assert large > 2 * ULTRA_HD


def test_only_udp_sockets_are_enlarged_and_all_stay_open():
    def room(one):
        return one.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)

    with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.socket() as tcp:
        udp_before, tcp_before = room(udp), room(tcp)
        dds.enlarge_sockets()
        assert room(udp) == dds.socket_room() > udp_before and room(tcp) == tcp_before


@pytest.fixture
def remedy(environment, monkeypatch):
    def remedy(middleware, same_computer=True, frame_bytes=FULL_HD, room=SMALL_ROOM):
        monkeypatch.setattr(dds, "get_rmw_implementation_identifier", lambda: middleware)
        monkeypatch.setattr(dds, "socket_room", lambda: room)
        return dds.loss_remedy(same_computer, frame_bytes)

    return remedy


@pytest.mark.parametrize(
    ("frame_bytes", "name"), [(0, "1080p"), (FULL_HD, "1080p"), (ULTRA_HD, "4k")]
)
def test_the_line_to_paste_names_a_profile_that_holds_the_frame(remedy, frame_bytes, name):
    apply_profile()
    line = remedy("rmw_fastrtps_cpp", frame_bytes=frame_bytes).rpartition(": ")[2]
    command, setting = shlex.split(line)
    variable, _, path = setting.partition("=")
    assert (command, variable) == ("export", dds.profile_variable())
    assert Path(path).samefile(CONFIG / f"fastdds_{name}.xml")


def test_a_user_is_not_told_to_replace_their_own_profile(remedy, environment):
    environment[PROFILE_VARIABLES[0]] = "/etc/vehicle.xml"
    assert "export" not in (advice := remedy("rmw_fastrtps_cpp")) and "segment_size" in advice


@pytest.mark.parametrize(
    ("middleware", "same_computer", "room", "words"),
    [
        ("rmw_fastrtps_cpp", False, SMALL_ROOM, "net.core.rmem_max"),
        ("rmw_fastrtps_cpp", False, LARGE_ROOM, "publish reliably"),
        ("rmw_cyclonedds_cpp", True, SMALL_ROOM, "net.core.rmem_max"),
        ("rmw_cyclonedds_cpp", True, LARGE_ROOM, "publish reliably"),
        ("rmw_zenoh_cpp", True, SMALL_ROOM, "publish reliably"),
    ],
)
def test_no_profile_is_advised_where_it_would_not_help(
    remedy, middleware, same_computer, room, words
):
    advice = remedy(middleware, same_computer, room=room)
    assert words in advice and "profile" not in advice.lower() and "Fast" not in advice
