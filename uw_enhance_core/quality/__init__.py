"""Picture quality metrics. Each takes HxWx3 uint8 RGB; docs/score.md names the variants."""

from .fidelity import psnr, ssim
from .pixels import NotApplicable

__all__ = ["NotApplicable", "psnr", "ssim"]
