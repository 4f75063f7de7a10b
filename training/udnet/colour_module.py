"""UDnet's colour module (section III-C): two white balances, then a stretch in three spaces."""

import torch
from torch import Tensor, nn
from torch.nn import functional

TINY = 1e-4
SAMPLE_SIDE = 64
CLIPPED_SAMPLES = 20  # at each end of a stretch: 0.5%
MIN_RANGE = 0.25  # so that an empty channel is not stretched without limit
BALANCE_SHARES = (0.15, 0.85)  # grey world and white patch
STRETCH_SHARES = (0.6, 0.2, 0.2)  # RGB, HSI and Lab
# From linear sRGB to XYZ, over D65's white.
TO_XYZ = torch.tensor(
    [[0.433953, 0.376219, 0.189828], [0.212671, 0.715160, 0.072169], [0.017758, 0.109477, 0.872766]]
)
TO_LAB = torch.tensor([[0, 1.16, 0], [5.0, -5.0, 0], [0, 2.0, -2.0]])  # L + 16, a and b, over 100
FROM_XYZ, FROM_LAB = TO_XYZ.inverse(), TO_LAB.inverse()


class ColourModule(nn.Module):
    """Its convolutions start as the identity, where it is the plain statistical correction."""

    def __init__(self) -> None:
        super().__init__()
        self.grey_world, self.white_patch, self.rgb, self.lab = (_mixing(3) for _ in range(4))
        self.hsi = _mixing(2)  # hue is left alone
        self.balance, self.stretch = _Merge(BALANCE_SHARES), _Merge(STRETCH_SHARES)

    def forward(self, picture: Tensor) -> Tensor:
        with torch.autocast(picture.device.type, enabled=False):
            mean, highest = picture.mean((2, 3), keepdim=True), _ends(picture)[1]
            grey_world = self.grey_world(picture) * 0.5 / mean.clamp(min=MIN_RANGE / 2)
            white_patch = self.white_patch(picture) / highest.clamp(min=MIN_RANGE)
            balanced = self.balance(picture, grey_world, white_patch)
            stretched = self.rgb(stretch(balanced)), self._in_hsi(balanced), self._in_lab(balanced)
            return self.stretch(balanced, *stretched).clamp(0, 1)

    def _in_hsi(self, picture: Tensor) -> Tensor:
        picture = picture.clamp(min=TINY)
        intensity = picture.mean(1, keepdim=True)
        saturation = 1 - picture.amin(1, keepdim=True) / intensity
        # Only from below: raising the most saturated colour to 1 would make every scene garish.
        spread = (saturation - _ends(saturation)[0]).relu()
        new = self.hsi(torch.cat([spread, stretch(intensity)], 1))
        return new[:, 1:] * (1 + (picture / intensity - 1) * new[:, :1] / (saturation + 1e-2))

    def _in_lab(self, picture: Tensor) -> Tensor:
        lab = _to_lab(picture)
        low, high = _ends(lab[:, :1])
        origin = torch.cat([low, lab[:, 1:].mean((2, 3), keepdim=True)], 1)
        return _from_lab(self.lab((lab - origin) / (high - low).clamp(min=MIN_RANGE)))


class _Merge(nn.Module):
    """Give each branch a residual from the input, and sum them through 3x3 convolutions."""

    def __init__(self, shares: tuple[float, ...]) -> None:
        super().__init__()
        self.residuals = nn.ModuleList(_mixing(3, kernel=3, gain=0) for _ in shares)
        self.outputs = nn.ModuleList(_mixing(3, kernel=3, gain=share) for share in shares)

    def forward(self, source: Tensor, *branches: Tensor) -> Tensor:
        parts = zip(branches, self.residuals, self.outputs, strict=True)
        return torch.stack(
            [out(one + residual(source).tanh()) for one, residual, out in parts]
        ).sum(0)


def stretch(planes: Tensor) -> Tensor:
    """Spread each plane from 0 to 1."""
    low, high = _ends(planes)
    spare = (MIN_RANGE - (high - low)).relu() / 2
    low = (low - spare).relu()
    return ((planes - low) / (high - low).clamp(min=MIN_RANGE)).clamp(0, 1)


def _ends(planes: Tensor) -> tuple[Tensor, Tensor]:
    """Each plane's lowest and highest levels, outliers aside."""
    samples = functional.interpolate(planes, (SAMPLE_SIDE, SAMPLE_SIDE)).flatten(2)
    low, high = (
        samples.topk(CLIPPED_SAMPLES, 2, top).values[..., -1:, None] for top in (False, True)
    )
    return low, high


def _mixing(channels: int, kernel: int = 1, gain: float = 1.0) -> nn.Conv2d:
    layer = nn.Conv2d(channels, channels, kernel, padding=kernel // 2, padding_mode="reflect")
    nn.init.dirac_(layer.weight).data *= gain
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer


def _to_lab(picture: Tensor) -> Tensor:
    """Over 100, so that L runs from 0 to 1."""
    curve = ((picture.clamp(min=0.04) + 0.055) / 1.055) ** 2.4
    xyz = _multiply(TO_XYZ, torch.where(picture > 0.04045, curve, picture / 12.92))
    roots = torch.where(xyz > 0.008856, xyz.clamp(min=0.008) ** (1 / 3), 7.787 * xyz + 16 / 116)
    return _multiply(TO_LAB, roots - 16 / 116)


def _from_lab(lab: Tensor) -> Tensor:
    roots = _multiply(FROM_LAB, lab) + 16 / 116
    linear = _multiply(
        FROM_XYZ, torch.where(roots > 0.206893, roots**3, (roots - 16 / 116) / 7.787)
    )
    curve = 1.055 * linear.clamp(min=0.003) ** (1 / 2.4) - 0.055
    return torch.where(linear > 0.0031308, curve, 12.92 * linear).clamp(0, 1)


def _multiply(matrix: Tensor, colours: Tensor) -> Tensor:
    return functional.conv2d(colours, matrix.to(colours)[..., None, None])
