"""Time `uw-enhance evaluate`, with its defaults, on simulated 1080p bags at 30 Hz.

Target: less than the bag's own duration.
"""

import argparse
import itertools
import multiprocessing
import tempfile
from pathlib import Path

from rigs.bags import write_bag
from rigs.command import cost_of

from uw_enhance_core.simulation import Dive

RATE, RENDERED = 30, 20
BAGS = [(10, "rgb8"), (10, "h264"), (10, "jpeg")]


def write_bags(folder):
    """Rendering is slow, so the camera goes back and forth over the same frames."""
    dive = Dive(1920, 1080)
    frames = [dive.frame(2 + number / RATE).raw for number in range(RENDERED)]
    for seconds, encoding in BAGS:
        stream = itertools.islice(itertools.cycle(frames + frames[-2:0:-1]), seconds * RATE)
        if not (path := folder / f"{encoding}_{seconds}").exists():
            write_bag(path, stream, rate=RATE, encoding=encoding)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bags", type=Path, help="a folder that keeps the bags (2 GB) for reuse")
    kept = parser.parse_args().bags
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept or Path(scratch)
        with multiprocessing.Pool(1) as pool:
            pool.apply(write_bags, [folder])
        for seconds, encoding in BAGS:
            cost = cost_of("evaluate", folder / f"{encoding}_{seconds}", "--out", f"{scratch}/out")
            print(f"{seconds} s, {encoding}: {cost}", flush=True)


if __name__ == "__main__":
    main()
