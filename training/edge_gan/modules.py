"""Edge-GAN's building blocks (section 3.2 of the paper)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

SLOPE = 0.2
LAPLACIAN = ((0.0, 1.0, 0.0), (1.0, -4.0, 1.0), (0.0, 1.0, 0.0))
ATTENTION_REDUCTION = 4
SOFT_EPSILON, OFF_CENTRE = 1.0, 0.2


def laplacian(plane: Tensor) -> Tensor:
    kernel = torch.tensor([[LAPLACIAN]], dtype=plane.dtype, device=plane.device)
    # Zero padding would draw an edge around the frame.
    return functional.conv2d(functional.pad(plane, (1, 1, 1, 1), "replicate"), kernel)


class InstanceNorm(nn.InstanceNorm2d):
    def __init__(self, channels: int) -> None:
        super().__init__(channels, affine=True)
        # Most activations then start on LeakyReLU's linear side, where colours pass unbent.
        nn.init.ones_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        if input.is_cuda or torch.jit.is_tracing():
            return super().forward(input)
        # The same sum, twice as fast on a CPU, since it keeps the channels-last layout.
        normalised = [
            functional.batch_norm(one, None, None, self.weight, self.bias, True, eps=self.eps)
            for one in input.split(1)
        ]
        return torch.cat(normalised)


def soften_norms(network: nn.Module) -> None:
    """Help a new network to carry a picture's brightness and contrast through its norms.

    A norm takes away each channel's mean and scale, so dim and bright scenes come out alike. With a
    large epsilon the scale survives, and LeakyReLU's bend turns it back into a level.
    """
    for layer in network.modules():
        if isinstance(layer, InstanceNorm):
            layer.eps = SOFT_EPSILON
            nn.init.zeros_(layer.bias)
        elif isinstance(layer, nn.Conv2d) and (side := layer.kernel_size[0]) in (3, 5):
            # Most of a kernel's weight starts at its centre, so there is no blur to unlearn.
            emphasis = torch.full((side, side), OFF_CENTRE)
            emphasis[side // 2, side // 2] = side
            layer.weight.data *= emphasis
    # Stored with the weights, so that a recipe with the other kind of norm refuses them.
    network.register_buffer("epsilon", torch.tensor(SOFT_EPSILON))


def convolution(inputs: int, outputs: int, kernel: int = 3) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


def activated(layer: nn.Module) -> nn.Sequential:
    return nn.Sequential(layer, nn.LeakyReLU(SLOPE))


def normalised(layer: nn.Module, channels: int) -> nn.Sequential:
    return nn.Sequential(layer, InstanceNorm(channels), nn.LeakyReLU(SLOPE))


def basic(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return normalised(layer, outputs)


class MultiScale(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = activated(convolution(channels, channels))
        self.summed = nn.ModuleList(basic(channels, channels, kernel) for kernel in (3, 5))
        self.joined = nn.ModuleList(basic(channels, channels, kernel) for kernel in (3, 5))
        self.fuse = activated(nn.Conv2d(2 * channels, channels, 1))
        # Start close to the identity, since the finest detail has to pass through here.
        self.fuse.get_parameter("0.weight").data *= 0.1

    def forward(self, features: Tensor) -> Tensor:
        first = self.first(features)
        summed = self.summed[0](first) + self.summed[1](first)
        return features + self.fuse(torch.cat([summed + one(summed) for one in self.joined], 1))


class Downsample(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.strided = nn.Sequential(basic(inputs, outputs), basic(outputs, outputs, stride=2))
        self.to_pool = basic(inputs, outputs // 2)

    def forward(self, features: Tensor) -> Tensor:
        to_pool = self.to_pool(features)
        pooled = [functional.avg_pool2d(to_pool, 2), functional.max_pool2d(to_pool, 2)]
        return self.strided(features) + torch.cat(pooled, 1)


class Upsample(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.expand = basic(inputs, 4 * outputs)
        self.refine = nn.Sequential(basic(outputs, outputs), basic(outputs, outputs))
        # The four sub-pixels start with one kernel, so there is no checkerboard to unlearn.
        weight = self.expand.get_parameter("0.weight")
        weight.data = weight.data[::4].repeat_interleave(4, 0)

    def forward(self, features: Tensor) -> Tensor:
        enlarged = functional.pixel_shuffle(self.expand(features), 2)
        return enlarged + self.refine(enlarged)


class EdgeAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(1, channels // ATTENTION_REDUCTION)
        self.channel = nn.Sequential(
            activated(nn.Conv2d(channels, hidden, 1)), nn.Conv2d(hidden, channels, 1)
        )
        self.flatten = nn.Conv2d(channels, 1, 1)
        self.spatial = convolution(1, 1)

    def forward(self, features: Tensor) -> Tensor:
        pooled = features.mean((2, 3), keepdim=True) + features.amax((2, 3), keepdim=True)
        features = features * self.channel(pooled).sigmoid()
        plane = self.flatten(features)
        return features * (self.spatial(plane) + laplacian(plane)).sigmoid()
