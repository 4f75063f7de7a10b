import os

import pytest
import torch
from support.pictures import difference
from support.tiny_recipes import tiny

from uw_enhance_core import EnhanceError, Enhancer
from uw_enhance_training.recipes import TASKS, read_recipe
from uw_enhance_training.trainer.run import train
from uw_enhance_training.trainer.weights import load_weights


def test_starting_from_a_model_with_more_parts_is_refused(tmp_path, data):
    start = tmp_path / "a.onnx"
    train(tiny("udnet", data, "colour_module=all", "steps=1"), data, start)
    with pytest.raises(EnhanceError, match=r"network\.colour"):
        train(tiny("udnet", data, f"start_from={start}"), data, tmp_path / "b.onnx")


def test_starting_from_the_other_kind_of_norm_is_refused(tmp_path, data):
    start = tmp_path / "a.onnx"
    train(tiny("edge_gan", data, "design.soft_norms=true", "steps=1"), data, start)
    recipe = tiny("edge_gan", data, f"start_from={start}")
    with pytest.raises(EnhanceError, match="epsilon differs"):
        train(recipe, data, tmp_path / "b.onnx")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("key", ["start_from", "perceptual.vgg", None])
def test_no_file_can_run_code(tmp_path, data, key):
    pickled = tmp_path / "a.run/checkpoint.pt"
    pickled.parent.mkdir()
    torch.save({"version": Trap(tmp_path / "ran")}, pickled)
    with pytest.raises(EnhanceError, match=r"checkpoint\.pt"):
        train(
            tiny("udnet", data, *([f"{key}={pickled}"] if key else [])), data, tmp_path / "a.onnx"
        )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", TASKS)
def test_training_can_start_from_the_shipped_weights(tmp_path, data, raw, name):
    changes = [f"start_from={name}", "steps=1", "learning_rate=0"]
    changes += [] if name == "fast" else ["perceptual.weight=0", "mixed_precision=false"]
    train(read_recipe(name, changes), data, tmp_path / "a.onnx")
    assert difference(Enhancer(tmp_path / "a.onnx")(raw), Enhancer(name)(raw)).max() <= 1


def test_a_model_file_holds_the_training_only_networks_too(tmp_path, data):
    train(tiny("edge_gan", data, "steps=1", "learning_rate=0"), data, tmp_path / "a.onnx")
    recipe = tiny("edge_gan", data)
    torch.manual_seed(recipe.seed)
    first, second = (TASKS["edge_gan"](recipe, data).trained() for _ in range(2))
    load_weights(second, str(tmp_path / "a.onnx"))
    torch.testing.assert_close(second.state_dict(), first.state_dict(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("start", ["udnet", "fast"])
def test_starting_from_another_network_is_refused(tmp_path, data, start):
    with pytest.raises(EnhanceError, match="not the network that this recipe describes"):
        train(tiny("udnet", data, f"start_from={start}"), data, tmp_path / "a.onnx")
