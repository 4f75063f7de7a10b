"""A model file's network, run by ONNX Runtime on the CPU."""

from functools import singledispatch
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from ..errors import EnhanceError
from ..frames import Floats
from .model_file import COLOUR_FIELD, NOISE, TENSOR_NAMES, ModelInfo


class Network:
    def __init__(self, path: Path, all_cores: bool) -> None:
        onnxruntime.disable_telemetry_events()  # for programs that imported it before us
        self.path = path
        self._session = open_session(path, cv2.getNumThreads() if all_cores else 1)
        self.info = ModelInfo.from_metadata(self._session.get_modelmeta().custom_metadata_map)
        self._input, self.output = TENSOR_NAMES[self.info.kind]
        inputs = self._session.get_inputs()
        # 0 if it cannot draw samples
        self.noise_size = next((one.shape[-1] for one in inputs if one.name == NOISE), 0)
        self._check()

    def __call__(self, picture: Floats, noise: Floats | None = None) -> Floats:
        """The outputs for one 3xHxW RGB picture: one for each row of `noise`, or just one."""
        return self._session.run([self.output], self.inputs(picture, noise))[0]

    def inputs(self, picture: Floats, noise: Floats | None) -> dict[str, Floats]:
        inputs = {self._input: picture[None]}
        if self.noise_size:
            inputs[NOISE] = np.zeros((1, self.noise_size), np.float32) if noise is None else noise
        return inputs

    def _check(self) -> None:
        size = self.info.working_size
        try:
            output = self(np.zeros((3, size, size), np.float32))
        except Exception as error:
            raise EnhanceError(f"it does not run as its metadata says ({error})") from error
        if self.info.kind == COLOUR_FIELD:
            shape, fits = "3 x 4 x rows x columns", output.ndim == 5 and output.shape[1:3] == (3, 4)
        else:
            shape, fits = "3 x height x width", output.shape[1:] == (3, size, size)
        if output.dtype != np.float32 or not fits:
            raise EnhanceError(f"its {self.output} is not float32, 1 x {shape}")


@singledispatch
def run_checked(picture: Floats, network: Network, noise: Floats | None) -> Floats:
    outputs = network(picture, noise)
    if not np.isfinite(outputs).all():
        raise EnhanceError("the model returned NaN or infinity")
    return outputs


def open_session(path: Path, threads: int, spinning: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spinning)))
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise EnhanceError(f"it is not a readable ONNX file ({error})") from error
