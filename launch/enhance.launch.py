"""Enhance cameras' topics. Each camera's outputs appear beside it, under `enhanced/`.

`ros2 launch` runs this in ROS's own Python, which lacks the libraries in requirements.txt.
"""

import difflib
import posixpath
import re
from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    GroupAction,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessExit
from launch.events.process import ProcessExited, ShutdownProcess
from launch.logging import get_logger
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from uw_enhance_core import EnhanceError
from uw_enhance_core.io.topics import camera_of
from uw_enhance_ros import CANNOT_START, CONFIG, SOURCE_VARIABLE
from uw_enhance_ros.runtime.parameter_file import read_parameter_file, refuse_password
from uw_enhance_ros.runtime.topics import STEREO_TOPICS, camera_namespaces

DEFAULT_TOPIC = "/camera/image_raw"
RESPAWN = {"respawn": True, "respawn_delay": 1.0}  # seconds
END_WITH_LAUNCH = "setpriv --pdeathsig TERM"  # on SIGTERM, launch leaves its processes running
DEFAULTS = read_parameter_file(CONFIG / "enhance.yaml", "/enhance_node") | {"use_sim_time": False}
# The parameter that each of these arguments sets, over params_file.
OVERRIDES = {name: name for name in DEFAULTS if name != "stereo"}
OVERRIDES |= {"monitor": "monitor.enabled", "video_url": "video.url"}
BETWEEN_URLS = re.compile(r",(?=\s*\w+://)")  # a password may hold a comma
SWITCHES = {
    "stereo": "The two topics in image_topic are a stereo pair, left first",
    "rviz": "Show the first camera in RViz",
    "demo": "Start a simulated camera",
}
ARGUMENTS = {
    "image_topic": (DEFAULT_TOPIC, "The camera's topic, or several separated by commas"),
    "params_file": (str(CONFIG / "enhance.yaml"), "A parameter file for enhance_node"),
    "bag": ("", "Play this bag's camera on image_topic, in a loop"),
    "source": ("", "Play this udp://, udp265:// or rtsp:// camera on image_topic"),
    **{name: ("false", f"{text}: true or false") for name, text in SWITCHES.items()},
    **{
        name: ("", f"The node's {parameter} ({DEFAULTS[parameter]!r}), over params_file")
        for name, parameter in OVERRIDES.items()
    },
}


def generate_launch_description() -> LaunchDescription:
    prefix = "", "For a file that includes this one: read only arguments that start with this"
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in (ARGUMENTS | {"argument_prefix": prefix}).items()
    ]
    # In a group, or our defaults would become those of every file that a parent includes later.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=actions)])])


def read_arguments(given: dict) -> dict[str, str]:
    """Launch shows a file all of its parents' arguments, so only a prefix can tell ours apart."""
    prefix = given["argument_prefix"]
    ours = {name.removeprefix(prefix): given[name] for name in given if name.startswith(prefix)}
    for name in ours.keys() - ARGUMENTS.keys():  # no error, since it may be a parent's own
        for meant in difflib.get_close_matches(name, ARGUMENTS, 1, cutoff=0.8):
            get_logger("uw_enhance").warning(f"ignoring {prefix}{name}: is it {prefix}{meant}?")
    ours.setdefault("use_sim_time", given["use_sim_time"])  # a robot's nodes share one clock
    arguments = {name: ours.get(name, default) for name, (default, _) in ARGUMENTS.items()}
    for name in arguments.keys() - {"source"}:
        refuse_password(prefix + name, arguments[name])
    for name in ("image_topic", "bag"):
        if "://" in arguments[name] or (name == "image_topic" and "@" in arguments[name]):
            raise EnhanceError(f"{prefix}{name} takes no URL; give it as {prefix}source:=URL")
    for name in SWITCHES:
        if arguments[name].lower() not in ("true", "false"):
            raise EnhanceError(f"{prefix}{name} must be true or false, not {arguments[name]!r}")
    return arguments


def actions(context: LaunchContext) -> list:
    arguments = read_arguments(context.launch_configurations)
    stereo, rviz, demo = (arguments[name].lower() == "true" for name in SWITCHES)
    names = [name.strip().rstrip("/") for name in arguments["image_topic"].split(",")]
    names = [name for name in names if name]
    pushed = context.launch_configurations.get("ros_namespace", "/")
    topics = [posixpath.join("/", pushed, name) for name in names]
    if not topics or (stereo and len(topics) != 2):
        raise EnhanceError("image_topic needs a topic, and with stereo:=true two: LEFT,RIGHT")
    sources = urls(arguments["source"])
    if demo and stereo:
        raise EnhanceError("demo:=true simulates single cameras: leave out stereo")
    if (players := demo + bool(arguments["bag"]) + bool(sources)) > 1:
        raise EnhanceError("demo, bag and source each stand for the camera: give one of them")
    if sources and len(sources) != len(topics):
        raise EnhanceError("source needs one URL for each topic in image_topic")
    if players:  # the node finds whichever form they publish
        topics = [camera_of(topic) for topic in topics]
    namespaces = camera_namespaces(topics)

    # For each node: its namespace, and its inputs' remappings.
    nodes = {home: {"image_raw": topic} for home, topic in zip(namespaces, topics, strict=True)}
    if stereo:
        nodes = {posixpath.commonpath(namespaces): dict(zip(STEREO_TOPICS, topics, strict=True))}
    clock = overrides(arguments, "use_sim_time")
    feeds = {
        topic: stream_player(topic, url, clock) for topic, url in zip(topics, sources, strict=False)
    }
    started = []
    for namespace, parameters in node_parameters(arguments, list(nodes)).items():
        node = enhancer(namespace, nodes[namespace], parameters, sources)
        own = [feeds[topic] for topic in nodes[namespace].values() if topic in feeds]
        started += together(
            node, own, is_included=bool(context.launch_configurations["argument_prefix"])
        )
    if demo:
        started += map(sim_camera, namespaces, topics)
    if arguments["bag"]:
        started += bag_player(arguments["bag"], names)
    if rviz:
        started.append(viewer(namespaces[0], topics[0]))
    return started


