import pytest
import torch
from support.tiny_recipes import save, tiny

from uw_enhance_core import EnhanceError, Enhancer
from uw_enhance_core.quality import psnr
from uw_enhance_training.recipes import BUNDLED, read_recipe
from uw_enhance_training.trainer.run import train
from uw_enhance_training.udnet.colour_module import ColourModule


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("fast", ["steps=40"]),
        ("edge_gan_warm_up", ["steps=40", "learning_rate=0.02"]),
    ],
)
def test_a_shipped_recipe_learns(tmp_path, data, name, changes):
    before = train(tiny(name, data, "steps=1", "learning_rate=0"), data, tmp_path / "a.onnx")
    after = train(tiny(name, data, *changes), data, tmp_path / "b.onnx")
    assert after.scores[0] > before.scores[0] + 1


def test_udnet_learns_its_own_reference_maps(tmp_path, data, raw):
    improved = ColourModule()(torch.from_numpy(raw).permute(2, 0, 1)[None] / 255)
    target = (255 * improved[0]).round().byte().permute(1, 2, 0).contiguous().numpy()
    train(tiny("udnet", data, "steps=80", "learning_rate=0.01"), data, tmp_path / "a.onnx")
    assert psnr(Enhancer(tmp_path / "a.onnx")(raw), target) > psnr(raw, target) + 5


@pytest.mark.parametrize("key", ["start_from", "data.teacher"])
def test_a_model_that_the_run_reads_must_exist_and_is_not_replaced(tmp_path, data, key):
    model = tmp_path / "a.onnx"
    recipe = read_recipe("distil", [f"{key}={model}"])
    with pytest.raises(EnhanceError, match=f"{key}: unknown model"):
        train(recipe, data, tmp_path / "b.onnx")
    model.write_text("mine")
    with pytest.raises(EnhanceError, match="would be lost"):
        train(recipe, data, model)
    assert model.read_text() == "mine"


def test_edge_gan_says_that_it_needs_clean_pictures(tmp_path, data):
    with pytest.raises(EnhanceError, match="edge_gan also needs `clean`"):
        train(tiny("edge_gan_adapt", data), data / "uieb_unpaired", tmp_path / "a.onnx")


def test_epochs_count_the_pictures(tmp_path, data, raw):
    for i in range(5):
        save(tmp_path / f"dive/{i}.png", raw)
    recipe = tiny("udnet_paper", data, "steps=null", "epochs=2")
    assert train(recipe, tmp_path / "dive", tmp_path / "a.onnx").steps == 2 * 3


@pytest.mark.parametrize("name", BUNDLED)
def test_every_bundled_recipe_trains(tmp_path, data, raw, name):
    changes = ["steps=1"]
    if name.startswith("edge_gan"):
        changes += ["data.footage=uieb_unpaired", "data.clean=uieb_train/reference"]
    own = {"open": ["data.validate_every=0"], "edge_gan_small": ["data.validation=uieb_train"]}
    changes += own.get(name, [])
    train(tiny(name, data, *changes), data, tmp_path / "a.onnx")
    assert Enhancer(tmp_path / "a.onnx")(raw).shape == raw.shape


def test_divergence_is_an_error_and_not_a_model(tmp_path, data):
    with pytest.raises(EnhanceError, match="diverged"):
        train(tiny("udnet", data, "learning_rate=1e12", "steps=9"), data, tmp_path / "a.onnx")
    assert not (tmp_path / "a.onnx").exists()
