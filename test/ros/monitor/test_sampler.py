import weakref

import numpy as np
import pytest

pytest.importorskip("rclpy")

from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from uw_enhance_core.io.messages import Decoded
from uw_enhance_core.matching import LEAD_IN, RAW, Settings
from uw_enhance_ros.monitor.matcher import Experiment
from uw_enhance_ros.monitor.sampler import MAX_RUN, LiveFrame, MonitorSettings, Sampler

PICTURE = {RAW: Decoded(np.zeros((2, 2), np.uint8), False)}


def runs(tenths, feature="sift", interval=0.25, damaged=()):
    """The times of each run's frames, in tenths of a second."""
    settings = MonitorSettings(True, 1, Experiment("", (), Settings(feature=feature), interval, 5))
    sampler = Sampler(lambda frame: frame.arrival)
    stamps = {one: Time(sec=1 + one // 10, nanosec=one % 10 * 10**8) for one in tenths}
    frames = [
        LiveFrame(PICTURE, Header(stamp=stamps[one]), one, settings, one in damaged)
        for one in tenths
    ]
    return list(filter(None, (sampler.add(frame, True) for frame in frames)))


def test_the_models_settle_before_a_pair_and_again_after_a_pause():
    found = runs([*range(LEAD_IN + 6), *range(100, 100 + LEAD_IN + 4)])
    assert found == [[start + LEAD_IN, start + LEAD_IN + 3] for start in (0, 100)]


def test_no_picture_outlives_its_frame():
    settings = MonitorSettings(True, 1, Experiment("", (), Settings(feature="klt"), 3, 5))
    sampler = Sampler(lambda frame: frame.arrival)
    for second in range(1, LEAD_IN + 8):
        picture = np.zeros((2, 2), np.uint8)
        sampler.add(LiveFrame({RAW: Decoded(picture, False)}, Header(), second / 2, settings), True)
        alive, picture = weakref.ref(picture), None
        assert alive() is None


def test_a_slow_camera_is_still_sampled():
    assert len(runs(range(0, 600, 20))) >= 10


def test_klt_gets_the_frames_between_and_a_long_interval_holds_only_so_many():
    assert runs(range(LEAD_IN + 4), "klt") == [list(range(LEAD_IN, LEAD_IN + 4))]
    [run] = runs(range(120), "klt", interval=9.95)
    assert MAX_RUN / 2 <= len(run) <= MAX_RUN + 1
    assert run[-1] - run[0] == 100 and len(set(np.diff(run[:-1]))) == 1


def test_a_smeared_frame_spoils_its_pair_and_the_models_settle_again():
    start = 2 * LEAD_IN + 2
    assert runs(range(start + 4), damaged=[LEAD_IN + 1]) == [[start, start + 3]]
