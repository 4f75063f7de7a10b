"""Choosing, checking, caching and leaving a GPU backend, with ONNX Runtime as the engine."""

import contextlib
import fcntl
import logging
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from support.clips import eventful, worst_difference
from support.engines import OrtRuntime, cast_types, is_half
from support.model_files import safe_to_swap, write_model
from support.pictures import difference

from uw_enhance_core import EnhanceError, Enhancer
from uw_enhance_core.backends import choice, serving
from uw_enhance_core.backends.tensorrt import cache
from uw_enhance_core.commands.main import main


@pytest.fixture(autouse=True)
def _logged(caplog, engine_cache):
    caplog.set_level(logging.INFO, "uw_enhance")  # and put back, after `main` has set it


@pytest.fixture
def runtimes(monkeypatch):
    runtimes = {"tensorrt": OrtRuntime(), "torch": OrtRuntime()}
    monkeypatch.setattr(choice, "open_runtime", runtimes.get)
    monkeypatch.setattr(choice, "has_driver", lambda: True)
    monkeypatch.setattr(choice, "MAX_SLOWDOWN", np.inf)
    return runtimes


@pytest.fixture
def runtime(runtimes):
    return runtimes["tensorrt"]


@pytest.fixture
def frame():
    return eventful()[0][0]


def feed_until(condition, enhancer, frame):
    for _ in range(12_000):
        enhancer(frame)
        if condition():
            return
        time.sleep(0.005)
    pytest.fail("it never happened")


def shift(engine):
    engine.picture[:] = np.roll(engine.picture, 1, axis=1)


def crash(engine):
    raise RuntimeError("the GPU fell off the bus")


def overflow(engine):
    engine.network_mean[:] = np.nan


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (np.asarray, {}),
        (lambda frame: frame[..., ::-1], {"bgr": True}),
        (lambda frame: frame[..., 1], {}),
        (lambda frame: np.pad(frame, ((12, 12), (0, 0), (0, 0))), {}),
    ],
    ids=["rgb", "bgr", "mono", "bars"],
)
@pytest.mark.parametrize("model", ["fast", "features"])
def test_a_stream_is_the_same_on_an_engine(runtime, model, change, options):
    on_engine, on_cpu = (Enhancer(model, name, 0.8) for name in ("tensorrt", "onnxruntime"))
    assert worst_difference(on_engine, on_cpu, eventful(), change, **options) <= 1
    assert (on_engine.backend, on_engine.backend_problem, runtime.builds) == ("tensorrt", None, 1)


def test_rare_forms_come_from_the_cpu_and_smoothing_carries_across(runtime, frame):
    on_engine, on_cpu = Enhancer(backend="tensorrt"), Enhancer(backend="onnxruntime")
    on_engine.warm_up()
    for i in range(6):
        dimmed = np.uint8(frame * 0.9**i)
        if i % 2:
            deep = on_engine(dimmed * np.uint16(257), i / 30)
            assert np.abs(deep / 257 - on_cpu(dimmed, i / 30)).max() < 0.8
        else:
            assert difference(on_engine(dimmed, i / 30), on_cpu(dimmed, i / 30)).max() <= 1
        assert on_engine.backend == ("onnxruntime" if i % 2 else "tensorrt")
    on_engine.pair(frame, frame)
    assert (on_engine.backend, runtime.builds) == ("onnxruntime", 1)


def test_a_version_1_file_runs_on_an_engine(runtime, tmp_path):
    frame = safe_to_swap()
    enhancer = Enhancer(write_model(tmp_path / "a.onnx"), "tensorrt")
    assert np.array_equal(enhancer(frame, 0), frame[..., ::-1])
    assert enhancer.backend == "tensorrt"


def test_threads_share_an_engine_and_keep_their_results(runtime, enhance, frame):
    frames = [np.roll(frame, 9 * i, axis=1) for i in range(12)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(Enhancer(backend="tensorrt"), frames))
    assert difference(np.stack(results), np.stack([*map(enhance, frames)])).max() <= 1
    assert runtime.builds == 1


