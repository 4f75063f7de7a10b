"""Time the whole `Enhancer` call beside OpenCV's CLAHE. Run it on an otherwise idle machine."""

import argparse
import functools
import itertools
import statistics
import time

import cv2

from uw_enhance_core import Enhancer
from uw_enhance_core.simulation import Dive

SIZES = [(640, 480), (1280, 720), (1361, 1023), (1917, 1079), (1920, 1080), (3840, 2160)]
TARGET_SIZES, TARGET_SPEEDUP = [(1361, 1023), (1917, 1079), (1920, 1080)], 5
ROUNDS = 5


def median_ms(call, frames):
    durations = []
    for frame in frames * 5:
        start = time.perf_counter()
        call(frame)
        durations.append(time.perf_counter() - start)
    return 1e3 * statistics.median(durations)


def as_video(enhancer, frame_numbers, frame):
    return enhancer(frame, stamp=next(frame_numbers) / 30)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=cv2.getNumThreads())
    cv2.setNumThreads(parser.parse_args().threads)
    dive = Dive(960, 540)
    footage = [dive.frame(i / 30).raw for i in range(8)]
    calls = [
        Enhancer(),
        functools.partial(as_video, Enhancer(), itertools.count()),
        Enhancer("clahe"),
    ]
    print(
        "| Size | `fast` | `fast` with `stamp=` | CLAHE | CLAHE / `fast` |\n|---|---|---|---|---|"
    )
    missed = []
    for size in SIZES:
        frames = [cv2.resize(frame, size) for frame in footage]
        # Taken in turns, so that a slow spell of the machine falls on all of them.
        rounds = [[median_ms(call, frames) for call in calls] for _ in range(ROUNDS)]
        still, video, clahe = map(statistics.median, zip(*rounds, strict=True))
        times = f"{still:.2f} ms | {video:.2f} ms | {clahe:.2f} ms"
        print(f"| {size[0]}x{size[1]} | {times} | {clahe / still:.1f}x |")
        if size in TARGET_SIZES and clahe / still < TARGET_SPEEDUP:
            missed.append(size)
    if missed:
        raise SystemExit(f"under {TARGET_SPEEDUP}x CLAHE at {missed}")


if __name__ == "__main__":
    main()
