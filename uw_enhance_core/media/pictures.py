"""Read and write picture files, keeping their depth, transparency and metadata."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from ..errors import EnhanceError
from ..frames import Frame, check_size

PICTURE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
DEEP_SUFFIXES = (".pgm", ".png", ".ppm", ".tif", ".tiff")  # these can hold 16 bits
TRANSPARENT_SUFFIXES = (".png", ".tif", ".tiff", ".webp")
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    **{suffix: {"quality": 95} for suffix in (".jpeg", ".jpg", ".webp")},
    ".png": {"compress_type": zlib.Z_RLE},  # on photographs, as small as the default and far faster
}

Image.MAX_IMAGE_PIXELS = None  # `check_size` is the limit, and gives the clearer message


@dataclass(frozen=True)
class Picture:
    pixels: Frame  # RGB or mono
    alpha: Frame | None = None
    metadata: dict[str, Any] = field(default_factory=dict)  # Pillow's save options


def read_picture(path: Path, upright: bool = False) -> Picture:
    """With `upright`, EXIF orientation is applied to the pixels; otherwise it stays a tag."""
    try:
        with Image.open(path) as image:
            check_size(*image.size)
            # MPO is a camera's JPEG with a preview appended.
            if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
                raise EnhanceError("it holds several pages or frames; save each as its own file")
            if _is_deep(image):
                return _split_alpha(_read_deep(path), {})
            if upright:
                ImageOps.exif_transpose(image, in_place=True)
            mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
            pixels = np.array(image.convert(mode + "A" * image.has_transparency_data))
            kept = ("exif", "xmp") if image.mode == "CMYK" else ("exif", "xmp", "icc_profile")
            return _split_alpha(pixels, {key: image.info[key] for key in kept if key in image.info})
    except EnhanceError:
        raise
    except (OSError, SyntaxError, TypeError, ValueError, cv2.error) as error:
        raise EnhanceError(f"cannot be read as a picture ({error})") from error


def read_rgb(path: Path) -> Frame:
    """The picture as upright 8-bit RGB."""
    try:
        pixels = _to_8_bits(read_picture(path, upright=True).pixels)
    except EnhanceError as error:
        raise EnhanceError(f"{path}: {error}") from error
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels


def write_picture(picture: Picture, path: Path) -> None:
    pixels, suffix = picture.pixels, path.suffix.lower()
    if picture.alpha is not None and suffix in TRANSPARENT_SUFFIXES:
        pixels = np.dstack([pixels, picture.alpha])
    if pixels.dtype == np.uint16 and suffix in DEEP_SUFFIXES:
        encoded, content = cv2.imencode(suffix, _swap_red_and_blue(pixels))
        if not encoded:
            raise EnhanceError(f"a {suffix} file cannot hold this picture")
        path.write_bytes(content.tobytes())
    else:
        image = Image.fromarray(_to_8_bits(pixels))
        image.save(path, **SAVE_OPTIONS.get(suffix, {}), **picture.metadata)


def _is_deep(image: Image.Image) -> bool:
    """Pillow opens 16-bit colour as 8-bit, so only the decoder's settings show the file's depth."""
    settings = str([tile[3] for tile in getattr(image, "tile", ())])
    deep_layouts = (";16B", ";16L", ";16N", "65535")
    return image.mode.startswith(("I", "F")) or any(layout in settings for layout in deep_layouts)


def _read_deep(path: Path) -> Frame:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise EnhanceError("cannot be read as a picture (it is damaged or cut short)")
    if pixels.dtype != np.uint16:
        raise EnhanceError(f"its pixels are {pixels.dtype}; only 8 and 16 bits unsigned are read")
    return _swap_red_and_blue(pixels)


def _split_alpha(pixels: Frame, metadata: dict[str, Any]) -> Picture:
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return Picture(pixels, None, metadata)
    colour = pixels[..., 0] if pixels.shape[2] == 2 else pixels[..., :3]
    return Picture(colour, pixels[..., -1], metadata)


def _swap_red_and_blue(pixels: Frame) -> Frame:
    return pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def _to_8_bits(pixels: Frame) -> Frame:
    return pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=1 / 257)