@pytest.mark.parametrize("backend", ["auto", "tensorrt"])
def test_live_frames_come_from_the_cpu_while_each_size_builds(runtime, frame, caplog, backend):
    enhancer = Enhancer(backend=backend, live=True)
    for builds, one in enumerate([frame, frame[:64]], 1):
        runtime.may_build.clear()
        feed_until(lambda builds=builds: runtime.builds == builds, enhancer, one)
        assert enhancer(one).shape == one.shape
        assert (enhancer.backend, enhancer.backend_problem) == ("onnxruntime", None)
        runtime.may_build.set()
        feed_until(lambda: enhancer.backend == "tensorrt", enhancer, one)
    assert "161x64 RGB frames now run on a test runtime, FP32" in caplog.text


def test_auto_builds_only_for_a_size_that_keeps_coming(runtime, frame, monkeypatch):
    monkeypatch.setattr(serving, "AUTO_PATIENCE", 0.9)
    enhancer = Enhancer()
    for width in range(100, 130):
        enhancer(frame[:, :width])
    feed_until(lambda: enhancer.backend == "tensorrt", enhancer, frame)
    assert runtime.builds == 1


def test_auto_passes_over_a_wrong_backend(runtime, frame):
    runtime.tamper = shift
    enhancer = Enhancer(live=True)
    feed_until(lambda: enhancer.backend == "torch", enhancer, frame)
    assert enhancer.backend_problem is None


def test_auto_passes_over_a_slow_backend(runtime, frame, monkeypatch, caplog):
    monkeypatch.setattr(choice, "MAX_SLOWDOWN", 0)
    enhancer = Enhancer(live=True)
    feed_until(lambda: "stay on onnxruntime" in caplog.text, enhancer, frame)
    assert (enhancer.backend, enhancer.backend_problem) == ("onnxruntime", None)


@pytest.mark.parametrize(
    ("tamper", "message"), [(shift, "disagrees with the CPU"), (crash, "bus"), (overflow, "NaN")]
)
def test_a_bad_engine_is_rejected_once(runtime, enhance, frame, tamper, message):
    runtime.tamper = tamper
    enhancer = Enhancer(backend="tensorrt")
    assert all(np.array_equal(enhancer(frame), enhance(frame)) for _ in range(2))
    assert (enhancer.backend, runtime.builds) == ("onnxruntime", 1)
    assert message in enhancer.backend_problem
    runtime.tamper = lambda engine: None
    assert builds_after(runtime, frame) == 1  # it is compared afresh, not taken to be bad


def test_a_cached_engine_that_is_wrong_is_built_again(runtime, frame):
    assert builds_after(runtime, frame) == 1
    runtime.tamper = lambda engine: runtime.builds == 1 and shift(engine)
    assert builds_after(runtime, frame) == 2


def test_fp32_is_tried_when_fp16_overflows_and_neither_is_built_twice(runtime, frame):
    runtime.tamper = lambda engine: is_half(engine.plan) and overflow(engine)
    for _ in range(2):
        enhancer = Enhancer("edge_gan", "tensorrt")
        enhancer(frame)
        assert (enhancer.backend, enhancer.backend_problem, runtime.builds) == ("tensorrt", None, 2)


@pytest.mark.parametrize("failure", [crash, overflow])
def test_a_failure_mid_stream_loses_no_frame_and_no_smoothing(runtime, failure):
    failing, on_cpu = Enhancer(backend="tensorrt"), Enhancer(backend="onnxruntime")
    assert worst_difference(failing, on_cpu, eventful()[:5]) <= 1
    runtime.tamper = failure
    assert worst_difference(failing, on_cpu, eventful()[5:]) <= 1
    assert failing.backend == "onnxruntime"
    assert "tensorrt backend failed" in failing.backend_problem


