"""Time `run` and `evaluate` on a video, a bag and a folder, and on ones ten times as long.

Targets: at most ten times the CPU time, and memory within 5%. It also times the start, with one
small picture.
"""

import argparse
import itertools
import multiprocessing
import sys
import tempfile
from pathlib import Path

import cv2
from rigs.bags import video_packets, write_bag
from rigs.command import cost_of

from uw_enhance_core.commands.options import parse_size
from uw_enhance_core.simulation import Dive

RATE, FOLDER_RATE, RENDERED = 30, 5, 60
LONGER, MAX_GROWTH = 10, 0.05
KINDS = "video.h264", "bag", "folder"


def write_inputs(folder, size, seconds):
    """Rendering is slow, so the camera goes back and forth over the same frames."""
    dive = Dive(*size)
    rendered = [dive.frame(2 + number / RATE).raw for number in range(RENDERED)]
    cv2.imwrite(str(folder / "picture.jpg"), rendered[0][..., ::-1])
    for length in (seconds, LONGER * seconds):
        frames = [*itertools.islice(itertools.cycle(rendered + rendered[-2:0:-1]), length * RATE)]
        video, bag, pictures = (folder / f"{length}_{kind}" for kind in KINDS)
        video.write_bytes(b"".join(map(bytes, video_packets(frames, keyframe_every=RATE))))
        write_bag(bag, frames, rate=RATE, encoding="jpeg", info="/camera/camera_info")
        pictures.mkdir()
        for number, frame in enumerate(frames[:: RATE // FOLDER_RATE]):
            cv2.imwrite(str(pictures / f"{number}.jpg"), frame[..., ::-1])


def convert(command, source):
    with tempfile.TemporaryDirectory() as folder:
        if command == "run":
            return cost_of(command, source, f"{folder}/{source.name}")
        return cost_of(command, source, "--out", folder, "--min-pairs", "8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=parse_size, default=(320, 180))
    parser.add_argument("--seconds", type=int, default=12, help="of the shorter input")
    arguments, missed = parser.parse_args(), []
    lengths = arguments.seconds, LONGER * arguments.seconds
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with multiprocessing.Pool(1) as pool:
            pool.apply(write_inputs, [folder, arguments.size, arguments.seconds])
        print(
            "`run` on one picture:", min(convert("run", folder / "picture.jpg") for _ in range(3))
        )
        convert(
            "evaluate", folder / f"{lengths[0]}_bag"
        )  # the first use compiles, and is not timed
        print("\n| Command | Input | {} s | {} s |\n|---|---|---|---|".format(*lengths))
        for command, kind in itertools.product(("run", "evaluate"), KINDS):
            short, long = (convert(command, folder / f"{length}_{kind}") for length in lengths)
            print(f"| `{command}` | {kind} | {short} | {long} |", flush=True)
            if long.cpu > LONGER * short.cpu or long.megabytes > (1 + MAX_GROWTH) * short.megabytes:
                missed.append(f"{command} on a {kind}")
    if missed:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
