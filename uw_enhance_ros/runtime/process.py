"""The life of one of our ROS processes: start, spin each callback group, and stop on a signal."""

import gc
import logging
import os
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import rclpy
from rclpy.callback_groups import CallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import LoggingSeverity, get_logger, get_logging_directory
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.time_source import CLOCK_TOPIC

from uw_enhance_core import EnhanceError
from uw_enhance_core.errors import hide_passwords
from uw_enhance_core.support.heap import reuse_frame_buffers

from .. import CRASHED
from .dds import apply_profile

POLL_PERIOD = 0.4  # seconds between looks at whether to stop
GRACE = 1.3  # seconds that a stopping process waits for work in hand
CLOCK_PERIOD = 0.05  # seconds; following every tick of a 1 kHz /clock costs a third of a core


def spin_until_signalled(make_node: Callable[[], Node], reads_camera: bool = False) -> None:
    """Each callback group that holds a timer gets a thread, beside the default group's."""
    stopping = threading.Event()

    def stop(*_: object) -> None:
        if not stopping.is_set():
            stopping.set()
            _exit_soon(0)

    # rclpy's own handlers shut the context down under a running callback, ending in a traceback.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    reuse_frame_buffers(one_stream=True)
    apply_profile(reads_camera)
    try:
        rclpy.init(args=_ros_arguments(), signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # bad ROS arguments, or a parameter file that cannot be read
        sys.exit(f"error: {hide_passwords(str(error))}")
    try:
        _run(make_node(), stopping)
    except EnhanceError as error:
        sys.exit(f"error: {error}")
    except Exception:
        traceback.print_exc()
        sys.exit(CRASHED)
    finally:
        gc.freeze()  # or Python spends 0.4 s on the libraries' objects as it exits


def forward_core_log(node: Node) -> None:
    """Show the core's log, which tells of each choice of backend, in the node's own."""
    name = node.get_logger().name

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            # A new logger each time, since one refuses a change of severity on one line of code.
            get_logger(name).log(self.format(record), LoggingSeverity(record.levelno))

    core = logging.getLogger("uw_enhance")
    core.setLevel(logging.INFO)
    core.addHandler(Handler())


def _run(node: Node, stopping: threading.Event) -> None:
    def spin(executor: GroupExecutor) -> None:
        try:
            while not stopping.is_set():
                executor.spin_once(timeout_sec=POLL_PERIOD)
        finally:
            stopping.set()
            for other in executors:
                other.wake()

    groups = {timer.callback_group for timer in node.timers} - {node.default_callback_group}
    executors = [GroupExecutor(node, group) for group in (node.default_callback_group, *groups)]
    try:
        with ThreadPoolExecutor(thread_name_prefix="executor") as threads:
            others = threads.map(spin, executors[1:])
            spin(executors[0])
            list(others)  # raises what they raised
    except Exception:
        _exit_soon(CRASHED)
        raise
    finally:
        for executor in executors:
            executor.shutdown()  # left to the garbage collector, it can end in a traceback
        node.destroy_node()
        rclpy.shutdown()  # not after a failed start: Kilted would destroy the half-made node


def _exit_soon(status: int) -> None:
    """A network can run for many seconds, and cannot be interrupted."""
    deadline = threading.Timer(GRACE, os._exit, [status])
    deadline.daemon = True
    deadline.start()


def _ros_arguments() -> list[str]:
    try:
        folder = get_logging_directory()
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # ROS would refuse to start; the screen and /rosout remain
        return [*sys.argv, "--ros-args", "--disable-external-lib-logs"]
    return sys.argv


class GroupExecutor(SingleThreadedExecutor):
    """Serves one callback group, so that each group can have its own thread.

    rclpy's MultiThreadedExecutor hands every callback from one thread to another, and waits on all
    of the node's services for each frame.
    """

    def __init__(self, node: Node, group: CallbackGroup) -> None:
        super().__init__(context=node.context)
        self._node, self._group = node, group

    def get_nodes(self) -> list[Node]:
        return [self._node]  # `add_node` would take it away from the other groups' executors

    def can_execute(self, entity: Any) -> bool:
        return entity.callback_group is self._group and super().can_execute(entity)

    def wait_for_ready_callbacks(self, *args: Any, **kwargs: Any) -> Any:
        ready: tuple[Any, Any, Any] = super().wait_for_ready_callbacks(*args, **kwargs)
        if getattr(ready[1], "topic", None) == CLOCK_TOPIC:
            time.sleep(CLOCK_PERIOD)  # its handler then takes only the newest tick
        return ready
