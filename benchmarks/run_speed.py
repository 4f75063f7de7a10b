"""Time `uw-enhance run` beside decoding and encoding alone. Run it on an otherwise idle machine."""

import argparse
import contextlib
import functools
import io
import shutil
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from rigs.bags import Messages, write_bag, write_messages
from rosbags.highlevel import AnyReader

from uw_enhance_core import Enhancer
from uw_enhance_core.commands.main import main as uw_enhance
from uw_enhance_core.io.footage import open_footage
from uw_enhance_core.io.videos.file_types import H264
from uw_enhance_core.io.videos.yuv import fill_yuv420
from uw_enhance_core.simulation import Dive

SIZE = 1920, 1080
TARGETS = {"H.264 video": 0.95, "JPEG bag": 0.8, "`rgb8` bag": 0.8}
UNSPECIFIED = 2  # FFmpeg's code for the colour matrix of the video that is made here
NO_TARGET = "H.264 video, against a transcode of the murky pictures"


def encode_video(path, frames):
    with av.open(str(path), "w") as file:
        video = file.add_stream(H264.name, 30, options=H264.options)
        video.codec_context.width, video.codec_context.height = SIZE
        video.codec_context.thread_type = "AUTO"
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base = index, Fraction(1, 30)
            file.mux(video.encode(frame))
        file.mux(video.encode(None))


def plain_video(source, target, instead=None):
    """A transcode with the same encoder, which never leaves YUV."""

    def frames(file):
        file.streams.video[0].codec_context.thread_type = "AUTO"
        for index, decoded in enumerate(file.decode(video=0)):
            frame = instead[index] if instead else decoded
            frame.pict_type = 0  # the encoder chooses its own, as in `run`
            yield frame

    with av.open(str(source)) as file:
        encode_video(target, frames(file))


def plain_bag(source, target):
    """A copy with rosbags, in which every JPEG is also decoded and encoded by OpenCV."""
    messages = Messages()

    def entries(reader):
        for connection, when, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            yield connection.topic, when, message
            if hasattr(message, "format"):
                frame = cv2.imdecode(message.data, cv2.IMREAD_COLOR)
                message = messages.compressed(when, cv2.imencode(".jpg", frame)[1].ravel(), "jpeg")
            yield "/again", when, message

    with AnyReader([source]) as reader:
        write_messages(target, entries(reader))


def enhanced(source, target):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        if uw_enhance(["run", str(source), str(target)]):
            raise SystemExit(said.getvalue())


def seconds(convert, source):
    """By the wall clock, and of CPU time."""
    folder = source.with_name("out")
    folder.mkdir()
    start, cpu = time.perf_counter(), time.process_time()
    convert(source, folder / source.name)
    durations = time.perf_counter() - start, time.process_time() - cpu
    shutil.rmtree(folder)
    return durations


def write_inputs(folder, count):
    dive = Dive(960, 540)
    run = [cv2.resize(dive.frame(i / 30).raw, SIZE) for i in range(30)]
    frames = [(run + run[-2:0:-1])[i % 58] for i in range(count)]
    encode_video(folder / "a.mp4", (av.VideoFrame.from_ndarray(one, "rgb24") for one in frames))
    # Restored contrast takes longer to encode, so the like-for-like run encodes the same pictures.
    enhancer, restored = Enhancer(), []
    for one in open_footage(folder / "a.mp4").frames():
        restored.append(av.VideoFrame(*SIZE, "yuv420p"))
        fill_yuv420(restored[-1], enhancer(one.decode().frame, one.time), UNSPECIFIED, False)
    return {
        "H.264 video": (folder / "a.mp4", functools.partial(plain_video, instead=restored)),
        NO_TARGET: (folder / "a.mp4", plain_video),
        "JPEG bag": (write_bag(folder / "jpeg", frames, encoding="jpeg"), plain_bag),
        "`rgb8` bag": (write_bag(folder / "raw", frames), plain_bag),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=150)
    parser.add_argument("--rounds", type=int, default=3)
    arguments, missed = parser.parse_args(), []
    print("| 1080p input | Plain, frames/s | `run`, frames/s | Share | By CPU time |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, (source, plain) in write_inputs(Path(folder), arguments.frames).items():
            # Taken in turns. The first round loads the libraries, and is not counted.
            rounds = [
                [seconds(convert, source) for convert in (plain, enhanced)]
                for _ in range(1 + arguments.rounds)
            ]
            (alone, alone_cpu), (ours, ours_cpu) = arguments.frames / np.median(rounds[1:], axis=0)
            shares = f"{ours / alone:.0%} | {ours_cpu / alone_cpu:.0%}"
            print(f"| {name} | {alone:.0f} | {ours:.0f} | {shares} |", flush=True)
            if ours / alone < TARGETS.get(name, 0):
                missed.append(f"{name} is under {TARGETS[name]:.0%}")
    if missed:
        raise SystemExit("; ".join(missed))


if __name__ == "__main__":
    main()
