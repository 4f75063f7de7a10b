"""Put clean pictures behind made-up water. This is ours, and not in the paper."""

import cv2
import numpy as np

from uw_enhance_core.frames import Floats

FARNESS = np.array([-0.6, 0.6, 1.0], np.float32)  # of red, green and blue


def veil(pictures: Floats, rng: np.random.Generator) -> Floats:
    """For a B x 3 x H x W batch, with channels last in memory."""
    veiled = [_veil(picture.transpose(1, 2, 0), rng) for picture in pictures]
    return np.stack(veiled, dtype=np.float32).transpose(0, 3, 1, 2)


def _veil(picture: Floats, rng: np.random.Generator) -> np.ndarray:
    depth = rng.uniform(0.15, 1.2)
    distance = depth * _relative_distance(picture, rng)[..., None]
    passed = np.exp(-distance * rng.uniform(0.5, 1.1) * rng.uniform(0.8, 1.2, 3))
    light = np.exp(-(depth + distance) / 2 * rng.uniform((0, 0, 0), (1.6, 0.25, 0.6)))
    water = rng.uniform((0.05, 0.35, 0.3), (0.6, 0.8, 0.9)) * rng.uniform(0.4, 1.2)
    scattered = cv2.GaussianBlur(picture, (0, 0), rng.uniform(1, 10))
    scene = picture + rng.uniform(0, 0.35) * (scattered - picture)
    scene = scene.clip(0) ** (rng.lognormal(0, 0.15) * rng.lognormal((0.15, 0, 0), 0.1))
    seen = (scene * passed + water * (1 - passed)) * light
    seen[..., 0] -= depth * rng.uniform(0, 0.08)  # cameras clip a weak red to nothing
    lamps = ((picture.min(axis=2, keepdims=True) - 0.9) * 10).clip(0, 1)
    seen += lamps * rng.uniform(-2, 1, 1).clip(0) * (picture - seen)  # a lamp may stay white
    seen += rng.normal(0, rng.uniform(0, 0.004), seen.shape)
    return np.rint(255 * seen.clip(0, 1)) / 255


def _relative_distance(picture: Floats, rng: np.random.Generator) -> np.ndarray:
    """What is dark or warm tends to be near. An even veil would teach that shadows are red."""
    farness = cv2.GaussianBlur(picture @ FARNESS, (0, 0), 1.5)
    farness = ((farness - farness.mean()) / (farness.std() + 0.02)).clip(-2.5, 1.2)
    slope = cv2.resize(rng.normal(0, 0.25, (3, 3)), picture.shape[1::-1])
    return np.exp(slope + rng.uniform(0, 0.5) * farness)
