import subprocess
import sys

LOOPS = """
import sys
import numpy as np
from uw_enhance_core.support.compiled import compiled

@compiled()
def doubled(values):
    return np.sqrt(values * values) * 2

print(doubled(np.arange(3.0)).sum(), "numba.np.linalg" in sys.modules)
"""


def test_a_cached_loop_runs_without_starting_the_compiler(tmp_path):
    (script := tmp_path / "loops.py").write_text(LOOPS)
    runs = [subprocess.check_output([sys.executable, script], text=True) for _ in range(2)]
    assert runs == ["6.0 True\n", "6.0 False\n"]


HELPED = """
from numba.extending import register_jitable
from uw_enhance_core.support.compiled import compiled
from helper import answer

register_jitable(answer)
print(compiled()(lambda: answer())())
"""


def test_a_cached_loop_follows_a_change_to_a_helper_in_another_file(tmp_path):
    (script := tmp_path / "loops.py").write_text(HELPED)
    for answer in (1, 22):
        (tmp_path / "helper.py").write_text(f"def answer():\n    return {answer}\n")
        assert int(subprocess.check_output([sys.executable, script])) == answer


SLOPES = """
import sys
import numpy as np
from uw_enhance_core.pipeline.full_size import slope_means

grey = np.random.default_rng(0).integers(0, 256, (64, 256), np.uint8)
sys.stdout.buffer.write(np.array(slope_means(grey, 2)).tobytes())
"""


def test_slopes_are_the_same_to_the_bit_when_first_compiled_and_when_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    first, second = (subprocess.check_output([sys.executable, "-c", SLOPES]) for _ in range(2))
    assert first == second
