"""Score models on held-out pairs, beside the raw input and the best single colour matrix."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from uw_enhance_core import Enhancer
from uw_enhance_core.quality import psnr
from uw_enhance_training.data.loading import load_pairs
from uw_enhance_training.data.scenes import shows_scenes


def colour_matrix(pairs):
    """The 3x4 affine transform with the least squared error. Unlike edge-GAN, it sees the pairs."""
    raw, reference = (np.stack([one[::8, ::8] for one in side]).reshape(-1, 3) for side in pairs)
    matrix = np.linalg.lstsq(np.c_[raw, np.ones(len(raw))], reference, rcond=None)[0].T
    return lambda picture: cv2.transform(picture, matrix)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, help="the pairs that the models learned from")
    parser.add_argument("test", type=Path, help="held-out pairs")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--native", action="store_true")
    arguments = parser.parse_args()
    training, test = load_pairs(arguments.training), load_pairs(arguments.test)
    seen = shows_scenes(test.reference, training.reference)
    pairs = [pair for *pair, is_seen in zip(*test, seen, strict=True) if not is_seen]
    print(f"{len(pairs)} pairs, without {seen.sum()} whose scene is also a training pair's")
    methods = {"raw": np.asarray, "colour matrix": colour_matrix(training)}
    methods |= {one: Enhancer(one, native=arguments.native) for one in arguments.models}
    scores = {
        name: np.array([psnr(enhance(raw), reference) for raw, reference in pairs])
        for name, enhance in methods.items()
    }
    first = arguments.models[0]
    for name, each in scores.items():
        gap = each - scores[first]
        error = gap.std(ddof=1) / np.sqrt(len(gap))
        print(f"{name}: {each.mean():.2f} dB, {gap.mean():+.2f} ± {error:.2f} against {first}")


if __name__ == "__main__":
    main()
