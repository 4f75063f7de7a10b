"""UDnet's training: a conditional variational autoencoder, on targets that it makes itself."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import mse_loss

from uw_enhance_core.models.model_file import NOISE

from ..paper.task import PaperRecipe, PaperTask, channels_last
from ..recipe import Amount
from ..task import Losses
from .colour_module import ColourModule
from .networks import LATENT, Encoder, Udnet
from .reference_maps import MAPS

MapName = Literal["contrast", "saturation", "gamma", "stretch", "equalise", "grey_world"]


class UdnetRecipe(PaperRecipe):
    """The defaults are the paper's."""

    width: Annotated[int, Field(gt=0, le=512)] = 64
    reference_maps: list[MapName] = Field(default=["contrast", "saturation", "gamma"], min_length=1)
    colour_module: Literal["reference", "posterior", "all", "none"] = "reference"
    kl_direction: Literal["prior_to_posterior", "posterior_to_prior"] = "prior_to_posterior"
    kl_weight: Amount = 1.0


class UdnetTask(PaperTask):
    recipe_type = UdnetRecipe
    network: Udnet
    _recipe: UdnetRecipe

    def __init__(self, recipe: UdnetRecipe, root: Path) -> None:
        use = recipe.colour_module
        network = Udnet(recipe.width, corrects_input=use == "all")
        posterior = Encoder(6, recipe.width)
        colour = ColourModule() if use == "posterior" else nn.Identity()
        # Not trained: a module that makes the target would learn to make a blank one.
        improve = ColourModule() if use in ("reference", "all") else nn.Identity()
        super().__init__(recipe, root, network, posterior=posterior, colour=colour)
        self._improve = channels_last(improve).requires_grad_(False)

    def example_inputs(self) -> dict[str, Tensor]:
        return super().example_inputs() | {NOISE: torch.zeros(2, 2 * LATENT)}

    def forward(self, rng: np.random.Generator) -> Losses:
        raw = self.on_device(self._crops.batch(self.pictures, rng))
        reference = self._reference(raw, rng)
        raw = self.network.colour(raw)
        features, prior_mean, prior_deviation = self.network.prior(raw)
        both = torch.cat([raw, self.companions["colour"](reference)], 1)
        _, mean, deviation = self.companions["posterior"](both)
        noise = self.on_device(rng.standard_normal(mean.shape, np.float32))
        restored = self.network.decode(features, mean + deviation * noise)
        gaussians = [
            Normal(prior_mean, prior_deviation, validate_args=False),
            Normal(mean, deviation, validate_args=False),
        ]
        if self._recipe.kl_direction == "posterior_to_prior":
            gaussians.reverse()
        return {
            "mse": mse_loss(restored, reference),
            "perceptual": self._perceptual(restored, reference),
            "kl": self._recipe.kl_weight * kl_divergence(*gaussians).sum(1).mean(),
        }

    def _reference(self, raw: Tensor, rng: np.random.Generator) -> Tensor:
        names = rng.choice(self._recipe.reference_maps, len(raw))
        maps = [MAPS[name](one, rng) for name, one in zip(names, raw.split(1), strict=True)]
        reference = self._improve(torch.cat(maps).clamp(0, 1))
        return reference.contiguous(memory_format=torch.channels_last)