def builds_after(runtime, frame):
    enhancer = Enhancer(backend="tensorrt")
    enhancer(frame)
    assert enhancer.backend == "tensorrt"
    return runtime.builds


def test_an_engine_is_built_again_only_if_it_is_damaged_or_stale(runtime, frame, engine_cache):
    assert [builds_after(runtime, frame) for _ in range(2)] == [1, 1]
    (path,) = engine_cache.iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    assert [builds_after(runtime, frame) for _ in range(2)] == [2, 2]
    runtime.refusals = 1
    assert builds_after(runtime, frame) == 3


def test_a_build_that_keeps_failing_is_left_until_a_check(runtime, frame, monkeypatch):
    runtime.buildable = False
    for _ in range(4):
        enhancer = Enhancer(backend="tensorrt")
        enhancer(frame)
    assert (enhancer.backend, runtime.builds) == ("onnxruntime", 2)
    assert "(no tactic fits); `uw-enhance check`" in enhancer.backend_problem
    runtime.buildable = True
    monkeypatch.setattr("uw_enhance_core.commands.check.SECONDS", 0)
    assert main(["check", "--size", "161x97", "--backend", "tensorrt"]) == 0
    assert builds_after(runtime, frame) == 3


def test_an_engine_that_is_always_wrong_is_not_built_at_every_start(runtime, frame):
    runtime.tamper = shift
    for _ in range(3):
        Enhancer(backend="tensorrt")(frame)
    assert runtime.builds == 2


def test_a_runtime_without_fp16_gets_a_graph_without_it(runtime, frame):
    runtime.has_half, types = False, set()
    runtime.tamper = lambda engine: types.update(cast_types(engine.plan))
    assert builds_after(runtime, frame) == 1
    assert types & {"FLOAT", "FLOAT16"} == {"FLOAT"}


def test_the_cache_is_bounded(engine_cache, monkeypatch):
    monkeypatch.setattr(cache, "MAX_FILES", 2)
    for key in (b"a", b"b", b"c", b"d"):
        assert cache.start_cached(key, key.upper, bytes.decode) == key.decode().upper()
    assert cache.start_cached(b"d", pytest.fail, bytes.decode) == "D"
    assert len(list(engine_cache.iterdir())) < 4


def test_starts_at_the_same_time_share_one_build():
    builds, second_build = [], threading.Barrier(2)

    def build():
        builds.append(1)
        with contextlib.suppress(threading.BrokenBarrierError):
            second_build.wait(0.3)  # passed only if both are building
        return b"plan"

    with ThreadPoolExecutor(2) as threads:
        plans = list(threads.map(lambda _: cache.start_cached(b"key", build, bytes), range(2)))
    assert (plans, builds) == ([b"plan"] * 2, [1])


def test_an_unwritable_cache_still_works(runtime, frame, engine_cache, caplog):
    engine_cache.parent.touch()
    assert builds_after(runtime, frame) == 1
    assert "XDG_CACHE_HOME" in caplog.text


