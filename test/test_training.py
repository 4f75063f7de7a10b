from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

from uw_enhance_core import EnhanceError, Enhancer
from uw_enhance_core.model_file import COLOUR_FIELD, ModelInfo
from uw_enhance_core.simulation import Dive
from uw_enhance_core.thumbnail import make_thumbnail
from uw_enhance_training.export import write_model
from uw_enhance_training.fast_network import THUMBNAIL_SIZE, FastNetwork
from uw_enhance_training.field_ops import apply_field
from uw_enhance_training.recipe import read_recipe
from uw_enhance_training.train import train

RECIPE = Path(__file__).parent.parent / "training/fast.yaml"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, dive = tmp_path_factory.mktemp("data"), Dive(256, 144)
    for i in range(8):
        shot = dive.frame(2 * i)
        folders = {"uieb_train/raw": shot.raw, "uieb_train/reference": shot.clean, "ruie": shot.raw}
        for folder, picture in folders.items():
            (root / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(root / folder / f"{i}.png")
    return root


def recipe(tmp_path, validate_every=4, **changes):
    values = yaml.safe_load(RECIPE.read_text()) | changes
    values["data"]["validate_every"] = validate_every
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(values))
    return read_recipe(tmp_path / "recipe.yaml")


def test_the_shipped_recipe_learns_and_repeats_exactly(tmp_path, data):
    untrained = train(recipe(tmp_path, steps=1, learning_rate=0), data, tmp_path / "start.onnx")
    trained = [train(recipe(tmp_path, steps=40), data, tmp_path / f"{i}.onnx") for i in range(2)]
    assert trained[0][0] > untrained[0] + 1
    assert (tmp_path / "0.onnx").read_bytes() == (tmp_path / "1.onnx").read_bytes()


def test_the_product_computes_what_training_optimises(tmp_path, raw):
    torch.manual_seed(0)
    network = FastNetwork(8)
    for head in (network.global_head, network.local_head):
        torch.nn.init.normal_(head.weight, std=0.1)
    write_model(network, ModelInfo(COLOUR_FIELD, THUMBNAIL_SIZE, "", ""), tmp_path / "a.onnx")
    with torch.no_grad():
        field = network(torch.from_numpy(make_thumbnail(raw, THUMBNAIL_SIZE))[None])
        expected = apply_field(field, torch.from_numpy(raw).permute(2, 0, 1)[None] / 255)
    expected = expected[0].permute(1, 2, 0).clamp(0, 1).numpy() * 255
    assert np.abs(Enhancer(tmp_path / "a.onnx")(raw) - expected).max() < 0.6


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"stepz": 5}, "'stepz'.*steps"), ({"steps": -1}, "steps.*greater than 0")],
)
def test_a_wrong_recipe_is_named(tmp_path, changes, message):
    with pytest.raises(EnhanceError, match=message):
        recipe(tmp_path, **changes)


def test_missing_data_is_named(tmp_path):
    with pytest.raises(EnhanceError, match=r"no pictures in .*uieb_train/raw"):
        train(recipe(tmp_path), tmp_path, tmp_path / "a.onnx")
