"""Enhance one camera's topic. The outputs appear beside it, under `enhanced/`."""

import posixpath
from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from uw_enhance_ros import CONFIG
from uw_enhance_ros.parameter_file import read_parameter_file

PACKAGE = "uw_enhance"
SWITCH = {"default_value": "false", "choices": ["true", "false", "True", "False"]}
OVERRIDES = {
    "model": "fast, edge_gan, udnet, clahe, or the path of a trained model",
    "backend": "auto or onnxruntime",
    "strength": "0 (the original) to 1",
}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "image_topic", default_value="/camera/image_raw", description="The camera's topic"
            ),
            DeclareLaunchArgument(
                "params_file",
                default_value=str(CONFIG / "enhance.yaml"),
                description="A parameter file for enhance_node",
            ),
            *(
                DeclareLaunchArgument(
                    name, default_value="", description=f"{values}; overrides params_file"
                )
                for name, values in OVERRIDES.items()
            ),
            DeclareLaunchArgument("rviz", description="Show raw and enhanced in RViz", **SWITCH),
            DeclareLaunchArgument("demo", description="Start a simulated camera", **SWITCH),
            OpaqueFunction(function=nodes),
        ]
    )


def nodes(context: LaunchContext) -> list[Node]:
    arguments = context.launch_configurations
    topic = posixpath.join(arguments.get("ros_namespace", "/"), arguments["image_topic"])
    namespace = posixpath.dirname(topic)
    in_camera_namespace = {"namespace": namespace, "remappings": [("image_raw", topic)]}
    node_name = posixpath.join(namespace, "enhance_node")
    parameters = read_parameter_file(Path(arguments["params_file"]), node_name)
    parameters |= {name: LaunchConfiguration(name) for name in OVERRIDES if arguments[name]}
    return [
        Node(
            package=PACKAGE,
            executable="enhance_node",
            parameters=[parameters] if parameters else None,
            output="screen",
            **in_camera_namespace,
        ),
        Node(
            package=PACKAGE,
            executable="sim_camera",
            output="screen",
            condition=IfCondition(arguments["demo"]),
            **in_camera_namespace,
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(CONFIG / "enhance.rviz")],
            remappings=[
                ("/camera/image_raw", topic),
                ("/camera/enhanced/image", posixpath.join(namespace, "enhanced/image")),
            ],
            condition=IfCondition(arguments["rviz"]),
        ),
    ]
