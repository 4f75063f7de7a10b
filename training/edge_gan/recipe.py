"""Edge-GAN's recipe keys."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from uw_enhance_core.errors import EnhanceError

from ..recipe import Amount, FootageData, PictureRecipe, Section, Sources

Channels = Annotated[int, Field(gt=0, le=1024, multiple_of=2)]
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


class Design(Section):
    """The defaults are the paper's. Each switch is one of its ablations."""

    channels: list[Channels] = Field(
        default=[16, 32, 64, 128, 256, 256], min_length=6, max_length=6
    )
    edge_input: bool = True
    multi_scale: bool = True
    downsampling_module: bool = True
    upsampling_module: bool = True
    attention: bool = True


class Weights(Section):
    adversarial: Amount = 1.0
    cycle: Amount = 1.0
    identity: Amount = 1.0
    checkerboard: Amount = 0.0  # not in the paper


class EdgeGanRecipe(PictureRecipe):
    data: EdgeGanData
    design: Design = Design()
    losses: Weights = Weights()
    identity_veil: bool = False  # not in the paper: the identity loss's input gets a random veil

    @model_validator(mode="after")
    def _need_a_loss(self) -> "EdgeGanRecipe":
        if not any(weight for _, weight in self.losses):
            raise EnhanceError("some weight under `losses` must be above 0")
        return self
