"""Compile a pixel loop with numba."""

import contextlib
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import _nrt_python


class _LightCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        named = (
            inspect.unwrap(function.__globals__.get(one)) for one in function.__code__.co_names
        )
        files = {inspect.getfile(one) for one in named if inspect.isfunction(one)}
        others = sorted(files - {inspect.getfile(function)})
        self._helpers = [zlib.crc32(Path(one).read_bytes()) for one in others]

    def _index_key(self, *arguments: Any) -> Any:
        """numba watches only the loop's own file, and would keep an imported helper's old code."""
        return *super()._index_key(*arguments), *self._helpers

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own starts the whole compiler first, which costs 0.4 s and 40 MB.

        Cached code needs only the addresses of its runtime's functions.
        """
        for name, address in _nrt_python.c_helpers.items():
            llvmlite.binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, *arguments: Any) -> None:
        with contextlib.suppress(OSError):  # or a full disk stops the first frame
            super().save_overload(*arguments)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """The loop releases the GIL, and is cached on disk if any cache folder can be written."""

    def decorate(function: Callable[..., Any]) -> Any:
        loop = numba.njit(nogil=True, **options)(function)
        with contextlib.suppress(RuntimeError):  # a read-only install and home: compile each time
            loop._cache = _LightCache(function)
        return loop

    return decorate
