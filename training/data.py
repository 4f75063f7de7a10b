"""Load folders of pictures at the size where they are trained on and scored."""

from pathlib import Path

import cv2
import numpy as np

from uw_enhance_core.errors import EnhanceError
from uw_enhance_core.frames import Frame
from uw_enhance_core.media.pictures import PICTURE_SUFFIXES, read_rgb

SIZE = 256


def list_pictures(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in PICTURE_SUFFIXES)
    if not paths:
        raise EnhanceError(f"no pictures in {folder}")
    return paths


def load_pictures(paths: list[Path]) -> Frame:
    """An N x SIZE x SIZE x 3 stack."""
    return np.stack(
        [cv2.resize(read_rgb(path), (SIZE, SIZE), interpolation=cv2.INTER_AREA) for path in paths]
    )


def load_pairs(folder: Path) -> tuple[Frame, Frame]:
    raw = list_pictures(folder / "raw")
    references = {path.stem: path for path in list_pictures(folder / "reference")}
    if missing := [path.name for path in raw if path.stem not in references]:
        raise EnhanceError(f"{folder / 'reference'} has no picture for {', '.join(missing[:5])}")
    return load_pictures(raw), load_pictures([references[path.stem] for path in raw])
