import shutil

import numpy as np
import pytest

pytest.importorskip("launch_ros")

from uw_enhance_core import Enhancer
from uw_enhance_core.decode import decode_image

LAUNCH = [shutil.which("ros2"), "launch", "uw_enhance", "enhance.launch.py"]


def test_demo_publishes_enhanced_frames_and_calibration(rig):
    rig.run([*LAUNCH, "demo:=true", f"image_topic:={rig.namespace}/image_color"])
    rig.wait(lambda: rig.images and rig.infos, timeout=180)
    assert (rig.images[0].width, rig.infos[0].width) == (1920, 1920)


def test_arguments_override_the_parameter_file(rig, raw, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("enhance_node:\n  ros__parameters:\n    model: clahe\n    strength: 0.2\n")
    topic = f"{rig.namespace}/image_rect"
    rig.run([*LAUNCH, f"image_topic:={topic}", f"params_file:={file}", "strength:=0.5"])
    reply = rig.reply(rig.send(rig.camera(topic=topic), raw, 10))
    assert np.array_equal(decode_image(reply)[0], Enhancer("clahe", strength=0.5)(raw))


def test_a_bad_model_ends_the_launch_with_its_reason(rig):
    rig.run([*LAUNCH, "model:=fats"])
    rig.process.wait(60)
    assert "unknown model 'fats'" in rig.log.read_text()
