"""PyTorch on CUDA, for desktops without TensorRT."""

from collections.abc import Callable

from ...errors import EnhanceError
from .. import NotInstalledError
from ..program import Engine, Program

INSTALL = "install a CUDA build of torch from pytorch.org"
try:
    import torch
except ModuleNotFoundError as error:
    raise NotInstalledError(f"{error}; {INSTALL}") from error

from .interpreter import TorchGraph  # noqa: E402

WARM_UP_RUNS = 3  # libraries load and allocate in these, which a capture forbids


class TorchRuntime:
    has_half = True

    def __init__(self) -> None:
        if not torch.backends.cuda.is_built():
            raise NotInstalledError(f"torch {torch.__version__} has no CUDA; {INSTALL}")
        if not torch.cuda.is_available():
            raise EnhanceError(f"torch {torch.__version__} finds no NVIDIA GPU; check its driver")
        self.description = f"torch {torch.__version__}, {torch.cuda.get_device_name(0)}"

    def start(self, graph: bytes, accept: Callable[[Engine], Program]) -> Program:
        return accept(CudaEngine(graph))


class TorchEngine:
    """Runs the graph an operation at a time, on any device."""

    def __init__(self, graph: bytes, device: torch.device) -> None:
        self._graph = TorchGraph(graph, device)
        self._host = {
            name: blank.pin_memory() if device.type == "cuda" else blank
            for name, blank in self._graph.blanks.items()
        }
        self.buffers = {name: tensor.numpy() for name, tensor in self._host.items()}
        self._on_device = {name: self._host[name].to(device) for name in self._graph.inputs}
        self._compute()

    def run(self) -> None:
        for name, tensor in self._on_device.items():
            tensor.copy_(self._host[name], non_blocking=True)
        self._compute()
        for name, tensor in self._results.items():
            self._host[name].copy_(tensor, non_blocking=True)

    def _compute(self) -> None:
        self._results = self._graph(self._on_device)


class CudaEngine(TorchEngine):
    """Replays the operations as one CUDA graph, on a stream of its own."""

    def __init__(self, graph: bytes) -> None:
        device = torch.device("cuda", 0)
        self._stream = torch.cuda.Stream(device)
        self._finished = torch.cuda.Event(blocking=True)  # waiting on the stream spins a core
        self._captured: torch.cuda.CUDAGraph | None = None
        with torch.cuda.stream(self._stream):
            super().__init__(graph, device)
            for _ in range(WARM_UP_RUNS):
                self._compute()
            captured = torch.cuda.CUDAGraph()
            # Other threads may be running frames, or other CUDA programs, meanwhile.
            with torch.cuda.graph(captured, stream=self._stream, capture_error_mode="thread_local"):
                self._compute()
        self._captured = captured

    def run(self) -> None:
        with torch.cuda.stream(self._stream):
            super().run()
        self._finished.record(self._stream)
        self._finished.synchronize()

    def _compute(self) -> None:
        if self._captured is None:
            super()._compute()
        else:
            self._captured.replay()
