"""A still camera gets no verdict, whatever passes it, and a moving one keeps its own."""

import functools

import cv2
import numpy as np
import pytest

from uw_enhance_core import Enhancer
from uw_enhance_core.matching import RAW, Monitor, Settings, pair_gain, summarise
from uw_enhance_core.simulation import Dive

SIZE = WIDTH, HEIGHT = 480, 270
TIMES = 0, 0.2
features = Enhancer("features")


@functools.cache
def moving(water):
    dive = Dive(*SIZE, water)
    return [dive.frame(3 + time).raw for time in TIMES]


def still(water):
    if water == "open":
        return [np.linspace((30, 110, 130), (10, 60, 90), HEIGHT)[:, None].repeat(WIDTH, 1)] * 2
    return moving(water)[:1] * 2


def texture(scale):
    noise = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 1, SIZE[::-1]), (0, 0), scale)
    return noise[..., None] / noise.std()


def blobs(count, axes, time, spread):
    rng, cover = np.random.default_rng(2), np.zeros(SIZE[::-1], np.uint8)
    for place in rng.uniform(0, SIZE, (count, 2)) + time * rng.normal((40, 0), spread, (count, 2)):
        cv2.ellipse(cover, (place, axes, 0), 255, -1, cv2.LINE_AA)
    return cover[..., None] / 255


def fish(count, axes):
    def swim(frame, time):
        skin = (70, 120, 100) + 9 * np.roll(texture(2), round(40 * time), axis=1)
        return frame + blobs(count, axes, time, 0) * (skin - frame)

    return swim


def snow(spread):
    return lambda frame, time: frame + 40 * blobs(400, (3, 3), time, spread)


def ripples(frame, time):
    return frame * (1 + 0.4 * np.exp(-9 * np.roll(texture(7), round(40 * time), axis=1) ** 2))


def telemetry(frame, time):
    frame = frame.astype(np.uint8)
    for place, label in {(8, 18): "DEPTH", (300, 18): "HDG", (8, 260): "ALT"}.items():
        cv2.putText(frame, f"{label} {12.34 + 231.7 * time:06.2f}", place, 0, 0.5, (255,) * 3)
    return frame


def compare(frames, passing, feature="orb", seed=0):
    rng = np.random.default_rng(seed)
    changed = [passing(frame, time) for frame, time in zip(frames, TIMES, strict=True)]
    raw = [np.uint8((one + rng.normal(0, 1.5, one.shape)).clip(0, 255)) for one in changed]
    return Monitor(Settings(feature=feature)).compare({RAW: raw, "ours": [*map(features, raw)]})


def reason(comparison):
    return summarise([comparison] * 30, "ours")["stock"].verdict.reason


PASSING = {
    "large fish": fish(2, (330, 150)),
    "shoal": fish(30, (60, 26)),
    "snow": snow(6),
    "snow in a current": snow(0),
    "ripples": ripples,
}


@pytest.mark.parametrize("passing", PASSING)
def test_a_still_camera_is_still_whatever_passes(passing):
    comparison = compare(still("green"), PASSING[passing])
    assert comparison["ours"]["equal_budget"].follows_motion  # so matches alone would be fooled
    assert reason(comparison) == "still"


@pytest.mark.parametrize("passing", ["shoal", "snow", "snow in a current"])
def test_what_passes_in_open_water_is_no_scene(passing):
    assert reason(compare(still("open"), PASSING[passing])) == "no scene"


@pytest.mark.parametrize(
    ("water", "passing"), [("murk", "shoal"), ("snow", "snow"), ("green", "large fish")]
)
def test_a_moving_camera_is_judged_whatever_passes(water, passing):
    assert reason(compare(moving(water), PASSING[passing], "sift")) is None


@pytest.mark.parametrize("feature", ["sift", "orb", "klt"])
def test_changing_telemetry_leaves_the_gain_alone(feature):
    def gain(passing):  # one pair's moves by several percent with the noise
        pairs = (compare(moving("green"), passing, feature, seed) for seed in range(3))
        return np.mean([pair_gain(one, "ours", "equal_budget") for one in pairs])

    assert gain(telemetry) == pytest.approx(gain(lambda frame, _: frame), rel=0.05)
