"""UDnet's networks: a U-Net whose features are restyled by a sampled latent code (PAdaIN)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .colour_module import ColourModule

LATENT = 20  # dimensions in each of the two codes: one for the shift, and one for the scale
SQUEEZE = 16
LOG_DEVIATION_LIMIT = 7.0


class Udnet(nn.Module):
    """All that inference needs."""

    def __init__(self, width: int, corrects_input: bool) -> None:
        super().__init__()
        self.colour = ColourModule() if corrects_input else nn.Identity()
        self.prior = Encoder(3, width)
        self.to_shift, self.to_scale = (nn.Conv2d(LATENT, 2 * width, 1) for _ in range(2))
        self.head = nn.Sequential(
            _block(2 * width, width), _Residual(width), _Residual(width), nn.Conv2d(width, 3, 1)
        )
        # Start by passing the normalised features on, and in the middle of the range.
        nn.init.ones_(self.to_scale.get_parameter("bias"))
        nn.init.constant_(self.head.get_parameter("3.bias"), 0.5)
        self.head.get_parameter("3.weight").data *= 0.1

    def forward(self, picture: Tensor, noise: Tensor) -> Tensor:
        """One picture for each row of standard normal `noise`. Zeros give the most probable."""
        features, mean, deviation = self.prior(self.colour(picture))
        return self.decode(features, mean + deviation * noise[..., None, None])

    def decode(self, features: Tensor, codes: Tensor) -> Tensor:
        mean, deviation = _statistics(features)
        with torch.autocast(features.device.type, enabled=False):
            scale = self.to_scale(codes[:, LATENT:]).abs() / deviation
            shift = self.to_shift(codes[:, :LATENT]) - mean * scale
        return self.head(features * scale + shift).float()


class Encoder(nn.Module):
    """A U-Net, and the Gaussian over the latent codes that its features' statistics imply."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(_block(one, width) for one in (inputs, width, width))
        self.middle = nn.Sequential(_Residual(width), _Residual(width))
        self.up = nn.ModuleList([_block(2 * width, width), _block(2 * width, width), nn.Identity()])
        self.from_mean, self.from_deviation = (
            nn.Conv2d(2 * width, 2 * LATENT, 1) for _ in range(2)
        )
        for layer in (self.from_mean, self.from_deviation):
            layer.get_parameter("bias").data[LATENT:] = -2  # little noise, at first

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features, and the codes' mean and deviation."""
        features, skips = 2 * picture - 1, []
        for block in self.down:
            skips.append(block(features))
            features = functional.max_pool2d(skips[-1], 2)
        features = self.middle(features)
        for block in self.up:
            enlarged = functional.interpolate(features, scale_factor=2.0, mode="bilinear")
            features = block(torch.cat([enlarged, skips.pop()], 1))
        mean, deviation = _statistics(features)
        with torch.autocast(features.device.type, enabled=False):
            shift, scale = self.from_mean(mean), self.from_deviation(deviation)
        log_deviation = torch.cat([shift[:, LATENT:], scale[:, LATENT:]], 1)
        log_deviation = log_deviation.clamp(-LOG_DEVIATION_LIMIT, LOG_DEVIATION_LIMIT)
        return features, torch.cat([shift[:, :LATENT], scale[:, :LATENT]], 1), log_deviation.exp()


class _Residual(nn.Module):
    """With squeeze-and-excitation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.block = _block(width, width)
        hidden = max(1, width // SQUEEZE)
        self.excite = nn.Sequential(
            nn.Conv2d(width, hidden, 1),
            nn.ReLU(),
            nn.Conv2d(hidden, width, 1),
            nn.Sigmoid(),
        )

    def forward(self, features: Tensor) -> Tensor:
        residual = self.block(features)
        return features + residual * self.excite(residual.mean((2, 3), keepdim=True))


def _block(inputs: int, outputs: int) -> nn.Sequential:
    block = nn.Sequential()
    for channels in (inputs, outputs):
        layer = nn.Conv2d(channels, outputs, 3, padding=1, padding_mode="reflect")
        block.extend([layer, nn.LeakyReLU(inplace=True)])
    return block


def _statistics(features: Tensor) -> tuple[Tensor, Tensor]:
    features = features.float()
    mean = features.mean((2, 3), keepdim=True)
    return mean, ((features - mean).square().mean((2, 3), keepdim=True) + 1e-5).sqrt()
