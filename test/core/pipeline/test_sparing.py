import cv2
import numpy as np
import pytest
from support.pictures import difference

from uw_enhance_core import Enhancer
from uw_enhance_core.pipeline import sparing
from uw_enhance_core.pipeline.stage import Stage, View
from uw_enhance_core.simulation import Dive


class Counter(Stage):
    calls = 0

    def __init__(self, outdated=False):
        self.outdated = outdated

    def apply(self, view):
        self.calls += 1
        view.outdated = self.outdated


def grey_view(level, elapsed=1 / 30):
    thumbnail = np.full((3, 128, 128), level / 255, np.float32)
    return View(None, False, 1, np.float32(elapsed), thumbnail=thumbnail)


@pytest.mark.parametrize(
    ("elapsed", "step", "outdated", "expected"),
    [
        (1 / 30, 0.5, False, [1, 1, 1, 1, 1, 1, 1, 2]),
        (1 / 30, 4, False, [1, 1, 2, 2, 3, 3, 4, 4]),
        (1 / 30, 12, False, None),
        (1 / 30, 0, True, None),
        (0.25, 1, False, None),
        (0, 0, False, None),
    ],
    ids=["calm", "drifting", "changing", "a lagging network", "a slow camera", "stills"],
)
def test_only_calm_video_is_spared_and_never_for_long(elapsed, step, outdated, expected):
    counter = Counter(outdated)
    stage, calls = sparing.Sparing(counter), []
    for i in range(8):
        stage.apply(grey_view(80 + i * step, elapsed))
        calls.append(counter.calls)
    assert calls == (expected or [*range(1, 9)])


def test_a_stereo_pair_is_spared_together():
    left, right = sparing.Sparing(Counter()), sparing.Sparing(Counter())
    for level in (80, 80, 120, 120):
        left.apply_pair(right, grey_view(80), grey_view(level))
    assert left.parts[0].calls == right.parts[0].calls == 2


def test_a_small_change_of_exposure_is_undone_on_a_spared_frame(raw):
    stream = Enhancer()
    steady = stream(raw, 0).mean()
    for i, gain in enumerate([1.03, 0.97, 1.02], 1):
        result = stream(cv2.convertScaleAbs(raw, alpha=gain), i / 30)
        assert result.mean() == pytest.approx(steady, abs=0.3)


def test_the_picture_hardly_shows_it(monkeypatch):
    dive = Dive(160, 90)
    frames = [dive.frame(i / 30).raw for i in range(10)]

    def restored():
        stream = Enhancer()
        return np.array([stream(frame, i / 30) for i, frame in enumerate(frames)])

    spared = restored()
    monkeypatch.setattr(sparing, "MAX_AGE", 0)
    assert 0 < difference(spared, restored()).mean() < 0.5
