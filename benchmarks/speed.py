"""Hold `fast` and `features` to their speed targets, on video. Run it on an idle machine."""

import argparse
import itertools
from pathlib import Path

import cv2
import numpy as np

from uw_enhance_core.evaluation.timing import Ours, Peer, Timing, make_scenes, time_apart
from uw_enhance_core.io.footage import open_footage

VGA, FULL_HD, ULTRA_HD = (640, 480), (1920, 1080), (3840, 2160)
ROUNDS, FOOTAGE_FRAMES = 5, 24


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="*", type=Path, help="other enhancers' ONNX files")
    parser.add_argument("--footage", type=Path, help="a video or folder, for the simulator's")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = parser.parse_args()
    fast, clahe, peers = Ours("fast"), Ours("clahe"), [*map(Peer, arguments.peers)]
    cases = [(one, FULL_HD) for one in (fast, clahe, Ours("features"), *peers)]
    cases += [(fast, VGA), (clahe, VGA), (fast, ULTRA_HD)]
    scenes = first_frames(arguments.footage) if arguments.footage else make_scenes()
    # Taken in turns, so that a slow spell of the machine falls on all of them.
    rounds = [
        [time_apart(subject, scenes, size, cv2.getNumThreads(), 1) for subject, size in cases]
        for _ in range(arguments.rounds)
    ]
    timed = dict(zip(cases, map(Timing._make, np.median(rounds, axis=0)), strict=True))

    leads = [
        ("fast at 1080p, CPU time, CLAHE", "cpu_ms", fast, clahe, FULL_HD, 15),
        ("fast at 640x480, CPU time, CLAHE", "cpu_ms", fast, clahe, VGA, 8),
        ("features at 1080p, CPU time, CLAHE", "cpu_ms", Ours("features"), clahe, FULL_HD, 1),
        *(
            (f"fast at 1080p, time, {one.label}", "mean_ms", fast, one, FULL_HD, 100)
            for one in peers
        ),
    ]
    targets = {}
    for name, figure, ours, other, size, least in leads:
        mine, theirs = (getattr(timed[one, size], figure) for one in (ours, other))
        text = f"{name}: {mine:.2f} against {theirs:.2f} ms, {theirs / mine:.1f}x as fast ({least})"
        targets[text] = theirs >= least * mine
    small, large = (timed[fast, size].mean_ms for size in (FULL_HD, ULTRA_HD))
    targets[f"fast at 4K: {1e3 / large:.0f} frames a second (150)"] = large <= 1e3 / 150
    targets[f"4K takes {large / small:.1f}x as long as 1080p (at most 4)"] = large <= 4 * small
    for text, met in targets.items():
        print("met   " if met else "MISSED", text)
    raise SystemExit(not all(targets.values()))


def first_frames(path):
    return [*itertools.islice(open_footage(path).rgb_frames(), FOOTAGE_FRAMES)]


if __name__ == "__main__":
    main()
