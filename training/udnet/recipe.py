"""UDnet's recipe keys."""

from typing import Annotated, Literal

from pydantic import Field

from ..recipe import Amount, PictureRecipe

MapName = Literal["contrast", "saturation", "gamma", "stretch", "equalise", "grey_world"]


class UdnetRecipe(PictureRecipe):
    """The defaults are the paper's."""

    width: Annotated[int, Field(gt=0, le=512)] = 64
    reference_maps: list[MapName] = Field(default=["contrast", "saturation", "gamma"], min_length=1)
    colour_module: Literal["reference", "posterior", "all", "none"] = "reference"
    kl_direction: Literal["prior_to_posterior", "posterior_to_prior"] = "prior_to_posterior"
    kl_weight: Amount = 1.0
