"""The life of one of our ROS processes."""

import signal
import sys
from collections.abc import Callable

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from uw_enhance_core import EnhanceError

from .dds import apply_profile
from .heap import reuse_frame_buffers


def spin_until_signalled(make_node: Callable[[], Node]) -> None:
    # rclpy's own handlers shut the context down under a running callback, ending in a traceback.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    reuse_frame_buffers()
    apply_profile()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # bad ROS arguments, or a parameter file that cannot be read
        sys.exit(f"error: {error}")
    try:
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not signals:
            executor.spin_once(timeout_sec=0.25)
        node.destroy_node()
    except EnhanceError as error:
        sys.exit(f"error: {error}")
    finally:
        rclpy.shutdown()
