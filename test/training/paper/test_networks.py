import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from support.tiny_recipes import build, narrow_vgg

from uw_enhance_core import EnhanceError
from uw_enhance_core.models.model_file import PICTURE, ModelInfo
from uw_enhance_core.models.network import Network
from uw_enhance_training.edge_gan.modules import InstanceNorm, laplacian
from uw_enhance_training.edge_gan.networks import Design, Discriminator, Generator
from uw_enhance_training.paper.perceptual import Perceptual, PerceptualLoss
from uw_enhance_training.recipes import read_recipe
from uw_enhance_training.trainer.weights import write_model
from uw_enhance_training.udnet.colour_module import ColourModule, _from_lab, _to_lab
from uw_enhance_training.udnet.networks import Encoder, Udnet
from uw_enhance_training.udnet.reference_maps import equalise

SWITCHES = ["edge_input", "multi_scale", "downsampling_module", "upsampling_module", "attention"]
ABLATIONS = [
    *(("edge_gan", f"design.{switch}=false") for switch in SWITCHES),
    ("edge_gan", "design.soft_norms=true"),
    ("edge_gan", "perceptual.weight=0"),
    *(("udnet", f"colour_module={use}") for use in ("none", "all", "posterior")),
    ("udnet", "reference_maps=[stretch, equalise, grey_world]"),
    ("udnet", "kl_direction=posterior_to_prior"),
    ("udnet", "perceptual.weight=0"),
]


def count(network):
    return sum(parameter.numel() for parameter in network.parameters())


def tensor(picture):
    return torch.from_numpy(picture).permute(2, 0, 1)[None] / 255


def test_the_networks_have_the_published_sizes():
    design = read_recipe("edge_gan_paper_1").design
    assert count(Generator(design)) == pytest.approx(18.34e6, rel=0.1)
    assert Discriminator(design)(torch.rand(1, 3, 64, 96)).shape == (1, 1, 4, 6)
    udnet = [count(one) for one in (Udnet(64, False), ColourModule(), Encoder(6, 64))]
    assert (udnet[0], udnet[1], sum(udnet)) == (832_227, 894, 1_401_913)


@pytest.mark.parametrize(("name", "change"), ABLATIONS)
def test_an_ablation_changes_the_loss_trains_every_weight_and_exports(
    tmp_path, data, raw, name, change
):
    full, task = build(name, data), build(name, data, change)
    losses = [sum(one(np.random.default_rng(0)).values()) for one in (full, task)]
    assert losses[0] != losses[1]
    losses[1].backward()
    assert all(weight.grad.isfinite().all() for weight in task.trained().parameters())

    info = ModelInfo(PICTURE, 64, "", "")
    write_model(task.trained(), task.example_inputs(), info, tmp_path / "a.onnx")
    picture = raw[:96, :160].copy()
    inputs = [tensor(picture), *([torch.zeros(1, 40)] if name == "udnet" else [])]
    expected = task.network(*inputs).detach().numpy()
    result = Network(tmp_path / "a.onnx", all_cores=False)(inputs[0][0].numpy())
    assert np.abs(result - expected).mean() < 0.5 / 255


def test_each_side_of_the_gan_learns_from_its_own_loss_only(data):
    task = build("edge_gan", data)
    for loss, learners in [
        ("adversarial", {"network", "degrader"}),
        ("critic", {"clean_critic", "raw_critic"}),
    ]:
        task.zero_grad()
        task(np.random.default_rng(0))[loss].backward()
        weights = task.trained().named_parameters()
        assert {name.split(".")[0] for name, one in weights if one.grad is not None} == learners


