"""The CUDA driver's calls, each checked. Unlike the runtime's, they suit any CUDA version."""

import contextlib
import ctypes
import logging
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from cuda.bindings import driver

from ..program import EngineError

logger = logging.getLogger("uw_enhance")


def call(name: str, *arguments: Any) -> Any:
    status, *results = getattr(driver, name)(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise EngineError(f"{name} failed with {status.name}")
    return results[0] if results else None


class Device:
    """The first visible GPU, through the primary context that TensorRT and torch also use."""

    def __init__(self) -> None:
        call("cuInit", 0)
        device = call("cuDeviceGet", 0)
        self.name = call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode()
        attributes = driver.CUdevice_attribute
        # Jetsons of different sizes share one name.
        self.traits = [
            call("cuDeviceGetAttribute", attribute, device)
            for attribute in (
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                attributes.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )
        ]
        self.shares_memory = bool(  # with the CPU, as in a Jetson
            call("cuDeviceGetAttribute", attributes.CU_DEVICE_ATTRIBUTE_INTEGRATED, device)
        )
        self._context = call("cuDevicePrimaryCtxRetain", device)

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """A context belongs to a thread, and frames may come from any."""
        call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            call("cuCtxPopCurrent")

    def new_stream(self) -> "Stream":
        return Stream(self)


class Stream:
    """A stream, and the memory that it works on. Use it inside `Device.current`."""

    def __init__(self, device: Device) -> None:
        self._held: list[tuple[str, Any]] = []
        weakref.finalize(self, _release, device, self._held).atexit = False
        flags = int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
        self.handle = self._hold("cuStreamDestroy", call("cuStreamCreate", flags))
        events = driver.CUevent_flags
        flags = int(events.CU_EVENT_BLOCKING_SYNC) | int(events.CU_EVENT_DISABLE_TIMING)
        self._finished = self._hold("cuEventDestroy", call("cuEventCreate", flags))
        self._mapped = device.shares_memory

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> tuple[np.ndarray, int]:
        """Zeroed pinned memory, valid while this stream lives, and its address for the GPU.

        A GPU with memory of its own gets a twin there. Otherwise it is mapped, and needs no copies.
        """
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        flags = driver.CU_MEMHOSTALLOC_DEVICEMAP if self._mapped else 0
        address = int(self._hold("cuMemFreeHost", call("cuMemHostAlloc", size, flags)))
        host = np.frombuffer((ctypes.c_byte * size).from_address(address), dtype).reshape(shape)
        host.fill(0)
        if self._mapped:
            return host, int(call("cuMemHostGetDevicePointer", address, 0))
        return host, int(self._hold("cuMemFree", call("cuMemAlloc", size)))

    def upload(self, host: np.ndarray, address: int) -> None:
        if not self._mapped:
            call("cuMemcpyHtoDAsync", address, host.ctypes.data, host.nbytes, self.handle)

    def download(self, host: np.ndarray, address: int) -> None:
        if not self._mapped:
            call("cuMemcpyDtoHAsync", host.ctypes.data, address, host.nbytes, self.handle)

    def capture(self, enqueue: Callable[[], None]) -> Any:
        """Record what `enqueue` does as a CUDA graph, or return None if it cannot be recorded."""
        # Other threads may be running frames, or other CUDA programs, meanwhile.
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        try:
            call("cuStreamBeginCapture", self.handle, mode)
            try:
                enqueue()
            finally:
                graph = self._hold("cuGraphDestroy", call("cuStreamEndCapture", self.handle))
            return self._hold("cuGraphExecDestroy", call("cuGraphInstantiate", graph, 0))
        except EngineError as error:
            logger.info("running without a CUDA graph: %s", str(error))  # `error` holds the engine
            return None

    def launch(self, graph: Any) -> None:
        call("cuGraphLaunch", graph, self.handle)

    def wait(self) -> None:
        """Asleep. Waiting on the stream itself would spin a core."""
        call("cuEventRecord", self._finished, self.handle)
        call("cuEventSynchronize", self._finished)

    def _hold(self, release: str, resource: Any) -> Any:
        self._held.append((release, resource))
        return resource


def _release(device: Device, held: list[tuple[str, Any]]) -> None:
    # After a GPU failure every call fails, and there is nothing more to be done.
    with contextlib.suppress(EngineError), device.current():
        for release, resource in reversed(held):
            call(release, resource)
