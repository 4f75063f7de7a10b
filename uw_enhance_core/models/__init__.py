"""The models that `Enhancer` can run, by name."""

import os
from pathlib import Path

from ..errors import EnhanceError, unknown_choice
from ..frames import Floats
from ..pipeline.camera import restoration
from ..pipeline.field import GRID
from ..pipeline.prediction import Prediction
from ..support.array_steps import resize
from .clahe import CLAHE
from .features import FEATURES
from .field_fit import fit_field
from .model import Model
from .model_file import PICTURE
from .native import native_model
from .network import Network, run_checked
from .survey import SURVEY

WEIGHTS = Path(__file__).parent / "weights"
ONE_CORE_BYTES = 1_000_000  # a smaller network reads a thumbnail as quickly on one core
MODELS: dict[str, Path | Model] = {
    "fast": WEIGHTS / "fast.onnx",
    "open": WEIGHTS / "open.onnx",
    "features": FEATURES,
    "survey": SURVEY,
    "edge_gan": WEIGHTS / "edge_gan.onnx",
    "udnet": WEIGHTS / "udnet.onnx",
    "clahe": CLAHE,
}


def find_model(model: str | os.PathLike[str]) -> Path | Model:
    if isinstance(model, str) and model in MODELS:
        return MODELS[model]
    if not isinstance(model, str | os.PathLike) or not os.path.isfile(os.path.expanduser(model)):
        raise unknown_choice("model", str(model), [*MODELS, "or the path of a trained .onnx file"])
    return Path(model).expanduser()


def load_model(model: str | os.PathLike[str], native: bool = False, live: bool = False) -> Model:
    found = find_model(model)
    if not isinstance(found, Path):
        return found
    try:
        # Beside a live stream, the network leaves the other cores to the frames.
        shares_out = not live and found.stat().st_size > ONE_CORE_BYTES
        network = Network(found, all_cores=native or shares_out)
    except EnhanceError as error:
        raise EnhanceError(f"cannot load model {model}: {error}") from error
    info, is_large = network.info, network.info.kind == PICTURE
    if native and is_large:
        return native_model(network)

    def predict(thumbnail: Floats, noise: Floats | None) -> list[Floats]:
        outputs = run_checked(thumbnail, network, noise)
        return [fit_field(thumbnail, one) if is_large else resize(one, GRID) for one in outputs]

    return Model(
        lambda live: restoration(Prediction(predict, info.working_size, live and is_large)),
        half=is_large,
        terms=info.terms,
        noise_size=network.noise_size,
    )