def test_the_gan_s_losses_are_the_paper_s_equations(data):
    task = build("edge_gan", data, "identity_veil=false", "losses={cycle: 10, identity: 5}")
    losses, rng = task(np.random.default_rng(0)), np.random.default_rng(0)
    x, y = (
        torch.from_numpy(task._crops.batch(side, rng))
        for side in (task.pictures, task.other_pictures)
    )
    g1, (g2, dy, dx) = task.network, task.companions.values()
    expected = {
        "cycle": 10 * ((g2(g1(x)) - x).abs().mean() + (g1(g2(y)) - y).abs().mean()),
        "identity": 5 * ((g1(y) - y).abs().mean() + (g2(x) - x).abs().mean()),
        "adversarial": (dy(g1(x)) - 1).square().mean() + (dx(g2(y)) - 1).square().mean(),
        "perceptual": task._perceptual(g1(x), x) + task._perceptual(g2(y), y),
    }
    torch.testing.assert_close(
        {name: losses[name] for name in expected}, expected, atol=0, rtol=1e-3
    )


@pytest.mark.parametrize("soft", [False, True])
def test_only_soft_norms_let_a_picture_s_contrast_through(soft):
    torch.manual_seed(0)
    generator = Generator(Design(channels=[8] * 6, soft_norms=soft))
    detail = torch.rand(1, 3, 64, 64) - 0.5
    flat, faint, strong = (generator(0.5 + gain * detail) for gain in (0, 0.3, 0.9))
    assert ((strong - flat).std() > 2 * (faint - flat).std()) == soft


def test_the_edge_map_and_the_normalisation_are_the_standard_ones():
    planes = torch.rand(2, 3, 9, 11)
    expected = cv2.Laplacian(planes[0, 0].numpy(), -1, borderType=cv2.BORDER_REPLICATE)
    assert np.allclose(laplacian(planes[:1, :1])[0, 0], expected, atol=1e-5)
    expected = torch.nn.functional.instance_norm(planes) + 1
    assert torch.allclose(InstanceNorm(3)(planes), expected, atol=1e-5)


def test_lab_and_equalisation_agree_with_opencv(raw):
    lab = _to_lab(tensor(raw))
    expected = cv2.cvtColor(np.float32(raw / 255), cv2.COLOR_RGB2Lab)
    assert np.abs(100 * lab[0].permute(1, 2, 0).numpy() - expected).max() < 0.6
    assert torch.allclose(_from_lab(lab), tensor(raw), atol=1e-3)
    green = equalise(tensor(raw), None)[0, 1].numpy() * 255
    assert np.abs(green - cv2.equalizeHist(raw[..., 1].copy())).max() < 1


def test_the_colour_module_removes_a_cast_and_survives_flat_pictures(raw):
    before, after = tensor(raw), ColourModule()(tensor(raw))
    assert after.mean((2, 3)).std() < before.mean((2, 3)).std() / 2
    for level in (0.0, 0.5, 1.0):
        module = ColourModule()
        module(torch.full((1, 3, 64, 64), level)).sum().backward()
        assert all(weight.grad.isfinite().all() for weight in module.parameters())


@pytest.mark.parametrize(
    ("convolutions", "block", "depth"),
    [
        ((0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28), 3, 16),  # VGG-16, to relu3_3
        ((0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34), 5, 36),  # VGG-19
    ],
)
def test_vgg_loads_from_either_kind_of_file(tmp_path, raw, convolutions, block, depth):
    safetensors.torch.save_file(narrow_vgg(convolutions), tmp_path / "vgg.safetensors")
    torch.save(narrow_vgg(convolutions), tmp_path / "vgg.pth")
    first, second = (
        PerceptualLoss(Perceptual(weight=1, vgg=str(tmp_path / name), block=block))
        for name in ("vgg.safetensors", "vgg.pth")
    )
    picture = tensor(raw[:64, :64])
    assert len(first.features) == depth
    assert (
        first(picture, picture) == 0 < first(picture, 1 - picture) == second(picture, 1 - picture)
    )


def test_missing_vgg_weights_name_the_remedy(tmp_path):
    with pytest.raises(EnhanceError, match=r"gone\.pth.*perceptual\.vgg"):
        PerceptualLoss(Perceptual(weight=1, vgg=str(tmp_path / "gone.pth"), block=1))
