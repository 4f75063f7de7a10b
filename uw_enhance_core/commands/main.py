"""The `uw-enhance` command."""

import argparse
import atexit
import gc
import importlib
import logging
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from ..errors import (
    BAD_REQUEST,
    INTERRUPTED,
    OUT_OF_MEMORY,
    EnhanceError,
    hide_passwords,
    is_out_of_memory,
)
from ..support.heap import reuse_frame_buffers
from . import options

COMMANDS = {  # each is a module in commands/
    "run": (
        options.add_run_arguments,
        "enhance a picture, a video, a bag, a folder of pictures and videos, or a live stream",
    ),
    "evaluate": (
        options.add_evaluate_arguments,
        "measure what enhancement does for feature matching on your footage",
    ),
    "score": (options.add_score_arguments, "measure the quality of a folder of pictures"),
    "export": (
        options.add_export_arguments,
        "write a model's whole job for one frame size, as ONNX or a TensorRT engine",
    ),
    "check": (
        options.add_check_arguments,
        "compare each available backend with the CPU, and time it",
    ),
    "benchmark": (
        options.add_benchmark_arguments,
        "time each model and backend on this machine, beside other enhancers",
    ),
}


class DiscreetParser(argparse.ArgumentParser):
    """It repeats a misplaced URL without its password."""

    def error(self, message: str) -> NoReturn:
        super().error(hide_passwords(message))


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["train"]:  # a program of its own, since the core imports no training code
        os.execv(sys.executable, [sys.executable, "-m", "uw_enhance_training", *words[1:]])
    # Our matrices are tiny, and OpenBLAS never gives up starting its threads when memory is short.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "FATAL")  # or it warns of every TIFF tag it lacks
    parser = DiscreetParser("uw-enhance", description="Restore underwater pictures.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (add_arguments, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(command=name)
        add_arguments(command)
    commands.add_parser("train", help="train a model from a recipe")
    arguments = parser.parse_args(words)
    if arguments.command != "run" and any(re.match(r"(?i)(rtsp|udp)\w*://", one) for one in words):
        parser.error("only `run` takes a live stream; record it with that first")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("uw_enhance").setLevel(logging.INFO)  # which tells of a move to a GPU
    reuse_frame_buffers()
    atexit.register(gc.freeze)  # or Python spends 0.4 s on the libraries' objects as it exits
    return run_command(_import_and_run, arguments)


def _import_and_run(arguments: argparse.Namespace) -> int:
    return importlib.import_module(f".{arguments.command}", __package__).run(arguments)


def run_command(command: Callable[[argparse.Namespace], int], arguments: argparse.Namespace) -> int:
    """Turn errors and interruptions into a message and an exit status."""
    # So that partial files are removed. A script's background job starts with SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        return command(arguments)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        message = str(error)
        if is_out_of_memory(error):
            message = OUT_OF_MEMORY
        elif not isinstance(error, EnhanceError | OSError):
            raise
        print(f"uw-enhance: {hide_passwords(message)}", file=sys.stderr)
        return BAD_REQUEST
