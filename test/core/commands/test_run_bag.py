import itertools
import os
import re
import signal
import subprocess
import time

import cv2
import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from mcap.writer import Writer
from rigs.bags import START, Messages, camera_entries, video_packets, write_bag, write_messages
from rosbags.highlevel import AnyReader
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2.metadata import dump_qos_v8
from support.bag_samples import contents
from support.command import UW_ENHANCE
from support.pictures import difference

from uw_enhance_core import Enhancer
from uw_enhance_core.commands.main import main
from uw_enhance_core.frames import to_8_bits
from uw_enhance_core.io.bags import Bag, find_bags
from uw_enhance_core.io.bags.messages import new_channel
from uw_enhance_core.io.bags.records import QOS_KEY, Channel, Record
from uw_enhance_core.io.bags.writing import write_file
from uw_enhance_core.io.messages import ImageDecoder
from uw_enhance_core.io.topics import IMAGE

RAW, INFO = "/camera/image_raw", "/camera/camera_info"
OUT, OUT_INFO = "/camera/enhanced/image", "/camera/enhanced/camera_info"
ROS2, NEVER = Messages(), QosTime(0, 0)
LATCHED = Qos(
    *(QosHistory.KEEP_LAST, 7, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL),
    *(NEVER, NEVER, QosLiveliness.AUTOMATIC, NEVER, False),
)


