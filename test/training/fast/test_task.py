import numpy as np
import pytest
import torch

from uw_enhance_core import EnhanceError, Enhancer
from uw_enhance_core.models import load_model
from uw_enhance_core.models.model_file import COLOUR_FIELD, ModelInfo
from uw_enhance_core.pipeline.faint import FaintStructure
from uw_enhance_core.pipeline.guards import Guards
from uw_enhance_core.pipeline.stage import Stage
from uw_enhance_core.pipeline.thumbnail import make_thumbnail
from uw_enhance_core.quality import psnr
from uw_enhance_training.fast.field_ops import apply_field
from uw_enhance_training.fast.network import THUMBNAIL_SIZE, FastNetwork
from uw_enhance_training.recipes import read_recipe
from uw_enhance_training.trainer.run import train
from uw_enhance_training.trainer.weights import write_model


def test_a_teacher_that_gives_grey_is_refused(tmp_path, data):
    with pytest.raises(EnhanceError, match="features gives grey"):
        train(
            read_recipe("distil", ["data.teacher=features"]),
            data / "uieb_unpaired",
            tmp_path / "m.onnx",
        )


def test_fast_learns_a_teacher_from_unlabelled_footage(tmp_path, data, raw):
    recipe = read_recipe("distil", ["steps=60", "data.teacher=clahe", "learning_rate=0.005"])
    train(recipe, data / "uieb_unpaired", tmp_path / "a.onnx")
    taught = Enhancer("clahe")(raw)
    assert psnr(Enhancer(tmp_path / "a.onnx")(raw), taught) > psnr(Enhancer()(raw), taught) + 3


def test_the_product_computes_what_training_optimises(tmp_path, raw, monkeypatch):
    for after_the_network in (Guards, FaintStructure):
        monkeypatch.setattr(after_the_network, "apply", Stage.apply)
    torch.manual_seed(0)
    network = FastNetwork(8)
    for head in (network.global_head, network.local_head):
        torch.nn.init.normal_(head.weight, std=0.1)
    thumbnail = torch.from_numpy(make_thumbnail(raw, THUMBNAIL_SIZE))[None]
    info = ModelInfo(COLOUR_FIELD, THUMBNAIL_SIZE, "", "")
    trained = torch.nn.ModuleDict({"network": network})
    write_model(trained, {"thumbnail": thumbnail}, info, tmp_path / "a.onnx")
    with torch.no_grad():
        expected = apply_field(
            network(thumbnail), torch.from_numpy(raw).permute(2, 0, 1)[None] / 255
        )
    expected = expected[0].permute(1, 2, 0).clamp(0, 1).numpy() * 255
    assert np.abs(Enhancer(tmp_path / "a.onnx")(raw) - expected).max() < 0.8


def test_validation_pairs_have_no_bearing_on_the_weights_of_open(tmp_path, data):
    measured = ["data.validation=uieb_train", "data.validate_every=4"]
    for name, changes in {"a.onnx": [], "b.onnx": measured}.items():
        outcome = train(read_recipe("open", ["steps=2", *changes]), data, tmp_path / name)
    assert outcome.scores
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()


@pytest.mark.parametrize(
    ("changes", "is_restricted"),
    [([], False), (["data.teacher=udnet"], True), (["start_from=fast"], True)],
)
def test_a_file_has_the_terms_of_all_that_it_learned_from(tmp_path, data, changes, is_restricted):
    recipe = read_recipe("distil_open", ["steps=1", *changes])
    train(recipe, data / "uieb_unpaired", tmp_path / "a.onnx")
    terms = load_model(tmp_path / "a.onnx").terms
    assert recipe.data.terms in terms
    assert load_model(recipe.start_from).terms in terms
    assert ("non-commercial" in terms) == is_restricted
