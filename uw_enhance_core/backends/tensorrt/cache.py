"""Keep built engines on disk. An engine that cannot be kept is simply built again next time."""

import contextlib
import fcntl
import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from ...io.files import replacing
from ..program import EngineError

HEADER = b"uw_enhance engine cache, version 1\n"
MAX_FILES = 64
MAX_FAILURES = 2  # of one engine's builds. The first may be a shutdown, or a moment short of memory

logger = logging.getLogger("uw_enhance")
Started = TypeVar("Started")


def start_cached(
    key: bytes, build: Callable[[], bytes], start: Callable[[bytes], Started]
) -> Started:
    """`start` the plan that is stored for `key`, or a new one if that raises EngineError."""
    path = _folder() / f"{hashlib.sha256(key).hexdigest()}.plan"
    with contextlib.nullcontext() if os.path.exists(path) else _taking_turns(path.parent):
        return _start(path, build, start)


def forget_failures() -> None:
    for note in _folder().glob("*.failed"):
        with contextlib.suppress(OSError):
            note.unlink()


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "uw_enhance")


@contextlib.contextmanager
def _taking_turns(folder: Path) -> Iterator[None]:
    """A builder takes gigabytes, and each camera's node may want the same engine."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # `_start` reports a folder that cannot be written
            folder.mkdir(parents=True, exist_ok=True)
            stack.callback(os.close, lock := os.open(folder, os.O_RDONLY))
            fcntl.flock(lock, fcntl.LOCK_EX)
            stack.callback(fcntl.flock, lock, fcntl.LOCK_UN)  # closing is too little after a fork
        yield


def _start(path: Path, build: Callable[[], bytes], start: Callable[[bytes], Started]) -> Started:
    try:
        return start(_read(path))
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (EngineError, OSError) as error:
        logger.warning("cannot use the cached engine %s: %s", path, str(error))
    with _counting_failures(path.with_suffix(".failed")):
        plan = build()
        try:
            _write(path, plan)
        except OSError as error:
            logger.warning(
                "cannot keep the engine (%s); set XDG_CACHE_HOME to another folder", error
            )
        return start(plan)


@contextlib.contextmanager
def _counting_failures(note: Path) -> Iterator[None]:
    """Or each start would spend minutes of the vehicle's CPU on a build that cannot work."""
    reasons = []
    with contextlib.suppress(OSError):
        reasons = note.read_text("utf-8", "replace").splitlines()
    if len(reasons) >= MAX_FAILURES:
        raise EngineError(f"its last builds failed ({reasons[-1]}); `uw-enhance check` tries again")
    try:
        yield
    except (ChildProcessError, EngineError) as error:
        with contextlib.suppress(OSError), note.open("a", encoding="utf-8") as file:
            print(*str(error).split(), file=file)
        raise
    with contextlib.suppress(OSError):
        note.unlink()


def _read(path: Path) -> bytes:
    stored = path.read_bytes()
    plan = stored[len(_wrapping(b"")) :]
    if not stored.startswith(_wrapping(plan)):  # TensorRT may crash on a damaged plan
        raise EngineError("the file is damaged")
    return plan


def _write(path: Path, plan: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(_wrapping(plan) + plan)
    for old in sorted(path.parent.glob("*.plan"), key=os.path.getatime)[:-MAX_FILES]:
        if old != path:  # a vehicle's clock may have gone back
            old.unlink(missing_ok=True)


def _wrapping(plan: bytes) -> bytes:
    return HEADER + hashlib.sha256(plan).digest()
