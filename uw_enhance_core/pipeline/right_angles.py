"""Find where sharp edges meet at right angles, as a tag's do and the seabed's seldom do."""

import numpy as np

from ..frames import Floats, Frame
from ..support.array_steps import dilate
from .field import ramp
from .full_size import block_means, slope_means
from .plane_filters import blurred
from .working_size import averaged

# Lengths are the frame's own pixels, since those decide how small a tag can be read.
SQUARE = 8  # the side of each value in the result
SHAPES, WINDOW, EDGE = 5.0, 13.0, 5.0  # Gaussian deviations
MARGIN = 2  # squares, from a small tag's middle to its corners
# Slopes are in 8-bit levels a pixel.
FAINT, FLAT = 0.63, 0.2  # added to a slope, and to the height of shapes, before dividing
PARALLEL_SHARE = 0.92  # one straight edge is not a right angle
# The score falls with the log of each shortfall.
# A small tag's slope over its shapes' height lies between a rock's and that of noise.
LEAST_FINE, MOST_FINE, FINE_WEIGHT = 2.0, 5.5, 0.76
STEEP, STEEP_WEIGHT = 2.0, 0.1  # a codec's blocks are square too, but less steep than this
LEAST, SURE = 0.02, 0.08  # scores: about the share of the slopes that lie at right angles
# A large tag has high shapes, so it is known by plain corners alone.
LARGE_SHARE, LARGE_SLOPE, LARGE_MARGIN = (0.3, 0.4), (1.5, 2.5), 3


def right_angles(grey: Frame) -> Floats:
    """From 0 to 1, for each SQUARE of a frame."""

    def around(squares: Floats) -> Floats:
        return blurred(squares, WINDOW / SQUARE)

    slope, cosine, sine, cosine_4, sine_4 = map(around, slope_means(grey, SQUARE))
    # With its angle doubled, a slope agrees with parallel ones. Doubled again, with crossing ones.
    parallel = np.sqrt(cosine * cosine + sine * sine)
    crossing = np.sqrt(cosine_4 * cosine_4 + sine_4 * sine_4)
    share = (crossing - PARALLEL_SHARE * parallel) / (slope + FAINT)

    step = SQUARE // 2
    smooth = blurred(block_means(grey, step), SHAPES / step)
    height = around(averaged(np.abs(smooth - blurred(smooth, 2 * SHAPES / step)), 2))
    fine = (slope + FAINT) / (height + FLAT)
    fine = np.minimum(fine / LEAST_FINE, MOST_FINE / fine)
    score = share + FINE_WEIGHT * _shortfall(fine) + STEEP_WEIGHT * _shortfall(slope / STEEP)
    large = dilate(ramp(share, *LARGE_SHARE) * ramp(slope, *LARGE_SLOPE), 2 * LARGE_MARGIN + 1)
    found = np.maximum(ramp(score, LEAST, SURE), large)
    return blurred(dilate(found, 2 * MARGIN + 1), EDGE / SQUARE)


def _shortfall(ratio: Floats) -> Floats:
    return np.log(ratio.clip(1e-3, 1))
