import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from uw_enhance_core import EnhanceError, Enhancer

VERSION_1 = {
    "version": 1,
    "kind": "colour_field",
    "working_size": 8,
    "training_data": "",
    "terms": "",
}
SWAP_RED_AND_BLUE = np.eye(3, 4, dtype=np.float32)[None, ::-1, :, None, None]


def write_model(path, record=VERSION_1, field=SWAP_RED_AND_BLUE):
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["field"], value=numpy_helper.from_array(field))],
        "constant",
        [helper.make_tensor_value_info("thumbnail", TensorProto.FLOAT, [1, 3, 8, 8])],
        [helper.make_tensor_value_info("field", TensorProto.FLOAT, field.shape)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {"uw_enhance": json.dumps(record)} if record else {})
    onnx.save(model, path)
    return path


def test_a_version_1_file_runs_as_documented(tmp_path, raw):
    assert np.array_equal(Enhancer(write_model(tmp_path / "a.onnx"))(raw), raw[..., ::-1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"record": None}, "no valid uw_enhance metadata"),
        ({"record": VERSION_1 | {"version": 99}}, "version 99.*upgrade"),
        ({"record": VERSION_1 | {"working_size": 9}}, "thumbnail"),
        ({"field": np.zeros((1, 12, 4, 4), np.float32)}, "field"),
        ({"field": SWAP_RED_AND_BLUE * np.nan}, "NaN"),
    ],
)
def test_a_wrong_model_is_an_error_and_not_a_picture(tmp_path, raw, changes, message):
    with pytest.raises(EnhanceError, match=message):
        Enhancer(write_model(tmp_path / "a.onnx", **changes))(raw)
