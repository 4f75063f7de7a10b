"""The `uw-enhance` command. Heavy modules load inside each command, so that help is instant."""

import argparse
import functools
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from . import score_command
from .errors import BAD_REQUEST, INTERRUPTED, SOME_FAILED, EnhanceError

if TYPE_CHECKING:
    from .enhancer import Enhancer


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["train"]:  # a program of its own, since the core imports no training code
        os.execv(sys.executable, [sys.executable, "-m", "uw_enhance_training", *words[1:]])
    arguments = _parser().parse_args(words)
    return run_command(arguments.command, arguments)


def run_command(command: Callable[[argparse.Namespace], int], arguments: argparse.Namespace) -> int:
    """Turn errors and interruptions into a message and an exit status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are removed
    try:
        return command(arguments)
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
    _add_enhancer_options(run, "fast")
    run.add_argument("--side-by-side", action="store_true", help="put the original on the left")
    run.set_defaults(command=_run)
    summary = "measure the quality of a folder of pictures"
    score = commands.add_parser("score", help=summary, description=summary)
    score_command.add_arguments(score)
    _add_enhancer_options(score, None)
    score.set_defaults(command=_score)
    commands.add_parser("train", help="train a model from a recipe")
    return parser


def _add_enhancer_options(parser: argparse.ArgumentParser, model: str | None) -> None:
    models = f"fast, edge_gan, udnet, clahe, or a model file (default: {model or 'none'})"
    parser.add_argument("--model", default=model, help=models)
    parser.add_argument("--backend", default="auto", help="auto (default) or onnxruntime")
    parser.add_argument("--strength", type=float, default=1.0, help="0 (original) to 1 (default)")
    parser.add_argument(
        "--native", action="store_true", help="run edge_gan or udnet on every pixel (slow)"
    )


def _enhancer_maker(arguments: argparse.Namespace) -> Callable[[], "Enhancer"]:
    from .enhancer import Enhancer

    return functools.partial(
        Enhancer, arguments.model, arguments.backend, arguments.strength, native=arguments.native
    )


def _score(arguments: argparse.Namespace) -> int:
    if arguments.model is not None:
        return score_command.score(arguments, _enhancer_maker(arguments))
    if arguments.native or arguments.strength != 1 or arguments.backend != "auto":
        raise EnhanceError("--native, --strength and --backend need --model")
    return score_command.score(arguments, None)


def _run(arguments: argparse.Namespace) -> int:
    from .media.run import run

    enhancer = _enhancer_maker(arguments)
    failures = run(arguments.source, arguments.target, enhancer, arguments.side_by_side)
    return SOME_FAILED if failures else 0