@pytest.fixture
def frames(raw, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [np.roll(cv2.resize(raw, (96, 64)), 3 * index, axis=1) for index in range(12)]


def run(*arguments):
    return main(["run", *map(str, arguments)])


def read(path):
    """Each topic's connection and its (time, bytes, message), through another library's reader."""
    with AnyReader([path.absolute()]) as reader:
        topics = {one.topic: (one, []) for one in reader.connections}
        for connection, when, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            topics[connection.topic][1].append((when, bytes(data), message))
    return topics


def messages(path, topic):
    return [message for _, _, message in read(path)[topic][1]]


def as_video(frames, model="fast", **options):
    enhancer = Enhancer(model)
    return [enhancer(frame, stamp=n / 30, **options) for n, frame in enumerate(frames)]


@pytest.mark.parametrize(
    ("storage", "compression", "name", "written"),
    [
        ("mcap", None, "out", "out/out_0.mcap"),
        ("mcap", "file", "out.db3", "out.db3"),
        ("sqlite3", "message", "out.v2", "out.v2/out.v2_0.db3"),
        ("sqlite3", None, "new/out.mcap", "new/out.mcap"),
        ("ros1", "lz4", "out.bag", "out.bag"),
    ],
)
def test_the_originals_are_kept_and_the_enhanced_topics_added(
    tmp_path, frames, storage, compression, name, written
):
    ros1 = storage == "ros1"
    make = Messages(ros1)
    entries = [("/notes", START - 5, make.text("día 1")), (INFO, START - 1, make.info(7))]
    entries += camera_entries(frames, ros1=ros1)
    offer = {"latching": 1, "callerid": "/rov"} if ros1 else {"offered_qos_profiles": [LATCHED]}
    source = write_messages(
        tmp_path / ("in.bag" if ros1 else "in"), entries, storage, compression, **offer
    )
    before = contents(tmp_path)
    assert run(source, name) == 0
    assert (tmp_path / written).is_file()
    assert before.items() <= contents(tmp_path).items()

    old, new = read(source), read(tmp_path / name)
    assert set(new) == {*old, OUT, OUT_INFO}
    for topic, (connection, recorded) in old.items():
        for name in ("msgtype", "msgdef", "msgcount", "ext", *["digest"] * ros1):  # ext is the QoS
            assert getattr(new[topic][0], name) == getattr(connection, name)
        assert [entry[:2] for entry in new[topic][1]] == [entry[:2] for entry in recorded]
    for original, image, info, expected in zip(
        old[RAW][1], new[OUT][1], new[OUT_INFO][1], as_video(frames), strict=True
    ):
        assert original[0] == image[0] == info[0]
        assert str(original[2].header) == str(image[2].header) == str(info[2].header)
        assert image[2].encoding == "rgb8"
        assert difference(ImageDecoder()(image[2]).frame, expected).max() <= 1


@pytest.mark.parametrize("form", ["ros1", "jazzy", "humble"])
def test_camera_info_replays_latched(tmp_path, frames, form):
    ros1 = form == "ros1"
    source, target = (tmp_path / (name + ".bag" * ros1) for name in ("in", "out"))
    entries = [(INFO, START, Messages(ros1).info(0)), *camera_entries(frames[:2], ros1=ros1)]
    offer = {"offered_qos_profiles": [LATCHED]} if form == "jazzy" else {}
    write_messages(source, entries, "ros1" if ros1 else "mcap", **offer)
    assert run(source, target) == 0
    ext = read(target)[OUT_INFO][0].ext
    assert ext.latching if ros1 else ext.offered_qos_profiles == [LATCHED._replace(depth=10)]


def test_attachments_and_metadata_records_are_kept_or_refused(tmp_path, frames, capsys):
    with open("in.mcap", "wb") as file:
        (writer := Writer(file)).start("ros2")
        writer.add_attachment(1, 2, "camera.yaml", "text/yaml", b"fx: 500")
        channel = writer.register_channel(RAW, "cdr", writer.register_schema(IMAGE, "", b""))
        writer.add_message(channel, 5, ROS2.serialize(ROS2.image(5, frames[0])), 5)
        writer.add_metadata("dive", {"site": "Tromsø"})
        writer.finish()
    assert [run("in.mcap", "out.mcap"), run("in.mcap", "out.db3")] == [0, 2]
    assert "an .mcap file can" in capsys.readouterr().err
    with open("in.mcap", "rb") as before, open("out.mcap", "rb") as after:
        old, new = make_reader(before), make_reader(after)
        assert list(new.iter_attachments()) == list(old.iter_attachments()) != []
        assert list(new.iter_metadata())[:-1] == list(old.iter_metadata())


def test_custom_data_is_kept_as_it_was_written(tmp_path, frames):
    described = write_bag(tmp_path / "in", frames[:1]) / "metadata.yaml"
    custom = "  custom_data:\n    dive: 007\n    start: 12:30\n    site: 'Tromsø: wall'\n"
    described.write_text(re.sub(r"  custom_data:.*\n", custom, described.read_text()), "utf-8")
    for source, target in itertools.pairwise(["in", "a.db3", "b.mcap", "out"]):
        assert run(source, target, "--topic", RAW) == 0
    assert custom in (tmp_path / "out/metadata.yaml").read_text("utf-8")


def test_other_files_in_a_bags_folder_are_named(tmp_path, frames, capsys):
    (write_bag(tmp_path / "in", frames[:1]) / "notes.txt").write_text("north wall")
    assert run("in", "out") == 0
    assert "no part of the bag: notes.txt\n" in capsys.readouterr().err


def test_video_inside_plain_images_gives_jpeg(tmp_path, frames):
    entries = []
    for n, packet in enumerate(video_packets(frames)):
        data = np.frombuffer(bytes(packet).ljust(frames[0].size, b"\0"), np.uint8)
        entries.append((RAW, START + n, ROS2.image(START + n, data.reshape(frames[0].shape))))
    assert run(write_messages(tmp_path / "in", entries), "out") == 0
    assert len(messages(tmp_path / "out", f"{OUT}/compressed")) == len(frames)


def test_a_ros1_bag_goes_into_a_folder_or_an_mcap_file(tmp_path, frames):
    write_bag(tmp_path / "in.bag", frames, storage="ros1")
    assert [run("in.bag", out) for out in ("out", "out.mcap", "out.db3")] == [0, 0, 2]
    assert len(messages(tmp_path / "out/in.bag", OUT)) == 12
    with open("out.mcap", "rb") as file:
        assert make_reader(file).get_header().profile == "ros1"
    assert len([frame.decode() for frame in Bag(tmp_path / "out.mcap").frames([OUT])]) == 12


@pytest.mark.parametrize("encoding", ["jpeg", "h264"])
def test_compressed_cameras_give_jpeg(tmp_path, frames, encoding):
    topic = f"{RAW}/{'compressed' if encoding == 'jpeg' else 'ffmpeg'}"
    source = write_bag(tmp_path / "in", frames, topic=topic, encoding=encoding, info=INFO)
    assert run("in", "out") == 0
    pictures = [frame.decode() for frame in Bag(source).frames([topic])]
    expected = as_video(
        [one.frame if one.bgr else one.frame[..., ::-1] for one in pictures], bgr=True
    )
    for message, bgr in zip(messages(tmp_path / "out", f"{OUT}/compressed"), expected, strict=True):
        assert message.format == "bgr8; jpeg compressed bgr8"
        assert difference(cv2.imdecode(message.data, cv2.IMREAD_UNCHANGED), bgr).mean() < 5
    assert len(messages(tmp_path / "out", OUT_INFO)) == 12


def test_deep_mono_is_corrected_before_it_is_made_8_bit(tmp_path, frames):
    deep = frames[0][..., 1].astype(np.uint16) * 4
    write_bag(tmp_path / "in", [deep], encoding="mono16")
    assert run("in", "out", "--bit-depth", 12) == 0
    (image,) = messages(tmp_path / "out", OUT)
    expected = to_8_bits(Enhancer()(np.uint16(np.round(deep * (65535 / 4095)))))
    assert image.encoding == "mono8"
    assert difference(image.data.reshape(deep.shape), expected).max() <= 1


@pytest.mark.parametrize("encoding", ["rgb8", "jpeg"])
def test_features_are_mono_unless_side_by_side(tmp_path, frames, encoding):
    write_bag(tmp_path / "in", frames[:2], encoding=encoding, info=INFO)
    assert run("in", "a", "--model", "features") == 0
    assert run("in", "b", "--model", "features", "--side-by-side") == 0
    topic = OUT if encoding == "rgb8" else f"{OUT}/compressed"
    a, b = (ImageDecoder()(messages(tmp_path / name, topic)[0]).frame for name in "ab")
    assert (a.shape, b.shape) == ((64, 96), (64, 192, 3))
    assert OUT_INFO not in read(tmp_path / "b")


def test_each_frame_gets_the_calibration_with_its_stamp(tmp_path, frames):
    entries = []
    for zoom, (topic, when, image) in enumerate(camera_entries(frames[:4])):
        info = ROS2.info(when, focal=zoom)
        entries += [(topic, when, image), (INFO, when + (9 if zoom % 2 else -9), info)]
    write_messages(tmp_path / "in", entries)
    assert run("in", "out") == 0
    assert [info.k[0] for info in messages(tmp_path / "out", OUT_INFO)] == [0, 1, 2, 3]


def test_every_camera_gets_topics_of_its_own(tmp_path, frames):
    names = ["/a/image_raw", "/a/enhanced/image", "/b/left", "/b/right", "/c/image_raw"]
    source = write_messages(tmp_path / "in", [(n, START, ROS2.image(1, frames[0])) for n in names])
    assert run(source, "all") == run(source, "one", "--topic", "/b/left") == 0
    added = ["/a/enhanced_2", "/b/left/enhanced", "/b/right/enhanced", "/c/enhanced"]
    assert set(read(tmp_path / "all")) == {*names, *(f"{name}/image" for name in added)}
    assert set(read(tmp_path / "one")) == {*names, "/b/enhanced/image"}


def test_damage_gives_what_was_readable_and_says_so(tmp_path, frames, capsys):
    entries = list(camera_entries(frames))
    entries[2] = (*entries[2][:2], ROS2.image(0, frames[2], "hsv8"))
    (file,) = Bag(write_messages(tmp_path / "in", entries)).files
    file.write_bytes(file.read_bytes()[: round(6.5 * frames[0].size)])
    assert run("in", "out") == 1
    assert [len(messages(tmp_path / "out", topic)) for topic in (RAW, OUT)] == [6, 5]
    said = capsys.readouterr().err
    assert "in.mcap is damaged or cut short" in said
    assert f"1 frame(s) of {RAW} were not enhanced; the first: unknown image encoding" in said


@pytest.mark.parametrize(
    "request_",
    [
        *["in in", "in in/in.mcap", "in/in.mcap in", "in link", "in in/out", "in .", "in mine"],
        *["in mine/notes", "in mine/old.mcap", "in out.bag", "in out.mp4", "in out.mcap.zstd"],
        *["in out --topic /typo", "in out --bit-depth 40", "in out --model typo", "gone.mcap out"],
        "mine/old.mcap out",
    ],
)
def test_a_bad_request_changes_nothing(tmp_path, frames, request_):
    write_bag(tmp_path / "in", frames[:1])
    os.symlink("in", "link")
    os.mkdir("mine")
    for name in ("notes", "old.mcap"):
        (tmp_path / "mine" / name).write_text("mine")
    before = contents(tmp_path), sorted(tmp_path.rglob("*"))
    assert run(*request_.split()) == 2
    assert (contents(tmp_path), sorted(tmp_path.rglob("*"))) == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_bag(tmp_path, frames, number):
    write_bag(tmp_path / "in", frames * 30)
    command = [*UW_ENHANCE, "run", "in", "out", "--model", "udnet", "--native"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(tmp_path.glob(".partial-*/out/*")):
            time.sleep(0.01)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode in (130, -signal.SIGKILL)
    assert find_bags(tmp_path) == [tmp_path / "in"]
    assert number == signal.SIGKILL or os.listdir() == ["in"]


def test_a_humble_bag_stays_playable_and_gains_the_standard_definitions(tmp_path, frames):
    offer = ((QOS_KEY, dump_qos_v8([LATCHED])),)
    camera, custom = Channel(RAW, IMAGE, "cdr", offer), Channel("/dvl", "rov/msg/Dvl", "cdr", offer)
    silent = new_channel("/silent", IMAGE, "cdr")
    records = [
        Record(camera, 5, ROS2.serialize(ROS2.image(1, frames[0])), 4, 77),
        Record(custom, 6, b"\0\1\0\0opaque", 3, 78),
    ]
    write_file(tmp_path / "in.mcap", [camera, custom, silent], records)
    assert run("in.mcap", "out") == 0
    metadata = yaml.safe_load((tmp_path / "out/metadata.yaml").read_text())
    metadata = metadata["rosbag2_bagfile_information"]
    assert (metadata["version"], metadata["message_count"]) == (8, 3)
    topics = [entry["topic_metadata"] for entry in metadata["topics_with_message_count"]]
    assert [topic["name"] for topic in topics] == [RAW, "/dvl", "/silent", OUT]
    assert topics[0][QOS_KEY] == offer[0][1]
    with open("out/out_0.mcap", "rb") as file:
        (schema, _, first), _, (_, _, last) = make_reader(file).iter_messages()
    assert b"uint8[] data" in schema.data
    assert (first.publish_time, first.sequence, last.data) == (4, 77, b"\0\1\0\0opaque")


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_any_damage_ends_in_a_bag_or_a_message(tmp_path, frames, storage):
    source = tmp_path / ("in.bag" if storage == "ros1" else "in")
    tiny = [frame[:8, :8] for frame in frames[:3]]
    (file,) = Bag(write_bag(source, tiny, storage=storage, info=INFO)).files
    whole, random = np.fromfile(file, np.uint8), np.random.default_rng(0)
    places = np.flatnonzero(~np.isin(whole, (0, 32)))  # not padding
    for number in range(25):
        data = whole.copy()
        data[random.choice(places, 3)] = random.integers(256, size=3)
        data.tofile(file)
        status = run(file, f"out{number}", "--model", "clahe")
        assert os.path.exists(f"out{number}") == (status != 2)
