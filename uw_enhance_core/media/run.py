"""`uw-enhance run`: enhance a picture, a video, or a folder of them."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..enhancer import Enhancer
from ..errors import EnhanceError
from ..files import replacing
from ..frames import Frame
from .jobs import Job, plan_jobs
from .pictures import read_picture, write_picture
from .video import rewrite_video

MAX_PICTURES_AT_ONCE = 8  # bounds memory on a machine with many cores


def run(
    source: Path, target: str, make_enhancer: Callable[[], Enhancer], side_by_side: bool
) -> int:
    """Returns how many files failed. Each is named on standard error."""
    jobs, others = plan_jobs(source, target)
    still_enhancer = make_enhancer()
    if others:
        kinds = ", ".join(sorted({path.suffix.lower() or path.name for path in others}))
        print(f"leaving out {len(others)} file(s) of other types: {kinds}", file=sys.stderr)

    def succeeds(job: Job) -> bool:
        try:
            with replacing(job.target) as partial:
                if not job.is_video:
                    _enhance_picture(job.source, partial, still_enhancer, side_by_side)
                    return True
                if _enhance_video(job.source, partial, make_enhancer(), side_by_side):
                    return True
            problem = f"{job.source} is damaged or cut short; {job.target} has what could be read"
        except (EnhanceError, OSError) as error:
            problem = f"skipped {job.source}: {error}"
        tqdm.write(problem, file=sys.stderr)
        return False

    failures = 0
    threads = ThreadPoolExecutor(min(cv2.getNumThreads(), MAX_PICTURES_AT_ONCE))
    progress = tqdm(total=len(jobs), unit="file", disable=True if len(jobs) == 1 else None)
    try:
        pictures = threads.map(succeeds, [job for job in jobs if not job.is_video])
        videos = map(succeeds, [job for job in jobs if job.is_video])  # each uses every core
        for outcomes in (pictures, videos):
            for succeeded in outcomes:
                failures += not succeeded
                progress.update()
    finally:
        threads.shutdown(cancel_futures=True)
        progress.close()
    return failures


def _enhance_picture(source: Path, target: Path, enhancer: Enhancer, side_by_side: bool) -> None:
    # The sensor's pixel grid is kept where the orientation tag can be: calibrations refer to it.
    keeps_tag = source.suffix.lower() == target.suffix.lower() and not side_by_side
    picture = read_picture(source, upright=not keeps_tag)
    pixels, alpha = enhancer(picture.pixels), picture.alpha
    if side_by_side:
        pixels = np.hstack([picture.pixels, pixels])
        alpha = None if alpha is None else np.hstack([alpha, alpha])
    write_picture(replace(picture, pixels=pixels, alpha=alpha), target)


def _enhance_video(source: Path, target: Path, enhancer: Enhancer, side_by_side: bool) -> bool:
    def transform(frame: Frame, time: float) -> Frame:
        enhanced = enhancer(frame, stamp=time)
        return np.hstack([frame, enhanced]) if side_by_side else enhanced

    return rewrite_video(source, target, transform)
