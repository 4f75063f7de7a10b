"""The training objective of `fast`."""

from torch import Tensor
from torch.nn import functional

ERROR_FLOOR = 5e-4  # 33 dB: an example that is already this good stops dominating the batch


def picture_loss(corrected: Tensor, target: Tensor, ssim_weight: float) -> Tensor:
    """One loss for each example."""
    # Clipped as in use, but leaking, so that a pixel past the limit can still come back.
    clipped = functional.leaky_relu(1 - functional.leaky_relu(1 - corrected, 0.05), 0.05)
    # The logarithm is PSNR: references that disagree with their peers count for less.
    log_error = ((clipped - target).square().mean((1, 2, 3)) + ERROR_FLOOR).log()
    return log_error - ssim_weight * _block_ssim(clipped, target)


def _block_ssim(first: Tensor, second: Tensor) -> Tensor:
    """SSIM over 2x2 blocks of samples, which span about as many pixels as its usual window."""

    def mean(values: Tensor) -> Tensor:
        return functional.avg_pool2d(values, 2)

    mean_first, mean_second = mean(first), mean(second)
    product, squares = mean_first * mean_second, mean_first.square() + mean_second.square()
    covariance = mean(first * second) - product
    variances = mean(first.square() + second.square()) - squares
    brightness = (2 * product + 0.01**2) / (squares + 0.01**2)
    return (brightness * (2 * covariance + 0.03**2) / (variances + 0.03**2)).mean((1, 2, 3))
