"""A procedural seabed that tiles: rippled sand, overgrown rock, and things that live on them."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from ..frames import Floats

TILE_METRES = 6.0
TEXELS = 1536
TEXELS_PER_METRE = TEXELS / TILE_METRES

# Linear reflectances
SAND, SILT = (0.56, 0.48, 0.35), (0.36, 0.31, 0.23)
ROCK, TURF, CORALLINE = (0.22, 0.19, 0.16), (0.13, 0.15, 0.05), (0.33, 0.19, 0.17)
CORALS = [(0.66, 0.27, 0.07), (0.62, 0.48, 0.13), (0.3, 0.17, 0.26), (0.6, 0.3, 0.24)]
STARFISH = [(0.7, 0.13, 0.04), (0.75, 0.32, 0.05), (0.08, 0.16, 0.5)]
URCHIN, SHELL = (0.02, 0.012, 0.025), (0.8, 0.76, 0.68)
SUN = np.array([-0.45, -0.25, 0.86], np.float32)


@dataclass(frozen=True)
class Seabed:
    height: Floats  # metres
    colour: Floats  # linear RGB under white daylight, shading included


@functools.lru_cache(maxsize=2)
def make_seabed(seed: int) -> Seabed:
    rng = np.random.default_rng(seed)
    ground = _Ground(rng)
    for _ in range(900):
        ground.add_stone(0.008 + rng.exponential(0.012))
    for _ in range(75):
        ground.add_stone(rng.uniform(0.07, 0.2) * rng.choice([1, 1, 2]))
    for _ in range(60):
        ground.add_coral(rng.uniform(0.05, 0.17))
    for _ in range(35):
        ground.add_star(rng.uniform(0.06, 0.11), 5, 0.3, rng.choice(STARFISH))
        ground.add_star(rng.uniform(0.05, 0.08), 29, 0.55, np.array(URCHIN))
    return Seabed(ground.height, ground.colour * _shading(ground.height)[..., None])


def _noise(rng: np.random.Generator, cells: int, octaves: int = 1) -> Floats:
    """Tiling noise of unit deviation, whose largest features number `cells` across the tile."""
    total = np.zeros((cells, cells), np.float32)
    for octave in range(octaves):
        total = _enlarge(total, cells << octave)
        total += rng.standard_normal(total.shape, np.float32) * np.float32(0.62**octave)
    return _enlarge(total / total.std(), TEXELS)


def _enlarge(tile: Floats, size: int) -> Floats:
    margin = 2 * size // len(tile)
    padded = np.pad(tile, 2, "wrap")
    large = cv2.resize(padded, (size + 2 * margin,) * 2, interpolation=cv2.INTER_CUBIC)
    return large[margin:-margin, margin:-margin].copy()


def _paint(under: object, over: object, cover: Floats) -> Floats:
    start, end = np.asarray(under, np.float32), np.asarray(over, np.float32)
    return start + np.clip(cover, 0, 1)[..., None] * (end - start)


def _shading(height: Floats) -> Floats:
    margin = 64
    padded = np.pad(height, margin, "wrap")
    rise_y, rise_x = np.gradient(padded * np.float32(TEXELS_PER_METRE))
    sunlit = (SUN[2] - SUN[0] * rise_x - SUN[1] * rise_y) / np.sqrt(1 + rise_x**2 + rise_y**2)
    # Hollows see less of the sky.
    hollow = sum(
        np.maximum(cv2.blur(cv2.blur(padded, (size, size)), (size, size)) - padded, 0) * weight
        for size, weight in ((9, 40), (45, 16))
    )
    light = (0.3 + 0.8 * np.maximum(sunlit, 0)) / (1 + hollow * (1 + hollow))
    return light[margin:-margin, margin:-margin].astype(np.float32)


class _Ground:
    """The seabed while it is built. Each object is a patch of heights, laid over the rest."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._lumps, self._grain = _noise(rng, 24, 6), _noise(rng, 384, 3)
        self._polyps = np.abs(_noise(rng, 192))
        y, x = np.mgrid[:TEXELS, :TEXELS].astype(np.float32) * (2 * np.pi / TEXELS)
        ripples = np.sin(34 * y + 11 * x + 2.4 * _noise(rng, 6, 3))
        self._sand = 0.05 * _noise(rng, 4, 2) + 0.008 * ripples + 0.002 * self._lumps
        self.height = self._sand + 0.0004 * self._grain
        speckle = (1 + 0.1 * self._grain)[..., None]
        sand = _paint(SAND, SILT, 0.35 + 0.3 * _noise(rng, 8, 6) - 0.15 * ripples)
        self.colour = _paint(sand, SHELL, 3 * (self._grain - 2.1)) * speckle
        rock = _paint(ROCK, TURF, 0.4 + _noise(rng, 24, 6))
        self._rock = _paint(rock, CORALLINE, 2 * (_noise(rng, 48, 5) - 0.8)) * speckle**2

    def add_stone(self, radius: float) -> None:
        patch, distance, _ = self._patch(radius)
        rough = self._lumps[patch]
        dome = np.maximum(1 - (distance * (1 + 0.1 * rough)) ** 2, 0) ** 0.8
        relief = radius * dome * self._rng.uniform(0.4, 0.65) * (1 + 0.07 * rough)
        self._lay(patch, relief, self._rock[patch] * self._rng.uniform(0.7, 1.7))

    def add_coral(self, radius: float) -> None:
        patch, distance, _ = self._patch(radius)
        polyps = np.minimum(self._polyps[patch], 1)
        dome = np.maximum(1 - (distance * (1.12 - 0.2 * polyps)) ** 2, 0) ** 0.6
        colour = self._rng.choice(CORALS) * (0.45 + 0.65 * polyps[..., None])
        self._lay(patch, dome * (0.75 * radius + 0.012 * polyps), colour)

    def add_star(self, radius: float, arms: int, body: float, colour: Floats) -> None:
        patch, distance, angle = self._patch(radius)
        outline = body + (1 - body) * (1 - np.abs(np.sin(arms * angle / 2))) ** 1.6
        relief = np.maximum(1 - distance / outline, 0) ** 0.7 * radius * body**2 * 2
        self._lay(patch, relief, colour * (1 + 0.15 * self._grain[patch][..., None]))

    def _patch(self, radius: float) -> tuple[tuple[np.ndarray, ...], Floats, Floats]:
        """A random place: its texels, their distance from its centre in radii, and their angle."""
        reach = int(1.5 * radius * TEXELS_PER_METRE) + 1
        steps = np.arange(-reach, reach + 1)
        row, column = self._rng.integers(TEXELS, size=2)
        turned = (steps + 1j * steps[:, None]) * np.exp(2j * np.pi * self._rng.random())
        oval = np.hypot(turned.real, turned.imag * self._rng.uniform(1, 1.3))
        patch = np.ix_((row + steps) % TEXELS, (column + steps) % TEXELS)
        return patch, oval / (radius * TEXELS_PER_METRE), np.angle(turned)

    def _lay(self, patch: tuple[np.ndarray, ...], relief: Floats, colour: Floats) -> None:
        below = self.height[patch]
        top = relief + (0.6 * below + 0.4 * self._sand[patch])
        cover = np.minimum(relief, top - below) / 0.002
        self.colour[patch] = _paint(self.colour[patch], colour, cover)
        self.height[patch] = np.maximum(below, top)
