"""Edge-GAN's generator and discriminator. Both read pictures from 0 to 1."""

from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from ..paper import luma
from ..recipe import Section
from . import modules
from .modules import activated, convolution

Channels = Annotated[int, Field(gt=0, le=1024, multiple_of=2)]


class Design(Section):
    """The defaults are the paper's. The first five switches are its ablations."""

    channels: list[Channels] = Field(
        default=[16, 32, 64, 128, 256, 256], min_length=6, max_length=6
    )
    edge_input: bool = True
    multi_scale: bool = True
    downsampling_module: bool = True
    upsampling_module: bool = True
    attention: bool = True
    soft_norms: bool = False  # the paper gives no epsilon or starting weights


class Generator(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        channels = design.channels
        self.edge_input = design.edge_input
        self.stem = activated(convolution(3 + design.edge_input, channels[0]))
        self.encoder = nn.ModuleList(
            nn.Sequential(_multi_scale(design, inputs), _downsample(design, inputs, outputs))
            for inputs, outputs in pairwise(channels)
        )
        self.attention = nn.ModuleList(
            modules.EdgeAttention(width) if design.attention else nn.Identity()
            for width in channels[4:0:-1]
        )
        self.rise = _upsample(design, channels[5], channels[4])
        self.decoder = nn.ModuleList(
            _upsample(design, 2 * inputs, outputs) for inputs, outputs in pairwise(channels[4::-1])
        )
        self.head = convolution(channels[0], 3)
        if design.soft_norms:
            modules.soften_norms(self)

    def forward(self, picture: Tensor) -> Tensor:
        features = 2 * picture - 1
        if self.edge_input:
            features = torch.cat([features, modules.laplacian(luma(features))], 1)
        features, skips = self.stem(features), []
        for stage in self.encoder:
            features = stage(features)
            skips.append(features)
        features = self.rise(skips.pop())
        for attend, stage in zip(self.attention, self.decoder, strict=True):
            features = stage(torch.cat([features, attend(skips.pop())], 1))
        return self.head(features).float().tanh() / 2 + 0.5


class Discriminator(nn.Sequential):
    """Markovian: one verdict for each patch."""

    def __init__(self, design: Design) -> None:
        channels = design.channels[:5]
        super().__init__(
            activated(convolution(3, channels[0])),
            _multi_scale(design, channels[0]),
            *(_downsample(design, inputs, outputs) for inputs, outputs in pairwise(channels)),
            convolution(channels[-1], 1, kernel=1),
        )
        if design.soft_norms:
            modules.soften_norms(self)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(2 * input - 1).float()


def _multi_scale(design: Design, channels: int) -> nn.Module:
    if design.multi_scale:
        return modules.MultiScale(channels)
    return activated(convolution(channels, channels))


def _downsample(design: Design, inputs: int, outputs: int) -> nn.Module:
    if design.downsampling_module:
        return modules.Downsample(inputs, outputs)
    return modules.basic(inputs, outputs, kernel=4, stride=2)


def _upsample(design: Design, inputs: int, outputs: int) -> nn.Module:
    if design.upsampling_module:
        return modules.Upsample(inputs, outputs)
    return modules.normalised(nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False), outputs)
