"""A training recipe, read from YAML."""

from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from uw_enhance_core.errors import EnhanceError, unknown_choice

Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(gt=0)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise unknown_choice("key", key, cls.model_fields)
        return values


class Data(_Section):
    pairs: Path  # holds raw/ and reference/, paired by file stem
    turbid: Path  # unlabelled pictures with a strong cast
    validate_every: Count  # every nth pair is held out; 0 trains on them all
    description: str
    terms: str


class Share(_Section):
    count: Count  # examples in each batch
    weight: Amount  # of each one in the loss


class Batch(_Section):
    """The kinds of example that make up a batch. `examples.py` describes them."""

    pair: Share
    good: Share
    lamp: Share
    cast: Share
    grey: Share
    turbid: Share

    @model_validator(mode="after")
    def _refuse_an_empty_batch(self) -> "Batch":
        if not any(weight for _, weight in self.members()):
            raise EnhanceError("some kind needs a count and a weight above 0")
        return self

    def members(self) -> list[tuple[str, float]]:
        """Each example's kind and weight, in order."""
        return [(kind, share.weight) for kind, share in self for _ in range(share.count)]


class Recipe(_Section):
    data: Data
    batch: Batch
    width: Positive
    steps: Positive
    learning_rate: Amount
    weight_decay: Amount
    ssim_weight: Amount
    seed: Count


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise EnhanceError(f"{path} is not valid YAML: {error}") from error
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, e['loc'])) or 'recipe'}: {e['msg']}" for e in error.errors()
        )
        raise EnhanceError(f"{path}: {'; '.join(problems)}") from error
