"""A simulated dive, with its clean picture and true motion known."""

from .dive import Dive, DiveFrame
from .water import WATERS, Water

__all__ = ["WATERS", "Dive", "DiveFrame", "Water"]
