"""`uw-enhance check`: compare each backend with the CPU."""

import argparse
import functools
from typing import Any

from ..backends import CPU, GPU_BACKENDS
from ..backends.agreement import Agreement, clip
from ..backends.tensorrt.cache import forget_failures
from ..enhancer import Enhancer
from ..errors import SOME_FAILED, EnhanceError
from ..support.stopwatch import RATE, median_ms
from .options import frame_form

SECONDS = 1.0  # that each backend is timed for


def run(arguments: argparse.Namespace) -> int:
    form, every = frame_form(arguments), arguments.backend == "auto"
    frames, failed = list(clip(form)), False
    expected: list[Any] = []
    forget_failures()
    print(f"{arguments.model} on {form} frames, from host memory to host memory")
    for backend in dict.fromkeys((CPU, *(GPU_BACKENDS if every else [arguments.backend]))):
        try:
            enhancer = Enhancer(
                arguments.model, backend, arguments.strength, native=arguments.native
            )
        except EnhanceError as error:
            if backend == CPU or not every:
                raise
            print(f"{backend:12} {error}")
            continue
        enhance = functools.partial(enhancer, bgr=form.bgr)
        results = [enhance(frame, i / RATE) for i, frame in enumerate(frames)]
        expected = expected or results
        agreement, time = Agreement.between(results, expected), median_ms(enhance, frames, SECONDS)
        verdict = "the reference" if backend == CPU else f"agrees: {agreement}"
        if enhancer.backend_problem or not agreement.holds:
            failed, verdict = True, f"FAILED: {enhancer.backend_problem or agreement}"
        elif enhancer.backend != backend:
            verdict = "not used: this model, at this size, runs only on the CPU"
        timing = f"{time:.2f} ms, " if enhancer.backend == backend else ""
        print(f"{backend:12} {timing}{verdict}")
    return SOME_FAILED if failed else 0
