"""The shipped `edge_gan` and `udnet`, and what carries their correction to a full frame."""

import functools
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pictures import difference, noise

from uw_enhance_core import EnhanceError, Enhancer
from uw_enhance_core.models import WEIGHTS, native
from uw_enhance_core.models.field_fit import fit_field
from uw_enhance_core.pipeline import prediction as live
from uw_enhance_core.pipeline.field import IDENTITY
from uw_enhance_core.pipeline.prediction import LatestField
from uw_enhance_core.quality import psnr

MODELS = ["edge_gan", "udnet"]
MODES = [(model, is_native) for model in MODELS for is_native in (False, True)]


@functools.cache
def shared(model, is_native=False):
    return Enhancer(model, native=is_native)


def test_the_shipped_weights_stay_small():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 15e6


@pytest.mark.parametrize("model", MODELS)
def test_both_modes_restore_a_dive_alike(shot, small, model):
    clean = cv2.resize(shot.clean, small.shape[1::-1], interpolation=cv2.INTER_AREA)
    default, every_pixel = shared(model)(small), shared(model, True)(small)
    assert min(psnr(default, clean), psnr(every_pixel, clean)) > psnr(small, clean) + 2
    assert psnr(default, every_pixel) > 26
    assert np.array_equal(default, Enhancer(model)(small))


@pytest.mark.parametrize("mode", MODES)
def test_channel_order_depth_and_grey_are_respected(small, mode):
    enhance = shared(*mode)
    result, grey = enhance(small), cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    assert difference(enhance(small[..., ::-1], bgr=True)[..., ::-1], result).max() <= 1
    assert np.abs(enhance(small * np.uint16(257)) / 257 - result).max() <= 1
    assert difference(enhance(cv2.merge([grey] * 3)), enhance(grey)[..., None]).max() <= 1


@pytest.mark.parametrize("is_native", [False, True])
def test_strength_blends_with_the_original(small, is_native):
    enhance = Enhancer("edge_gan", strength=0, native=is_native)
    assert np.array_equal(enhance(small), small)
    enhance.strength = 0.5
    halfway = (shared("edge_gan", is_native)(small).astype(int) + small) / 2
    assert np.abs(enhance(small) - halfway).mean() < 1


@settings(max_examples=16)
@given(st.sampled_from(MODES), st.integers(1, 99), st.integers(1, 99), st.sampled_from([(), (3,)]))
def test_any_size_comes_back_at_that_size(mode, height, width, channels):
    frame = noise((height, width, *channels))
    result = shared(*mode)(frame)
    assert (result.shape, result.dtype) == (frame.shape, frame.dtype)


@pytest.mark.parametrize("model", MODELS)
def test_a_frame_too_large_for_one_pass_looks_the_same(raw, monkeypatch, model):
    frame = cv2.resize(cv2.GaussianBlur(raw, (0, 0), 2), (255, 191), interpolation=cv2.INTER_AREA)
    whole = shared(model, True)(frame)
    monkeypatch.setattr(native, "MAX_PASS_PIXELS", 160 * 128)
    assert 26 < psnr(shared(model, True)(frame), whole) < 99


@given(st.integers(1, 12_000), st.integers(1, 9_000))
def test_the_passes_cover_every_pixel_once(height, width):
    parts = native._interleaved_parts(height, width)
    sizes = [len(range(height)[rows]) * len(range(width)[columns]) for rows, columns in parts]
    assert sum(sizes) == height * width
    assert 0 < min(sizes) <= max(sizes) <= native.MAX_PASS_PIXELS


@given(st.integers(0, 999))
def test_a_fitted_field_recovers_an_affine_correction(seed):
    rng = np.random.default_rng(seed)
    before, matrix = rng.random((3, 64, 64), np.float32), rng.normal(0, 1, (3, 4))
    after = np.einsum("oi,iyx->oyx", matrix[:, :3], before) + matrix[:, 3, None, None]
    assert np.allclose(fit_field(before, np.float32(after)), matrix[..., None, None], atol=2e-3)


def test_a_field_fitted_to_flat_water_moves_its_level_and_not_its_noise():
    field = fit_field(np.full((3, 64, 64), 0.2, np.float32), np.full((3, 64, 64), 0.7, np.float32))
    assert np.allclose(field[:, :3], IDENTITY[:, :3], atol=0.02)
    assert np.allclose(field[:, :3].sum(axis=1) * 0.2 + field[:, 3], 0.7, atol=1e-4)


