"""Write a trained network as a model file."""

import io
import warnings
from pathlib import Path

import onnx
import torch

from uw_enhance_core.files import replacing
from uw_enhance_core.model_file import INPUT_NAME, OUTPUT_NAME, ModelInfo

OPSET = 17  # the highest that TensorRT 8.6 reads


def write_model(network: torch.nn.Module, info: ModelInfo, path: Path) -> None:
    graph = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but writes opset 17
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 3, info.working_size, info.working_size),),
            graph,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=[OUTPUT_NAME],
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    onnx.helper.set_model_props(model, info.to_metadata())
    with replacing(path) as partial:
        onnx.save(model, partial)
