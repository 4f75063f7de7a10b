"""ONNX Runtime on the CPU."""

from pathlib import Path

import numpy as np
import onnxruntime

from ..errors import EnhanceError
from ..frames import Floats
from ..model_file import INPUT_NAME, OUTPUT_NAME, ModelInfo


class OnnxRuntimeNetwork:
    def __init__(self, path: Path) -> None:
        onnxruntime.disable_telemetry_events()  # for programs that imported it before us
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # too small to share out, and idle workers would spin
        try:
            self._session = onnxruntime.InferenceSession(
                path, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise EnhanceError(f"it is not a readable ONNX file ({error})") from error
        self.info = ModelInfo.from_metadata(self._session.get_modelmeta().custom_metadata_map)
        size = self.info.working_size
        try:
            field = self(np.zeros((3, size, size), np.float32))
        except Exception as error:
            raise EnhanceError(f"it does not run as its metadata says ({error})") from error
        if field.dtype != np.float32 or field.ndim != 4 or field.shape[:2] != (3, 4):
            raise EnhanceError(f"its {OUTPUT_NAME} is not float32, 1 x 3 x 4 x rows x columns")

    def __call__(self, thumbnail: Floats) -> Floats:
        return self._session.run([OUTPUT_NAME], {INPUT_NAME: thumbnail[None]})[0][0]
