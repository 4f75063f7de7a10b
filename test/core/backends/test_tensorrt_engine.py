"""The TensorRT runtime's own code, over stand-ins that have only the real bindings' names."""

import contextlib
import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.clips import eventful, worst_difference
from support.engines import HostDriver, host_tensorrt

from uw_enhance_core import Enhancer
from uw_enhance_core.backends import choice
from uw_enhance_core.backends.tensorrt import cuda
from uw_enhance_core.backends.tensorrt import engine as tensorrt_engine


@pytest.fixture
def host(trt, monkeypatch, engine_cache):
    host = HostDriver()
    monkeypatch.setattr(cuda, "driver", host)
    monkeypatch.setattr(trt, "Runtime", host_tensorrt(trt, host))
    monkeypatch.setattr(tensorrt_engine, "import_tensorrt", lambda: trt)
    monkeypatch.setattr(tensorrt_engine, "build_plan", lambda graph: graph)
    monkeypatch.setattr(choice, "open_runtime", choice.open_runtime.__wrapped__)
    yield host
    gc.collect()
    assert not host.held


def run_stream(stream):
    enhancer = Enhancer(backend="tensorrt")
    enhancer(stream[0][0])
    with ThreadPoolExecutor(1) as another_thread:
        assert another_thread.submit(worst_difference, enhancer, Enhancer(), stream).result() <= 1
    return enhancer.backend, enhancer.backend_problem


def test_frames_go_through_one_cuda_graph(host):
    assert run_stream(eventful()) == ("tensorrt", None)
    names = [function.__name__ for function, _ in host.calls]
    assert names.count("cuGraphLaunch") > len(eventful())
    assert "cuMemcpyHtoDAsync" not in names[names.index("cuGraphLaunch") :]


def test_memory_that_the_gpu_shares_is_not_copied(host):
    host.integrated = True
    assert run_stream(eventful()) == ("tensorrt", None)
    names = {function.__name__ for function, _ in host.calls}
    assert not names & {"cuMemAlloc", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync"}


@pytest.mark.parametrize("integrated", [False, True])
def test_the_real_bindings_take_every_calls_arguments(host, integrated):
    host.integrated = integrated
    if choice.has_driver():
        pytest.skip("these made-up handles must not reach a real driver")
    run_stream(eventful()[:1])
    gc.collect()
    calls = dict(host.calls)
    assert {"cuGraphInstantiate", "cuMemFreeHost"} <= {function.__name__ for function in calls}
    for function, arguments in calls.items():
        # They convert their arguments, which raises if one is wrong, and then look for the driver.
        with contextlib.suppress(RuntimeError):
            function(*arguments)


@pytest.mark.parametrize("call", ["cuStreamBeginCapture", "cuGraphInstantiate"])
def test_it_runs_without_a_cuda_graph(host, call):
    host.failing = {call}
    assert run_stream(eventful()[:3]) == ("tensorrt", None)


@pytest.mark.parametrize("call", ["cuMemAlloc", "cuMemcpyDtoHAsync", "cuGraphLaunch"])
def test_a_failed_call_is_named_and_leaks_nothing(host, call):
    host.failing = {call}
    backend, problem = run_stream(eventful()[:1])
    assert backend == "onnxruntime"
    assert f"{call} failed with CUDA_ERROR_UNKNOWN" in problem


def test_the_cache_tells_sizes_and_versions_apart(host, trt, monkeypatch, engine_cache):
    frame = eventful()[0][0]
    for version, height in [("1.4", 97), ("1.4", 97), ("1.4", 64), ("1.5", 97)]:
        monkeypatch.setattr(trt, "__version__", version)
        Enhancer(backend="tensorrt")(frame[:height])
    assert len(list(engine_cache.iterdir())) == 3
