"""Edge-GAN's training: two generators and two discriminators, on unpaired pictures."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import model_validator
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, l1_loss, pixel_unshuffle

from uw_enhance_core.errors import EnhanceError

from ..data.loading import load_footage
from ..data.scenes import unpair, without_scenes
from ..data.sources import CLEAN
from ..paper.task import Crops, FootageData, PaperRecipe, PaperTask
from ..recipe import Amount, Section, Sources
from ..task import Losses
from .networks import Design, Discriminator, Generator
from .veil import veil

NEEDS_CLEAN = (
    "edge_gan also needs `clean`: a folder of clear, well-coloured pictures, which need not show "
    "the same scenes. udnet trains without one"
)


class EdgeGanData(FootageData):
    clean: Sources

    @model_validator(mode="before")
    @classmethod
    def _explain_clean(cls, values: Any) -> Any:
        if isinstance(values, dict) and not values.get("clean"):
            raise EnhanceError(NEEDS_CLEAN)
        return values


class Weights(Section):
    adversarial: Amount = 1.0
    cycle: Amount = 1.0
    identity: Amount = 1.0
    checkerboard: Amount = 0.0  # not in the paper


class EdgeGanRecipe(PaperRecipe):
    data: EdgeGanData
    design: Design = Design()
    losses: Weights = Weights()
    identity_veil: bool = False  # not in the paper: the identity loss's input gets a random veil

    @model_validator(mode="after")
    def _need_a_loss(self) -> "EdgeGanRecipe":
        if not any(weight for _, weight in self.losses):
            raise EnhanceError("some weight under `losses` must be above 0")
        return self


class EdgeGanTask(PaperTask):
    recipe_type = EdgeGanRecipe
    _recipe: EdgeGanRecipe

    def __init__(self, recipe: EdgeGanRecipe, root: Path) -> None:
        try:
            clean = load_footage(root, recipe.data.clean, Crops(recipe).shrink, CLEAN)
        except EnhanceError as error:
            raise EnhanceError(f"{error}. {NEEDS_CLEAN}") from error
        super().__init__(
            recipe,
            root,
            Generator(recipe.design),
            degrader=Generator(recipe.design),
            clean_critic=Discriminator(recipe.design),
            raw_critic=Discriminator(recipe.design),
        )
        clean = without_scenes(clean, self.validation.reference)
        self.pictures, self.other_pictures = unpair(self.pictures, clean)

    def forward(self, rng: np.random.Generator) -> Losses:
        batches = [self._crops.batch(side, rng) for side in (self.pictures, self.other_pictures)]
        batches.append(veil(batches[1], rng) if self._recipe.identity_veil else batches[1])
        raw, clean, veiled = map(self.on_device, batches)
        enhancer, (degrader, clean_critic, raw_critic) = self.network, self.companions.values()
        weights = self._recipe.losses
        keeps = weights.identity or weights.checkerboard
        translates = weights.adversarial or weights.cycle or self._perceptual.weight
        enhancing = _in_one_pass(
            enhancer, made=raw if translates else None, kept=veiled if keeps else None
        )
        degrading = _in_one_pass(
            degrader,
            made=clean if translates else None,
            kept=raw if keeps else None,
            returned=enhancing["made"] if weights.cycle else None,
        )
        if weights.cycle:
            enhancing["returned"] = enhancer(degrading["made"])
        there = self._losses(clean_critic, raw, clean, **enhancing)
        back = self._losses(raw_critic, clean, raw, **degrading)
        return {name: there[name] + back[name] for name in there}

    def _losses(
        self,
        critic: nn.Module,
        source: Tensor,
        target: Tensor,
        made: Tensor | None = None,
        kept: Tensor | None = None,
        returned: Tensor | None = None,
    ) -> Losses:
        """Equations 8 to 12, on one generator's pictures. A loss with no weight is skipped.

        It `made` them from `source`, `kept` them from `target`, or `returned` them to `target`
        after the other generator.
        """
        weights, losses = self._recipe.losses, {}
        if kept is not None:
            losses["identity"] = weights.identity * l1_loss(kept, target)
            losses["checkerboard"] = weights.checkerboard * _checkerboard(kept - target)
        if returned is not None:
            losses["cycle"] = weights.cycle * l1_loss(returned, target)
        if made is None:
            return losses
        losses["perceptual"] = self._perceptual(made, source)
        if weights.adversarial:
            # Each side's loss reaches only its own weights, so one backward pass trains both.
            frozen = {name: value.detach() for name, value in critic.named_parameters()}
            verdict = torch.func.functional_call(critic, frozen, (made,))
            losses["adversarial"] = weights.adversarial * (verdict - 1).square().mean()
            real, fake = critic(torch.cat([target, made.detach()])).chunk(2)
            losses["critic"] = (real - 1).square().mean() + fake.square().mean()
        return losses


def _in_one_pass(generator: nn.Module, **batches: Tensor | None) -> dict[str, Tensor]:
    """Quicker than a pass for each batch, and the same, since each picture is normalised alone."""
    given = {name: batch for name, batch in batches.items() if batch is not None}
    return dict(zip(given, generator(torch.cat([*given.values()])).chunk(len(given)), strict=True))


def _checkerboard(error: Tensor) -> Tensor:
    """How far the four sub-pixels differ, averaged over patches so that texture cancels."""
    phases = avg_pool2d(pixel_unshuffle(error, 2), 8).unflatten(1, (3, 4))
    return (phases - phases.mean(2, keepdim=True)).abs().mean()
