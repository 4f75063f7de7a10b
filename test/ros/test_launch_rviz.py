"""The RViz file's window layout, which is a record that Qt's QMainWindow.saveState wrote."""

import struct

import yaml

from uw_enhance_ros import CONFIG

VIEW = yaml.safe_load((CONFIG / "enhance.rviz").read_text())
WINDOW = VIEW["Window Geometry"]
STATE = bytes.fromhex(WINDOW["QMainWindow State"])
DISPLAYS = {one["Name"]: one for one in VIEW["Visualization Manager"]["Displays"]}


def dock(name):
    """Whether it is shown, and its size along its row or column."""
    label = b"\xfb" + struct.pack(">i", 2 * len(name)) + name.encode("utf-16-be")
    flags, _, size = struct.unpack_from(">Bii", STATE, STATE.index(label) + len(label))
    return bool(flags & 1), size


def test_the_comparison_fills_most_of_the_window():
    _, area_width = struct.unpack_from(">ii", STATE, 13)
    shown, height = dock("Comparison")
    assert shown and area_width > 0.9 * WINDOW["Width"] > 1200 and height > 0.6 * WINDOW["Height"]


def test_the_raw_picture_stays_off():
    """RViz turns on every display whose dock is shown, whatever its `Enabled` says."""
    wanted = {"Comparison": True, "Enhanced": True, "Raw": False}
    assert {name: dock(name)[0] for name in DISPLAYS} == wanted
    assert {name: one["Enabled"] for name, one in DISPLAYS.items()} == wanted
