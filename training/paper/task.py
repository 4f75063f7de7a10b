"""The recipe keys, set-up and batches of a network that turns a picture into a picture."""

from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from uw_enhance_core.frames import Floats, Frame
from uw_enhance_core.models.model_file import MIN_SIDE, PICTURE, SIDE_MULTIPLE

from ..data.loading import SIZE, load_footage, load_validation
from ..data.scenes import without_scenes
from ..recipe import BatchCount, Data, Recipe, Sources
from ..task import Task
from .perceptual import Perceptual, PerceptualLoss

MAX_ASPECT = 4  # a longer picture is squeezed to this
Side = Annotated[int, Field(ge=MIN_SIDE, le=1024, multiple_of=SIDE_MULTIPLE)]


class FootageData(Data):
    footage: Sources


class PaperRecipe(Recipe):
    data: FootageData
    batch_size: Annotated[BatchCount, Field(gt=0)]
    size: Side
    rescale: bool = False  # crops of any size and shape, scaled to `size`
    working_size: Side
    perceptual: Perceptual


def channels_last(network: nn.Module) -> nn.Module:
    """Convolutions are quickest with their weights laid out as the batches are."""
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class PaperTask(Task):
    kind = PICTURE

    def __init__(
        self, recipe: PaperRecipe, root: Path, network: nn.Module, **companions: nn.Module
    ) -> None:
        super().__init__()
        self.network, self.companions = network, nn.ModuleDict(companions)
        self.working_size, self.batch_size = recipe.working_size, recipe.batch_size
        self._crops, self._perceptual = Crops(recipe), PerceptualLoss(recipe.perceptual)
        self._recipe = recipe
        channels_last(self)
        self.validation = load_validation(recipe.data, root)
        footage = load_footage(root, recipe.data.footage, self._crops.shrink)
        self.pictures, self.other_pictures = without_scenes(footage, self.validation.raw), []

    def example_inputs(self) -> dict[str, Tensor]:
        return {"picture": torch.zeros(1, 3, self.working_size, self.working_size)}


class Crops:
    """Random square views of whole pictures, turned and mirrored."""

    def __init__(self, recipe: PaperRecipe) -> None:
        self._recipe = recipe

    def shrink(self, picture: Frame) -> Frame:
        short = max(SIZE, self._recipe.size)
        sides = np.array(picture.shape[1::-1]) / min(picture.shape[:2])
        width, height = (short * sides.clip(max=MAX_ASPECT)).round().astype(int)
        return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)

    def batch(self, pictures: list[Frame], rng: np.random.Generator) -> Floats:
        """B x 3 x size x size from 0 to 1, with channels last in memory."""
        chosen = rng.integers(len(pictures), size=self._recipe.batch_size)
        views = np.stack([self._view(pictures[index], rng) for index in chosen])
        return (views * np.float32(1 / 255)).transpose(0, 3, 1, 2)

    def _view(self, picture: Frame, rng: np.random.Generator) -> Frame:
        size, whole = self._recipe.size, np.array(picture.shape[:2])
        # The square root favours large crops, since the whole frame is what the model will see.
        share = np.sqrt(rng.random()) * rng.uniform(0.8, 1, 2) if self._recipe.rescale else 0
        height, width = (size + share * (whole - size)).astype(int)
        top, left = rng.integers(whole - (height, width) + 1)
        crop = picture[top : top + height, left : left + width]
        view = np.rot90(
            cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA), int(rng.integers(4))
        )
        return np.ascontiguousarray(view[:, ::-1] if rng.integers(2) else view)
