"""Give DDS room for whole frames, without changing who can reach us.

By default, Fast DDS's shared memory and a UDP socket each hold a tenth of a 1080p frame. Shared
memory is the publisher's to enlarge, and a socket is the subscriber's. So we send through large
shared memory, and ask a camera, whose settings are not ours, to send to a large socket.
"""

import contextlib
import os
import shlex
import socket
from importlib.metadata import version
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

from .. import CONFIG

PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
KILTED_RCLPY = 9
TRANSPORT_VARIABLE = "FASTDDS_BUILTIN_TRANSPORTS"
# Fast DDS reads these from the working directory.
LOCAL_PROFILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
FULL_HD_PROFILE, ULTRA_HD_PROFILE = CONFIG / "fastdds_1080p.xml", CONFIG / "fastdds_4k.xml"
ANY_CAMERA_PROFILE = CONFIG / "fastdds_any_camera.xml"
FULL_HD_BYTES = 2**23  # a frame, with what UDP adds to it
SOCKET_BYTES = 2**25  # only a limit: the kernel takes memory for what is waiting
SO_RCVBUFFORCE = 33  # from socket.h
UDP_KINDS = (socket.AF_INET, socket.SOCK_DGRAM), (socket.AF_INET6, socket.SOCK_DGRAM)


def apply_profile(reads_camera: bool = False) -> None:
    """Use a shipped profile, unless the user has set up Fast DDS. Call before `rclpy.init`."""
    if not _user_settings():
        by_udp = reads_camera and socket_room() >= FULL_HD_BYTES
        os.environ[profile_variable()] = str(ANY_CAMERA_PROFILE if by_udp else FULL_HD_PROFILE)


def profile_variable() -> str:
    """Given both names, Kilted reads the file twice and logs errors."""
    return PROFILE_VARIABLES[int(version("rclpy").partition(".")[0]) >= KILTED_RCLPY]


def enlarge_sockets() -> None:
    """Call once there is a node. A profile cannot do this to the sockets that ROS itself adds."""
    for name in os.listdir("/proc/self/fd"):
        with (
            contextlib.suppress(OSError),  # most are not sockets
            contextlib.ExitStack() as leaving,
        ):
            leaving.callback((one := socket.socket(fileno=int(name))).detach)
            if (one.family, one.type) in UDP_KINDS:
                _enlarge(one)


def socket_room() -> int:
    """The bytes that the kernel lets a socket of ours hold."""
    with socket.socket(type=socket.SOCK_DGRAM) as trial:
        return _enlarge(trial)


def loss_remedy(same_computer: bool, frame_bytes: int) -> str:
    """What to do about frames that are lost on the way here. Any line to paste comes last."""
    middleware = get_rmw_implementation_identifier()
    if "fastrtps" in middleware and same_computer:
        profile = (FULL_HD_PROFILE if frame_bytes <= FULL_HD_BYTES else ULTRA_HD_PROFILE).resolve()
        if not all((CONFIG / Path(one).name).exists() for one in _user_settings()):
            return f"give the camera's driver a Fast DDS profile with the segment_size of {profile}"
        return (
            "start the camera's driver and this node again with a Fast DDS profile, by first "
            f"running: export {profile_variable()}={shlex.quote(str(profile))}"
        )
    if "zenoh" not in middleware and socket_room() < max(FULL_HD_BYTES, frame_bytes):
        return (
            "start this node again with more room in its sockets, by first running: "
            f"sudo sysctl -w net.core.rmem_max={SOCKET_BYTES}"
        )
    return "have the camera publish reliably, or compressed with transport set to compressed"


def _user_settings() -> list[str]:
    named = (os.environ.get(name) for name in (*PROFILE_VARIABLES, TRANSPORT_VARIABLE))
    return [*filter(None, named), *filter(os.path.exists, LOCAL_PROFILES)]


def _enlarge(one: socket.socket) -> int:
    if one.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) < SOCKET_BYTES:
        try:
            one.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BYTES)
        except PermissionError:  # without CAP_NET_ADMIN, net.core.rmem_max is the limit
            one.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BYTES)
    return one.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
