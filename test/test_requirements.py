from pathlib import Path

import pytest
from packaging.requirements import Requirement

LINES = (Path(__file__).parents[1] / "requirements.txt").read_text().splitlines()
REQUIREMENTS = [Requirement(line.split("#")[0].strip()) for line in LINES if line[0] != "#"]
RELEASES = ["1.18.1", *(f"1.{minor}.1" for minor in range(19, 27)), "1.27.0"]


@pytest.mark.parametrize(
    ("machine", "expected"), [("aarch64", ["1.18.1", "1.27.0"]), ("x86_64", RELEASES)]
)
def test_arm_gets_no_onnx_runtime_that_aborts_with_cores_offline(machine, expected):
    allowed = RELEASES
    for one in REQUIREMENTS:
        applies = not one.marker or one.marker.evaluate({"platform_machine": machine})
        if one.name == "onnxruntime" and applies:
            allowed = list(one.specifier.filter(allowed))
    assert allowed == expected
