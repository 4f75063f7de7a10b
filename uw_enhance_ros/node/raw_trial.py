"""Tell whether a camera's raw frames get through, or its compressed ones would serve better."""

import math

PATIENCE = 2.0  # seconds
PROOF_FRAMES = 90  # after these, a loss is a passing fault of the link, and not the frames' size
LOST_SHARE, LOST_FRAMES = 0.25, 5
WITNESS_MESSAGES = 3


class RawTrial:
    """Silence alone proves nothing, since the camera may be slow or not yet started. It counts
    only while a witness, the compressed topic, shows that the camera is sending.
    """

    def __init__(self, now: float) -> None:
        self._heard = now  # when the last raw frame came, or the trial began
        self._began, self._arrived, self._lost = now, 0, 0
        self._witnessed, self._witnessed_since = 0, math.inf
        self.failed = False

    def on_frame(self, now: float, lost: int) -> None:
        """`lost` frames went missing since the one before."""
        self._heard, self._witnessed, self._witnessed_since = now, 0, math.inf
        if self._arrived < PROOF_FRAMES:
            self._arrived, self._lost = self._arrived + 1, self._lost + lost
            tolerated = max(LOST_FRAMES, LOST_SHARE * (self._arrived + self._lost))
            self.failed |= self._lost > tolerated and now - self._began >= PATIENCE

    def on_witness(self, now: float) -> None:
        self._witnessed += 1
        self._witnessed_since = min(self._witnessed_since, now)
        long_enough = now - self._witnessed_since >= PATIENCE * 3 / 4
        self.failed |= self._witnessed >= WITNESS_MESSAGES and long_enough

    def needs_witness(self, now: float) -> bool:
        """Not sooner, since a driver compresses only for a subscriber."""
        undecided = self._arrived < PROOF_FRAMES and not self.failed
        return undecided and now - self._heard >= PATIENCE / 4
