"""Train `fast` from a recipe."""

from pathlib import Path

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import trange

from uw_enhance_core import Enhancer
from uw_enhance_core.errors import EnhanceError
from uw_enhance_core.model_file import COLOUR_FIELD, ModelInfo

from .data import list_pictures, load_pairs, load_pictures
from .examples import Examples
from .export import write_model
from .fast_network import THUMBNAIL_SIZE, FastNetwork
from .field_ops import apply_field
from .losses import picture_loss
from .measures import score_pairs
from .recipe import Recipe

AVERAGED_SHARE = 1 / 8  # of the steps: how far back the average of the weights reaches
MAX_GRADIENT_NORM = 15.0


def train(recipe: Recipe, data_root: Path, output: Path) -> tuple[float, float] | None:
    """Write the model to `output`. Returns its PSNR and SSIM on the held-out pairs, if any."""
    raw, reference = load_pairs(data_root / recipe.data.pairs)
    held_out = np.zeros(len(raw), bool)
    if recipe.data.validate_every:
        held_out[:: recipe.data.validate_every] = True
    if held_out.all():
        raise EnhanceError("data.validate_every leaves no pair to train on")
    turbid = load_pictures(list_pictures(data_root / recipe.data.turbid))
    network = fit(recipe, Examples(raw[~held_out], reference[~held_out], turbid, recipe.seed))
    info = ModelInfo(COLOUR_FIELD, THUMBNAIL_SIZE, recipe.data.description, recipe.data.terms)
    write_model(network, info, output)
    if not held_out.any():
        return None
    return score_pairs(Enhancer(output), raw[held_out], reference[held_out])


def fit(recipe: Recipe, examples: Examples) -> torch.nn.Module:
    torch.manual_seed(recipe.seed)
    network = FastNetwork(recipe.width)
    decay = max(0, 1 - 1 / (AVERAGED_SHARE * recipe.steps))
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay))
    optimiser = torch.optim.AdamW(
        network.parameters(), betas=(0.9, 0.99), weight_decay=recipe.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, recipe.steps + 1, pct_start=0.05, cycle_momentum=False
    )
    weights = torch.tensor([weight for _, weight in recipe.batch.members()])
    for _ in trange(recipe.steps, unit="step", disable=None):
        thumbnails, inputs, targets = map(torch.from_numpy, examples.batch(recipe.batch))
        losses = picture_loss(apply_field(network(thumbnails), inputs), targets, recipe.ssim_weight)
        loss = losses @ weights / weights.sum()
        if not loss.isfinite():
            raise EnhanceError("training diverged: lower learning_rate")
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
        schedule.step()
        averaged.update_parameters(network)
    return averaged.module
