# enhance_node's defaults. Copy this file, edit it, and pass it as params_file:=PATH.
/**/enhance_node:
  ros__parameters:
    model: fast  # fast, edge_gan, udnet, clahe, or the path of a trained model
    backend: auto  # auto or onnxruntime
    strength: 1.0  # 0 (the original) to 1
    native: false  # true runs edge_gan or udnet on every pixel, far below camera rate
    reliability: auto  # auto (follow the camera), reliable or best_effort