@pytest.mark.parametrize("is_native", [False, True])
def test_udnet_draws_seeded_samples_around_its_answer(small, is_native):
    enhance, small = shared("udnet", is_native), small[::2, ::2]
    samples = np.stack(enhance.samples(small, 3, seed=1))
    assert np.array_equal(samples, enhance.samples(small, 3, seed=1))
    assert not np.array_equal(samples, enhance.samples(small, 3, seed=2))
    assert len({sample.tobytes() for sample in samples}) == 3
    assert difference(samples.mean(axis=0).round(), enhance(small)).mean() < 5
    spread = np.sqrt(samples.var(axis=0).mean(axis=2))
    assert np.allclose(enhance.uncertainty(small, 3, seed=1), spread, atol=1e-3)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("fast", {}, "only udnet"),
        ("clahe", {}, "only udnet"),
        ("udnet", {"count": 0}, "count"),
        ("udnet", {"count": 2.5}, "count"),
        ("udnet", {"seed": -1}, "seed"),
    ],
)
def test_a_wrong_request_for_samples_is_named(small, model, options, message):
    with pytest.raises(EnhanceError, match=message):
        shared(model).uncertainty(small, **options)


def test_native_changes_nothing_for_fast(small, enhance):
    assert np.array_equal(Enhancer(native=True)(small), enhance(small))


def test_samples_do_not_depend_on_how_many_fit_in_a_pass(small, monkeypatch):
    together = np.stack(shared("udnet", True).samples(small, 3))
    monkeypatch.setattr(native, "MAX_PASS_PIXELS", 2 * 192 * 128)
    assert difference(np.stack(shared("udnet", True).samples(small, 3)), together).max() <= 1


class SlowNetwork:
    """A network that takes 0.1 s on a made-up clock, and finishes only when the gate lets it."""

    def __init__(self, monkeypatch):
        self.now, self.gate = 0.0, threading.Semaphore(1)
        self.local = threading.local()
        monkeypatch.setattr(live, "time", SimpleNamespace(monotonic=self.clock))
        self.latest = LatestField(self.predict)

    def clock(self):
        return self.now + self.local.__dict__.pop("taken", 0)

    def predict(self, thumbnail):
        assert self.gate.acquire(timeout=30)
        self.local.taken = 0.1
        if thumbnail.max() < 0:
            raise EnhanceError("NaN")
        return np.tile(thumbnail[0], (3, 4, 1, 1))

    def frame(self, level, after=0.0, frames=1):
        self.now += after
        return self.latest(np.full((3, 32, 32), level, np.float32), frames)[0].mean()

    def first_field_but(self, old, level):
        for _ in range(30_000):
            if (field := self.frame(level)) != old:
                return field
            time.sleep(0.001)
        return old


def test_frames_do_not_wait_for_a_slow_network(monkeypatch):
    stream = SlowNetwork(monkeypatch)
    assert [stream.frame(level, after=1 / 30) for level in range(5)] == [0] * 5
    stream.gate.release(99)
    assert stream.first_field_but(0, level=-1) == 1
    with pytest.raises(EnhanceError, match="NaN"):
        stream.first_field_but(1, level=7)
    assert stream.first_field_but(1, level=7) == 7


def test_spared_frames_do_not_pass_for_time_to_spare(monkeypatch):
    stream = SlowNetwork(monkeypatch)
    assert [stream.frame(level, after=7 / 30, frames=7) for level in range(3)] == [0] * 3
    stream.gate.release(9)


def test_a_slow_camera_gets_each_frames_own_field(monkeypatch):
    stream = SlowNetwork(monkeypatch)
    stream.gate.release(9)
    assert [stream.frame(level, after=0.5) for level in range(3)] == [0, 1, 2]


def test_an_old_field_leaves_no_ghost_of_what_has_gone(monkeypatch):
    stream, scene = SlowNetwork(monkeypatch), np.zeros((3, 32, 32), np.float32)
    scene[:, 2:6, 2:6] = scene[:, 24:28, 24:28] = 1
    own, was_outdated = stream.latest(scene.copy(), 1)
    scene[:, 2:6, 2:6] = 0
    carried, is_outdated = stream.latest(scene, 1)
    stream.gate.release()
    assert is_outdated and not was_outdated
    assert np.allclose(carried[..., 1:7, 1:7], own.mean())
    assert np.array_equal(carried[..., 16:, 16:], own[..., 16:, 16:])


def test_a_live_stream_catches_up_with_a_new_scene(small):
    stream, other = Enhancer("edge_gan", live=True), np.ascontiguousarray(small[::-1, :, ::-1])
    assert np.array_equal(stream(small, 0.0), shared("edge_gan")(small))
    expected = shared("edge_gan")(other)
    assert any(difference(stream(other, i / 30), expected).max() <= 1 for i in range(1, 3000))
