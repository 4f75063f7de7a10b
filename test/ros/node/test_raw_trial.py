import pytest
from hypothesis import given
from hypothesis import strategies as st

from uw_enhance_ros.node.raw_trial import PATIENCE, PROOF_FRAMES, RawTrial


def after(losses, period=1 / 30):
    """`losses` is how many frames went missing before each that arrived."""
    trial, now = RawTrial(0), 0
    for lost in losses:
        now += (1 + lost) * period
        trial.on_frame(now, lost)
    return trial


@pytest.mark.parametrize("losses", [[0, 30, 30], [0, 1] * 30])
def test_a_trickle_fails(losses):
    assert after(losses).failed


def test_a_stutter_at_the_start_and_an_outage_later_are_forgiven():
    assert not after([0, 10, *[0] * PROOF_FRAMES, 500, 0]).failed


@given(st.floats(0.01, 60), st.floats(0, 60))
def test_a_slow_or_late_camera_never_fails(period, start):
    trial = RawTrial(0)
    for number in range(20):
        trial.on_witness(start + number * period)
        trial.on_frame(start + number * period, 0)
    assert not trial.failed


def test_silence_fails_only_while_the_witness_hears_the_camera():
    trial = RawTrial(0)
    assert not trial.needs_witness(0.1) and trial.needs_witness(100) and not trial.failed
    for number in range(round(30 * PATIENCE)):
        trial.on_witness(100 + number / 30)
    assert trial.failed and not trial.needs_witness(200)
