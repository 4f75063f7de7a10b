"""Time `uw-enhance` as a user starts it."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # never under the caller's own, so make large inputs in another process

    def __str__(self):
        return f"{self.wall:.1f} s ({self.cpu:.1f} s of CPU), {self.megabytes:.0f} MB"


def cost_of(*words):
    command = [Path(sys.executable).with_name("uw-enhance"), *words]
    with tempfile.TemporaryFile("w+") as said:
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=said, stderr=said).pid, 0)
        wall = time.perf_counter() - start
        if status:
            said.seek(0)
            sys.exit(said.read())
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
