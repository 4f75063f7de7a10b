"""Train any model from its recipe."""

import logging
import math
import time
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from uw_enhance_core.model_file import ModelInfo

from .checkpoint import read_checkpoint, write_checkpoint
from .optimisation import Optimisation
from .processes import Processes, joined_processes
from .progress import Progress
from .recipe import Recipe
from .recipe_file import TASKS
from .task import Task
from .weights import load_weights, write_model

FREE_TO_CHANGE = {"minutes", "checkpoint_every"}  # between a run and its resumption

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    step: int
    steps: int
    scores: tuple[float, float] | None  # PSNR and SSIM on the validation pairs


def train(recipe: Recipe, data_root: Path, output: Path) -> Outcome | None:
    """Train, or resume, and write the model to `output`. Only the leading process gets a result."""
    deadline = time.monotonic() + 60 * (math.inf if recipe.minutes is None else recipe.minutes)
    folder = output.with_suffix(".run")
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint, latest = folder / "checkpoint.pt", folder / "latest.onnx"
    with joined_processes() as processes:
        task = _build_task(recipe, data_root)
        per_epoch = math.ceil(len(task.pictures) / (task.batch_size * processes.count))
        steps = recipe.steps or (recipe.epochs or 0) * per_epoch
        info = ModelInfo(task.kind, task.working_size, recipe.data.description, recipe.data.terms)
        settings = _settings(recipe, task, processes)
        optimisation = Optimisation(task, recipe, steps, processes)
        # From the leader, because the other machines may not share its disk.
        saved = processes.leads and checkpoint.exists() and read_checkpoint(checkpoint, settings)
        if saved := processes.gather(saved)[0]:
            optimisation.load_state_dict(saved)
            log.info("resuming from step %d", optimisation.step)

        progress = Progress(folder, task, optimisation.step) if processes.leads else None
        scores, stop = None, False
        hidden = None if processes.leads else True
        with tqdm(total=steps, initial=optimisation.step, unit="step", disable=hidden) as bar:
            while not stop:
                losses = optimisation.advance()
                bar.update()
                stop = (
                    optimisation.step == steps or processes.gather(time.monotonic() > deadline)[0]
                )
                if progress:
                    progress.add_losses(optimisation.step, losses)
                if stop or optimisation.step % recipe.checkpoint_every == 0:
                    state = optimisation.state_dict()
                    if progress:
                        if optimisation.step < steps:
                            write_checkpoint(checkpoint, settings, state)
                        write_model(optimisation.result(), task.example_inputs(), info, latest)
                        scores = progress.add_model(optimisation.step, latest)
    if not progress:
        return None
    progress.close()
    latest.replace(output)
    if optimisation.step == steps:
        checkpoint.unlink(missing_ok=True)
    return Outcome(optimisation.step, steps, scores)


def _build_task(recipe: Recipe, data_root: Path) -> Task:
    torch.manual_seed(recipe.seed)
    task = TASKS[recipe.model](recipe, data_root)
    if recipe.start_from is not None:
        load_weights(task.trained(), recipe.start_from)
    return task


def _settings(recipe: Recipe, task: Task, processes: Processes) -> dict[str, Any]:
    """What a checkpoint must share with this run."""
    return recipe.model_dump(mode="json", exclude=FREE_TO_CHANGE) | {
        "the pictures": sum(zlib.crc32(picture.tobytes()) for picture in task.pictures),
        "the number of processes": processes.count,
    }
