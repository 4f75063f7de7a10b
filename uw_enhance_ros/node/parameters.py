"""The node's parameters: what they mean, which values they take, and what they load."""

import contextlib
import difflib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from uw_enhance_core import EnhanceError, Enhancer
from uw_enhance_core.backends import BACKEND_CHOICES
from uw_enhance_core.defaults import MAX_BITRATE, MIN_BITRATE
from uw_enhance_core.errors import unknown_choice
from uw_enhance_core.io.live import StreamUrl, refuse_loop, source_url, target_url
from uw_enhance_core.io.messages import ImageDecoder
from uw_enhance_core.matching import MIN_PAIRS, Settings
from uw_enhance_core.matching.monitor import FEATURES, LIMITS
from uw_enhance_core.models import MODELS
from uw_enhance_core.support.checks import is_number, is_whole

from .. import CONFIG, SOURCE_VARIABLE
from ..monitor.matcher import Experiment
from ..monitor.sampler import MonitorSettings
from ..runtime.parameter_file import read_parameter_file, refuse_password
from .camera_input import RELIABILITIES, TRANSPORTS


class Allowed(NamedTuple):
    words: str
    accept: Callable[[Any], bool] = lambda _: True  # by default, the core checks it on loading


def _choice(*choices: str) -> Allowed:
    return Allowed(f"one of: {', '.join(choices)}", lambda value: value in choices)


def _number(low: float, high: float) -> Allowed:
    words = f"a number from {low} to {high}"
    return Allowed(words, lambda value: is_number(value) and low <= value <= high)


def _whole(low: int, high: int) -> Allowed:
    words = f"a whole number from {low} to {high}"
    return Allowed(words, lambda value: is_whole(value) and low <= value <= high)


SWITCH = Allowed("true or false", lambda value: isinstance(value, bool))
PARAMETERS = {
    "model": ("The model that restores the picture", Allowed(f"{', '.join(MODELS)}, or a path")),
    "backend": ("The runtime for the model's network", _choice(*BACKEND_CHOICES)),
    "strength": ("How much of the correction is applied; 0 is the original", _number(0, 1)),
    "enabled": ("False passes the frames through unchanged", SWITCH),
    "native": ("Run edge_gan or udnet on every pixel, which is slow", SWITCH),
    "transport": ("The camera's topic to read; auto prefers raw", _choice(*TRANSPORTS)),
    "reliability": ("The camera subscription's QoS; auto follows it", _choice(*RELIABILITIES)),
    "bit_depth": ("The bits in use in a 16-bit image", Allowed("8 to 16, or 0 to find it")),
    "jpeg_quality": ("The quality of enhanced/image/compressed", _whole(1, 100)),
    "autostart": ("Configure and activate at start-up", SWITCH),
    "stereo": ("Enhance left/image_raw and right/image_raw as a pair", SWITCH),
    "stereo_tolerance": ("The seconds that a pair's stamps may differ by", _number(0, 1)),
    "video.url": (
        "Where to send the picture, as H.264 over RTP",
        Allowed("udp://HOST:PORT, or empty for nowhere", lambda value: isinstance(value, str)),
    ),
    "video.bitrate": ("The bits a second sent to video.url", _number(MIN_BITRATE, MAX_BITRATE)),
    "monitor.enabled": ("Measure what enhancement does for feature matching", SWITCH),
    "monitor.cpu_budget": ("The share of one core that the monitor may use", _number(0.01, 1)),
    "monitor.interval": ("The least seconds between two matched frames", _number(0.01, 10)),
    "monitor.window": ("The latest pairs that the verdict rests on", _whole(MIN_PAIRS, 1000)),
    "monitor.width": ("Wider frames are shrunk to this for matching", _whole(*LIMITS["width"])),
    "monitor.budget": ("Keypoints a picture, at an equal budget", _whole(*LIMITS["budget"])),
    "monitor.feature": ("How points are found and matched", _choice(*FEATURES)),
}
RELOADING = {"model", "backend", "native"}
READ_ONLY = ("autostart", "stereo")
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service")


