"""Collect ONNX nodes, with every tensor's shape known as it is made."""

from typing import Any

import numpy as np
import onnx
from onnx import defs, helper, numpy_helper, shape_inference

from ...models.model_file import OPSET
from .tensor import Tensor

GRAPH_VERSION = 1  # of the inputs and outputs of an exported file
IR_VERSION = 8  # goes with the opset


class Recorder:
    def __init__(self, half: bool, has_half: bool = False) -> None:
        self.half = half  # whether a network's convolutions run in FP16
        self._has_half = has_half  # whether the runtime takes FP16 at all
        self._bytes: dict[str, Tensor] = {}  # each uint8 input, by the name of its levels
        self.watched: list[Any] = []  # a network's results, which the host checks for NaN
        self._graph = onnx.GraphProto(name="uw_enhance")
        self._types: dict[str, onnx.TypeProto] = {}
        self._constants: dict[str, onnx.TensorProto] = {}
        self._made: dict[Any, Any] = {}  # so that nothing is stored or computed twice

    def input(self, name: str, shape: tuple[int, ...], dtype: Any = np.float32) -> Any:
        self._types[name] = _type(shape, dtype)
        self._graph.input.append(helper.make_value_info(name, self._types[name]))
        if dtype == np.uint8:
            levels = self.add("Cast", self._tensor(name), to=onnx.TensorProto.FLOAT)
            self._bytes[levels.name] = self._tensor(name)
            return Tensor(self, levels.name, shape, dtype)
        return self._tensor(name)

    def read_apart(self, frame: Tensor) -> Any:
        """A frame's levels as floats, from a cast that its other readers do not share.

        TensorRT fuses a cast into its only reader, but writes a shared one out to memory. It merges
        equal casts, so this one is to FP16, which holds every level exactly.
        """
        if self._has_half and frame.name in self._bytes:
            return self.add("Cast", self._bytes[frame.name], to=onnx.TensorProto.FLOAT16)
        return frame.astype(np.float32)

    def output(self, name: str, tensor: Any) -> None:
        """Name the result of the node that made `tensor`."""
        if tensor.dtype == np.uint8:
            tensor = self.add("Cast", tensor, to=onnx.TensorProto.UINT8)
        self._graph.output.append(helper.make_value_info(name, self._types[tensor.name]))
        for node in self._graph.node:
            for names in (node.input, node.output):
                if tensor.name in names:
                    names[:] = [name if one == tensor.name else one for one in names]

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> Tensor:
        return self.add_node(helper.make_node(operator, [], ["result"], **attributes), inputs)[0]

    def add_node(self, template: onnx.NodeProto, inputs: Any) -> list[Tensor]:
        """Apply the template's operator to tensors, arrays, or None for an input left out."""
        node = helper.make_node(template.op_type, [self._name(one) for one in inputs], [])
        node.attribute.extend(template.attribute)
        key = node.SerializeToString()
        if key not in self._made:
            node.name = f"{node.op_type}_{len(self._graph.node)}"
            node.output.extend(f"{node.name}_{i}" for i in range(len(template.output)))
            self._types |= shape_inference.infer_node_outputs(
                defs.get_schema(node.op_type, OPSET),
                node,
                {name: self._types[name] for name in node.input if name},
                {name: self._constants[name] for name in node.input if name in self._constants},
            )
            self._graph.node.append(node)
            self._made[key] = list(node.output)
        return [self._tensor(name) for name in self._made[key]]

    def to_bytes(self, terms: str = "") -> bytes:
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=IR_VERSION)
        model.producer_name, model.model_version = "uw_enhance", GRAPH_VERSION
        model.doc_string = terms
        model.graph.initializer.extend(self._constants.values())
        return model.SerializeToString()

    def _name(self, value: Any) -> str:
        if value is None or isinstance(value, Tensor):
            return "" if value is None else value.name
        array = np.asarray(value)
        key = array.dtype.str, array.shape, array.tobytes()
        if key not in self._made:
            name = self._made[key] = f"constant_{len(self._constants)}"
            self._constants[name] = numpy_helper.from_array(array, name)
            self._types[name] = _type(array.shape, array.dtype)
        return self._made[key]

    def _tensor(self, name: str) -> Tensor:
        known = self._types[name].tensor_type
        shape = tuple(axis.dim_value for axis in known.shape.dim)
        return Tensor(self, name, shape, helper.tensor_dtype_to_np_dtype(known.elem_type))


def _type(shape: tuple[int, ...], dtype: Any) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
