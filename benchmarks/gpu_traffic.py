"""Count the memory traffic of a TensorRT engine for a 1080p frame, which sets a Jetson's speed.

It needs no GPU: TensorRT-RTX builds the engine on the CPU. Each layer counts for all of every
tensor that it reads or writes, and the weights count once. Caches are left out.
"""

import argparse
import math
import re

from uw_enhance_core.backends.tensorrt.builder import build_here, import_tensorrt
from uw_enhance_core.backends.trace.graphs import stream_graph
from uw_enhance_core.backends.trace.signature import Form
from uw_enhance_core.models import load_model

FORM = Form((1080, 1920, 3))
MAX_MEGABYTES = {"fast": 90}
LARGEST = 8  # layers to list
LAYER = re.compile(r"^Name: (.*?), LayerType: (\w+), Inputs: (.*), Outputs: (.*), TacticName", re.M)
TENSOR = re.compile(r"Name: (.*?), Dimensions: \[([\d,]*)\], Format/Datatype: (\w+)")
WEIGHTS = re.compile(r"Total Weights Memory: (\d+)")
BYTES = {"Bool": 1, "UInt8": 1, "Int8": 1, "Half": 2, "Float": 4, "Int32": 4, "Int64": 8}


def build_log(model):
    trt, lines = import_tensorrt(), []

    class Logger(trt.ILogger):
        def log(self, severity, message):
            lines.append(message)

    graph = stream_graph(model, FORM, model.half).onnx
    build_here(trt, Logger(), graph, detailed=True)
    return "\n".join(lines)


def megabytes(tensors):
    distinct = set(TENSOR.findall(tensors))
    sizes = (
        math.prod(map(int, re.findall(r"\d+", shape))) * BYTES[kind] for _, shape, kind in distinct
    )
    return sum(sizes) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fast")
    name = parser.parse_args().model
    log = build_log(load_model(name))
    layers = [
        (megabytes(inputs), megabytes(outputs), layer)
        for layer, kind, inputs, outputs in LAYER.findall(log)
        if kind not in ("signal", "wait")
    ]
    layers.sort(key=lambda layer: -layer[0] - layer[1])
    print("| MB read | MB written | Layer |\n|---|---|---|")
    for read, written, layer in layers[:LARGEST]:
        print(f"| {read:.1f} | {written:.1f} | {layer} |")
    weights = int(WEIGHTS.findall(log)[-1]) / 1e6
    total, limit = (
        weights + sum(read + written for read, written, _ in layers),
        MAX_MEGABYTES.get(name),
    )
    print(
        f"{name} on {FORM}: {total:.1f} MB, in {len(layers)} layers and {weights:.1f} MB of weights"
    )
    if limit and total >= limit:
        raise SystemExit(f"missed: the target is under {limit} MB")


if __name__ == "__main__":
    main()
