"""Compile a pixel loop with numba."""

import contextlib
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import _nrt_python


class _LightCache(FunctionCache):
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
