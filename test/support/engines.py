"""Engines that need no GPU: the traced graph on ONNX Runtime, and a stand-in for a CUDA driver."""

import ctypes
import threading
from types import SimpleNamespace
from unittest.mock import create_autospec

import numpy as np
import onnx
import onnxruntime
from cuda.bindings import driver

from uw_enhance_core.backends.program import EngineError
from uw_enhance_core.backends.tensorrt.cache import start_cached


def session(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options)


class OrtEngine:
    def __init__(self, graph):
        self.session = session(graph)
        self.inputs, self.outputs = self.session.get_inputs(), self.session.get_outputs()
        self.buffers = {
            one.name: np.zeros(one.shape, np.uint8 if "uint8" in one.type else np.float32)
            for one in self.inputs + self.outputs
        }

    def run(self):
        results = self.session.run(None, {one.name: self.buffers[one.name] for one in self.inputs})
        for output, result in zip(self.outputs, results, strict=True):
            self.buffers[output.name][:] = result


def is_half(graph):
    constants = onnx.load_from_string(graph).graph.initializer
    return any(one.data_type == onnx.TensorProto.FLOAT16 for one in constants)


def cast_types(graph):
    casts = (one for one in onnx.load_from_string(graph).graph.node if one.op_type == "Cast")
    return {onnx.TensorProto.DataType.Name(one.attribute[0].i) for one in casts}


class OrtRuntime:
    """Its plan is the graph itself. `tamper` gets each engine after each run."""

    description, has_half = "a test runtime", True

    def __init__(self):
        self.builds, self.refusals, self.may_build = 0, 0, threading.Event()
        self.may_build.set()
        self.buildable = True
        self.tamper = lambda engine: None

    def start(self, graph, accept):
        def build():
            self.builds += 1
            assert self.may_build.wait(60)
            if not self.buildable:
                raise ChildProcessError("no tactic\nfits")
            return graph

        key = self.description.encode() + graph
        return start_cached(key, build, lambda plan: accept(self._load(plan)))

    def _load(self, plan):
        if self.refusals:
            self.refusals -= 1
            raise EngineError("it is from another version")
        engine = OrtEngine(plan)
        return SimpleNamespace(
            buffers=engine.buffers,
            run=lambda: (engine.run(), self.tamper(SimpleNamespace(plan=plan, **engine.buffers))),
        )


class HostDriver:
    """CUDA's driver API on host memory, with its rules: work waits in the stream until an event
    after it is awaited, a capture only records, and the calling thread needs a context."""

    def __init__(self):
        self.held, self.queue, self.capturing, self.calls = {}, [], None, []
        self.failing, self.local = set(), threading.local()
        self.integrated, self.on_device, self.mappable, self.recorded = False, set(), set(), 0

    def __getattr__(self, name):
        real = getattr(driver, name)
        return real if name.startswith("CU") else lambda *args: self._call(name, real, args)

    def _call(self, name, real, arguments):
        self.calls.append((real, arguments))
        if name in self.failing:
            return (driver.CUresult.CUDA_ERROR_UNKNOWN,)
        depth = getattr(self.local, "depth", 0)
        assert depth or name.startswith(("cuInit", "cuDevice", "cuCtxPush")), name
        self.local.depth = depth + (name == "cuCtxPushCurrent") - (name == "cuCtxPopCurrent")
        return driver.CUresult.CUDA_SUCCESS, self._do(name, *arguments)

    def _do(self, name, *arguments):
        match name:
            case "cuDeviceGet":
                return driver.CUdevice(0)
            case "cuDeviceGetName":
                return b"Host\0   "
            case "cuDeviceGetAttribute":
                return int(self.integrated and arguments[0].name.endswith("_INTEGRATED"))
            case "cuDevicePrimaryCtxRetain":
                return driver.CUcontext(1)
            case "cuStreamCreate":
                return driver.CUstream(self._hold(bytes(1)))
            case "cuEventCreate":
                assert arguments[0] & int(driver.CUevent_flags.CU_EVENT_BLOCKING_SYNC)
                return driver.CUevent(self._hold(bytes(1)))
            case "cuMemHostAlloc":
                address = self._hold(b"\xff" * arguments[0])
                if arguments[1] & driver.CU_MEMHOSTALLOC_DEVICEMAP:
                    self.mappable.add(address)
                return address
            case "cuMemHostGetDevicePointer":
                assert arguments[0] in self.mappable
                self.on_device.add(arguments[0])
                return driver.CUdeviceptr(arguments[0])
            case "cuMemAlloc":
                self.on_device.add(address := self._hold(b"\xff" * arguments[0]))
                return driver.CUdeviceptr(address)
            case "cuMemcpyHtoDAsync" | "cuMemcpyDtoHAsync":
                self.enqueue(lambda: ctypes.memmove(*arguments[:3]))
            case "cuStreamBeginCapture":
                self.capturing = []
            case "cuStreamEndCapture":
                self.captured, self.capturing = self.capturing, None
                return driver.CUgraph(self._hold(bytes(1)))
            case "cuGraphInstantiate":
                return driver.CUgraphExec(self._hold(bytes(1)))
            case "cuGraphLaunch":
                self.queue += self.captured
            case "cuEventRecord":
                self.recorded = len(self.queue)
            case "cuEventSynchronize":
                for _ in range(self.recorded):
                    self.queue.pop(0)()
            case _ if "Free" in name or "Destroy" in name:
                del self.held[int(arguments[0])]
        return None

    def enqueue(self, work):
        (self.queue if self.capturing is None else self.capturing).append(work)

    def _hold(self, content):
        memory = ctypes.create_string_buffer(content)
        self.held[ctypes.addressof(memory)] = memory
        return ctypes.addressof(memory)


def host_tensorrt(trt, host):
    """A `trt.Runtime` whose plans are ONNX. Its objects have only the real classes' names."""

    def deserialise(plan):
        ort, addresses = OrtEngine(plan), {}
        inputs, outputs = ([one.name for one in side] for side in (ort.inputs, ort.outputs))

        def execute():
            for name in inputs:
                buffer = ort.buffers[name]
                ctypes.memmove(buffer.ctypes.data, addresses[name], buffer.nbytes)
            ort.run()
            for name in outputs:
                buffer = ort.buffers[name]
                ctypes.memmove(addresses[name], buffer.ctypes.data, buffer.nbytes)

        context = _like(
            trt.IExecutionContext,
            set_tensor_address=lambda name, address: (
                addresses.setdefault(name, address) in host.on_device
            ),
            execute_async_v3=lambda stream: host.enqueue(execute) or stream in host.held,
        )
        engine = _like(
            trt.ICudaEngine,
            create_execution_context=lambda: context,
            get_tensor_name=list(ort.buffers).__getitem__,
            get_tensor_shape=lambda name: trt.Dims(ort.buffers[name].shape),
            get_tensor_dtype=lambda name: {1: trt.uint8, 4: trt.float32}[
                ort.buffers[name].itemsize
            ],
            get_tensor_mode=lambda name: trt.TensorIOMode(1 if name in inputs else 2),
        )
        engine.num_io_tensors = len(ort.buffers)
        return engine

    runtime = _like(trt.Runtime, deserialize_cuda_engine=deserialise)
    return lambda logger: runtime


def _like(real, **methods):
    stand_in = create_autospec(real, spec_set=True, instance=True)
    stand_in.configure_mock(**methods)
    return stand_in