@pytest.mark.parametrize(
    ("backend", "message"),
    [("tensorrt", "driver|pip install tensorrt"), ("torch", "driver|CUDA build")],
)
def test_a_missing_backend_says_what_to_install(backend, message):
    with pytest.raises(EnhanceError, match=f"{backend} backend is not available.*({message})"):
        Enhancer(backend=backend)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, None),
        ("__version__ = '10.3.0'", "pip install cuda-bindings"),
        ("__version__ = '8.5.2'", "too old"),
        ("raise ImportError('libnvdla_compiler.so')", "apt install nvidia-l4t-dla-compiler"),
        ("raise RuntimeError('a broken install')", "a broken install"),
    ],
)
def test_auto_warns_only_of_a_tensorrt_that_is_there_and_unusable(tmp_path, source, message):
    if source:
        (tmp_path / "tensorrt.py").write_text(source)
    script = """
import sys
sys.modules |= dict.fromkeys(["cuda", "torch", "tensorrt_rtx", "tensorrt_rtx_bindings"])
from uw_enhance_core.backends import GPU_BACKENDS, choice
print(choice.prepare(GPU_BACKENDS, None, None, auto=True).problem)
"""
    hide = "" if source else "import sys; sys.modules['tensorrt'] = None"
    ended = subprocess.run(
        [sys.executable, "-c", hide + script], cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.returncode == 0
    if message:
        assert message in ended.stderr
        assert message in ended.stdout
    else:
        assert (ended.stdout, ended.stderr) == ("None\n", "")


def test_commands_tell_of_a_move_to_a_gpu_and_not_of_a_missing_driver(
    runtime, frame, tmp_path, monkeypatch, caplog
):
    logging.getLogger("uw_enhance").setLevel(logging.NOTSET)
    cv2.imwrite(str(tmp_path / "a.png"), frame)
    monkeypatch.setattr(choice, "has_driver", lambda: False)
    assert main(["run", str(tmp_path / "a.png"), str(tmp_path / "b.png")]) == 0
    assert not caplog.text
    monkeypatch.setattr(choice, "has_driver", lambda: True)
    enhancer = Enhancer(live=True)
    feed_until(lambda: enhancer.backend == "tensorrt", enhancer, frame)
    assert "now run on a test runtime" in caplog.text


def test_check_times_each_backend_and_fails_on_a_wrong_one(runtimes, monkeypatch, capsys):
    monkeypatch.setattr("uw_enhance_core.commands.check.SECONDS", 0)
    runtimes["torch"].tamper = shift
    assert main(["check", "--size", "161x97"]) == 1
    _, cpu, good, bad = capsys.readouterr().out.splitlines()
    assert (cpu.split()[2:], good.split()[2:4]) == (["ms,", "the", "reference"], ["ms,", "agrees:"])
    assert bad.split()[:2] == ["torch", "FAILED:"]


def test_check_without_a_gpu_fails_only_if_one_is_asked_for(monkeypatch, capsys):
    monkeypatch.setattr("uw_enhance_core.commands.check.SECONDS", 0)
    assert main(["check", "--size", "161x97"]) == 0
    assert capsys.readouterr().out.count("is not available") == 2
    assert main(["check", "--size", "161x97", "--backend", "tensorrt"]) == 2


@pytest.mark.parametrize("ending", ["", "os._exit(0)"], ids=["exit", "killed"])
def test_a_build_ends_with_us_and_a_cpu_run_imports_no_gpu_library(tmp_path, ending):
    lock, started = tmp_path / "lock", tmp_path / "started"
    (tmp_path / "tensorrt.py").write_text(
        f"import fcntl, time\nheld = open({str(lock)!r}, 'w')\nfcntl.flock(held, fcntl.LOCK_EX)\n"
        f"open({str(started)!r}, 'w')\ntime.sleep(60)\nheld.write('outlived')\nheld.close()"
    )
    script = """
import os, sys, time, types, numpy
from uw_enhance_core import Enhancer
from uw_enhance_core.backends import choice
from uw_enhance_core.backends.tensorrt import builder as tensorrt_builder
Enhancer().warm_up()
assert not sys.modules.keys() & {"onnx", "torch", "tensorrt", "cuda"}
start = lambda graph, accept: tensorrt_builder.build_plan(graph)
runtime = types.SimpleNamespace(description="", has_half=False, start=start)
choice.open_runtime = lambda name: runtime
enhancer = Enhancer(backend="tensorrt", live=True)
while not os.path.exists("started"):
    enhancer(numpy.zeros((40, 40), numpy.uint8))
    time.sleep(0.01)
"""
    ended = subprocess.run(
        [sys.executable, "-c", script + ending],
        cwd=tmp_path,
        timeout=120,
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, ended.stderr) == (0, "")
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # free once the builder has gone
        assert not file.read()