def urls(text: str) -> list[str]:
    return [url.strip() for url in BETWEEN_URLS.split(text) if url.strip()]


def overrides(arguments: dict[str, str], *names: str) -> dict:
    """The parameters that these arguments set."""
    parameters = {}
    for argument in filter(arguments.get, names):
        name, text = OVERRIDES[argument], TextSubstitution(text=arguments[argument])
        # Text is not read as YAML, which would cut `dive #2.onnx` short.
        kind = type(DEFAULTS[name]) if isinstance(DEFAULTS[name], str | bool) else None
        parameters[name] = ParameterValue([text], value_type=kind)
    return parameters


def node_parameters(arguments: dict[str, str], namespaces: list[str]) -> dict[str, dict]:
    targets = urls(arguments["video_url"] or arguments["video.url"])
    if len(targets) > len(namespaces):
        raise EnhanceError("video_url has more URLs than there are cameras, or stereo pairs")
    file, nodes, taken = Path(arguments["params_file"]), {}, set()
    for place, namespace in enumerate(namespaces):
        stored = read_parameter_file(file, posixpath.join(namespace, "enhance_node"))
        for name in stored.keys() & DEFAULTS.keys():
            refuse_password(name, stored[name])
        target = str(stored.get("video.url", ""))
        if targets:
            target = targets[place] if place < len(targets) else ""
        if target and target in taken:
            raise EnhanceError(f"two cameras would send video to {target}: give each its own port")
        taken.add(target)
        nodes[namespace] = stored | overrides(arguments, *OVERRIDES) | {"video.url": target}
    return nodes


def ours(executable: str, **options: object) -> Node:
    return Node(
        package="uw_enhance",
        executable=executable,
        exec_name=executable,  # or the log would name the prefix
        prefix=END_WITH_LAUNCH,
        output="screen",
        **options,
    )


def enhancer(namespace: str, inputs: dict[str, str], parameters: dict, sources: list[str]) -> Node:
    return ours(
        "enhance_node",
        namespace=namespace,
        remappings=list(inputs.items()),
        parameters=[parameters | {"stereo": len(inputs) == 2}],
        additional_env={SOURCE_VARIABLE: "\n".join(sources)},  # so that it never sends to one
        **RESPAWN,
    )


def stream_player(topic: str, url: str, parameters: dict) -> Node:
    return ours(
        "stream_player",
        namespace=posixpath.dirname(topic),
        remappings=[("image_raw", topic)],
        parameters=[parameters],
        additional_env={SOURCE_VARIABLE: url},
        **RESPAWN,
    )


def together(node: Node, players: list[Node], is_included: bool) -> list:
    """Each is started again if it dies. A bad setting in one ends them all, but not a parent."""
    group = [node, *players]

    def give_up(event: ProcessExited, _: LaunchContext) -> list:
        if event.returncode != CANNOT_START:
            return []
        if event.action in players and not is_included:
            raise EnhanceError("cannot play source; the reason is above")
        return [EmitEvent(event=ShutdownProcess(process_matcher=group.__contains__))]

    handlers = (OnProcessExit(target_action=one, on_exit=give_up) for one in group)
    return [*map(RegisterEventHandler, handlers), *group]


def sim_camera(namespace: str, topic: str) -> Node:
    remappings = [("image_raw", topic)]
    return ours("sim_camera", namespace=namespace, remappings=remappings)


def bag_player(bag: str, topics: list[str]) -> list:
    texts = {"bag": bag, "outputs": ",".join(topics)}
    parameters = {name: ParameterValue(text, value_type=str) for name, text in texts.items()}
    player = ours("bag_player", parameters=[parameters | {"loop": True}])

    def end_on_bad_settings(event: ProcessExited, _: LaunchContext) -> None:
        if event.returncode == CANNOT_START:
            raise EnhanceError(f"cannot play {bag}; the reason is above")

    on_exit = OnProcessExit(target_action=player, on_exit=end_on_bad_settings)
    return [RegisterEventHandler(on_exit), player]


def viewer(namespace: str, topic: str) -> Node:
    outputs = ("enhanced/comparison", "enhanced/image")
    remappings = [(f"/camera/{name}", posixpath.join(namespace, name)) for name in outputs]
    return Node(
        package="rviz2",
        executable="rviz2",
        exec_name="rviz2",
        prefix=END_WITH_LAUNCH,
        arguments=["-d", str(CONFIG / "enhance.rviz")],
        remappings=[(DEFAULT_TOPIC, camera_of(topic)), *remappings],
    )
