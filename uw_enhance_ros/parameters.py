"""The node's parameters: what they mean, and which values they take."""

import difflib
from collections.abc import Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from uw_enhance_core import Enhancer
from uw_enhance_core.backends import BACKEND_CHOICES
from uw_enhance_core.errors import unknown_choice
from uw_enhance_core.models import MODELS

from . import CONFIG
from .following import RELIABILITIES
from .parameter_file import read_parameter_file

DESCRIPTIONS = {
    "model": ("The model that restores the picture", f"{', '.join(MODELS)}, or a model's path"),
    "backend": ("The runtime for the model's network", ", ".join(BACKEND_CHOICES)),
    "strength": ("How much of the correction is applied", "0 (the original) to 1"),
    "native": ("Run edge_gan or udnet on every pixel, which is slow", "true or false"),
    "reliability": ("The camera subscription's QoS; auto follows it", ", ".join(RELIABILITIES)),
}
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service")


def declare_parameters(node: Node) -> dict[str, Any]:
    """Returns the starting values: the user's, or those in config/enhance.yaml."""
    # ROS ignores a mistyped name, and rclpy has no public way to list the names it was given.
    for name in node._parameter_overrides:
        if name not in DESCRIPTIONS and name not in ROS_PARAMETERS:
            error = unknown_choice("parameter", name, DESCRIPTIONS)
            if difflib.get_close_matches(name.lower(), DESCRIPTIONS, cutoff=0.7):
                raise error
            # Unlike any of ours, so probably from a `/**` section meant for other nodes.
            node.get_logger().warning(f"ignoring {error}")
    defaults = read_parameter_file(CONFIG / "enhance.yaml", "/enhance_node")
    values = {}
    for name, (description, constraints) in DESCRIPTIONS.items():
        # Typed by our own checks, which accept `strength:=1` and name the valid choices.
        descriptor = ParameterDescriptor(
            description=description, additional_constraints=constraints, dynamic_typing=True
        )
        values[name] = node.declare_parameter(name, defaults[name], descriptor).value
    return values


def checked_enhancer(values: Mapping[str, Any], current: Enhancer | None = None) -> Enhancer:
    """Check every value, and return a warm enhancer for them: `current`, if one is given."""
    if values["reliability"] not in RELIABILITIES:
        raise unknown_choice("reliability", values["reliability"], RELIABILITIES)
    if current is not None:
        current.strength = values["strength"]
        return current
    enhancer = Enhancer(
        values["model"], values["backend"], values["strength"], native=values["native"], live=True
    )
    enhancer.warm_up()
    return enhancer