def declare_parameters(node: Node) -> dict[str, Any]:
    """Returns the starting values: the user's, or those in config/enhance.yaml."""
    # ROS ignores a mistyped name, and rclpy has no public way to list the names it was given.
    for name in node._parameter_overrides.keys() - {*PARAMETERS, *ROS_PARAMETERS}:
        error = unknown_choice("parameter", name, PARAMETERS)
        if _looks_like_ours(name.lower()):
            raise error
        # Probably from a `/**` section meant for other nodes.
        node.get_logger().warning(f"ignoring {error}")
    defaults = read_parameter_file(CONFIG / "enhance.yaml", "/enhance_node")
    values = {}
    for name, (description, allowed) in PARAMETERS.items():
        if given := node._parameter_overrides.get(name):
            refuse_password(name, given.value)
        descriptor = ParameterDescriptor(
            description=description,
            additional_constraints=allowed.words,
            read_only=name in READ_ONLY,
            dynamic_typing=True,  # our own checks accept `strength:=1`, and name the valid choices
        )
        values[name] = node.declare_parameter(name, defaults[name], descriptor).value
    return values


def _check(values: Mapping[str, Any]) -> None:
    for name, (_, allowed) in PARAMETERS.items():
        refuse_password(name, values.get(name))
        if name in values and not allowed.accept(values[name]):
            raise EnhanceError(f"{name} must be {allowed.words}, not {values[name]!r}")
    if text := values.get("video.url"):
        target = target_url(text)
        for source in _sources():
            refuse_loop(source, target)


def _sources() -> Iterator[StreamUrl]:
    for line in os.environ.get(SOURCE_VARIABLE, "").splitlines():
        with contextlib.suppress(EnhanceError):  # its player says what is wrong
            yield source_url(line)


def _looks_like_ours(name: str) -> bool:
    misspelt = difflib.get_close_matches(name, PARAMETERS, cutoff=0.8)
    return bool(misspelt) or name.partition(".")[0] == "monitor"


@dataclass(frozen=True)
class Configuration:
    """Replaced whole, so that frames use the old one until the new one is checked and warm."""

    values: Mapping[str, Any]
    decoder: ImageDecoder  # a stereo pair shares it, and so its bit depth
    enhancer: Enhancer
    reloads: int = 0  # the same path may hold another model each time

    @classmethod
    def load(cls, values: Mapping[str, Any]) -> "Configuration":
        _check(values)
        return cls(values, ImageDecoder(values["bit_depth"]), _warm_enhancer(values))

    def changed(self, changes: Mapping[str, Any]) -> "Configuration":
        """Makes all of the changes, or raises and makes none."""
        _check(changes)
        values = {**self.values, **changes}
        decoder = ImageDecoder(values["bit_depth"]) if "bit_depth" in changes else self.decoder
        if RELOADING & changes.keys():
            return Configuration(values, decoder, _warm_enhancer(values), self.reloads + 1)
        self.enhancer.strength = values["strength"]
        return Configuration(values, decoder, self.enhancer, self.reloads)

    @property
    def video_url(self) -> StreamUrl | None:
        return target_url(text) if (text := self.values["video.url"]) else None

    @cached_property
    def monitor(self) -> MonitorSettings:
        values = self.values
        experiment = Experiment(
            os.path.basename(values["model"]),
            (self.reloads, values["strength"], values["bit_depth"]),
            Settings(values["monitor.width"], values["monitor.budget"], values["monitor.feature"]),
            values["monitor.interval"],
            values["monitor.window"],
        )
        enabled = values["monitor.enabled"] and values["enabled"]
        return MonitorSettings(enabled, values["monitor.cpu_budget"], experiment)


def _warm_enhancer(values: Mapping[str, Any]) -> Enhancer:
    enhancer = Enhancer(
        values["model"], values["backend"], values["strength"], native=values["native"], live=True
    )
    enhancer.warm_up()
    return enhancer
