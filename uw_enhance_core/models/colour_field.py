"""Look small, apply big: a network reads a thumbnail, and its field corrects the whole frame."""

import numpy as np

from ..backends import Network
from ..bars import picture_area
from ..errors import EnhanceError
from ..field import apply_field, blend_with_identity, keep_grey, to_mono
from ..frames import Frame
from ..smoothing import FieldSmoother
from ..thumbnail import make_thumbnail


class ColourFieldModel:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._smoother = FieldSmoother()

    def __call__(self, frame: Frame, *, bgr: bool, strength: float, stamp: float | None) -> Frame:
        area = picture_area(frame)
        if area is None:
            return self._correct(frame, bgr, strength, stamp)
        result = frame.copy()
        result[area] = self._correct(np.ascontiguousarray(frame[area]), bgr, strength, stamp)
        return result

    def _correct(self, frame: Frame, bgr: bool, strength: float, stamp: float | None) -> Frame:
        thumbnail = make_thumbnail(frame, self._network.info.working_size)
        if bgr:
            thumbnail = thumbnail[::-1].copy()
        field = self._network(thumbnail)
        if not np.isfinite(field).all():
            raise EnhanceError("the model returned NaN or infinity")
        if stamp is not None:
            field = self._smoother(field, thumbnail, stamp)
        field = blend_with_identity(field, strength)
        if frame.ndim == 2:
            field = to_mono(field)
        else:
            field = keep_grey(field, thumbnail)
            if bgr:  # reorder the field, not the frame
                field = field[::-1, [2, 1, 0, 3]]
        return apply_field(np.ascontiguousarray(field), frame)
