"""The `uw-enhance` command. Heavy modules load inside each command, so that help is instant."""

import argparse
import functools
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import EnhanceError

SOME_FAILED, BAD_REQUEST, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are removed
    try:
        return arguments.command(arguments)
    except (EnhanceError, OSError) as error:
        print(f"uw-enhance: {error}", file=sys.stderr)
        return BAD_REQUEST
    except KeyboardInterrupt:
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("uw-enhance", description="Restore underwater pictures.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    summary = "enhance a picture, a video, or a folder of them"
    run = commands.add_parser("run", help=summary, description=summary)
    run.add_argument("source", metavar="IN", type=Path, help="a picture, a video or a folder")
    run.add_argument("target", metavar="OUT", help="the file or folder to write")
    _add_enhancer_options(run)
    run.add_argument("--side-by-side", action="store_true", help="put the original on the left")
    run.set_defaults(command=_run)
    return parser


def _add_enhancer_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="fast", help="fast (default), clahe, or a model file")
    parser.add_argument("--backend", default="auto", help="auto (default) or onnxruntime")
    parser.add_argument("--strength", type=float, default=1.0, help="0 (original) to 1 (default)")


def _run(arguments: argparse.Namespace) -> int:
    from .enhancer import Enhancer
    from .media.run import run

    enhancer = functools.partial(Enhancer, arguments.model, arguments.backend, arguments.strength)
    failures = run(arguments.source, arguments.target, enhancer, arguments.side_by_side)
    return SOME_FAILED if failures else 0
