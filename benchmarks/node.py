"""Hold the running node to its targets. Run it on an otherwise idle machine.

This process is the camera and the viewer, and each node is a process of its own.
"""

import argparse
import contextlib
import itertools
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import psutil
from live_video import CAMERA
from rigs.camera import LOOP, RATE, footage, paced
from rigs.ros import RELIABLE, Rig, stamped, values
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from uw_enhance_core import Enhancer
from uw_enhance_core.io.footage import open_footage
from uw_enhance_core.io.live.encoder import set_up_x264, to_yuv
from uw_enhance_core.support.heap import peak_megabytes, reuse_frame_buffers
from uw_enhance_ros import CONFIG
from uw_enhance_ros.runtime.dds import profile_variable
from uw_enhance_ros.runtime.messages import image_message, jpeg_message, seconds

FULL_HD, ULTRA_HD = (1920, 1080), (3840, 2160)
GROUND_STATION = "udp://127.0.0.1:15650"
SETTLE_SECONDS = 2


class CameraSetup(NamedTuple):
    size: tuple[int, int]
    megabytes: int  # the target
    profiles: tuple[str, str] = "", ""  # that the user names, for the camera and for the node
    options: tuple[str, ...] = ()


STREAMS = {
    "1080p": CameraSetup(FULL_HD, 300),
    "1080p_best_effort": CameraSetup(FULL_HD, 300, options=("--best-effort",)),
    "1080p_profile": CameraSetup(FULL_HD, 300, ("fastdds_1080p.xml",) * 2),
    "4k_profile": CameraSetup(ULTRA_HD, 600, ("fastdds_4k.xml",) * 2),
}
STREAM_FIGURES = (
    "{share:.1%} out, {median:.1f} ms median and {slowest:.1f} ms p99 from camera to viewer; "
    "{inside:.2f} ms in the node, {overhead:.2f} ms more than the call; "
    "{cpu:.1f} ms of CPU and {faults:.1f} page faults a frame; {memory:.0f} MB"
)


@contextlib.contextmanager
def node(*parameters, environment=()):
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        rig.environment.update(environment)
        rig.start("monitor.enabled:=true", *parameters)
        rig.wait(lambda: "enhancing" in rig.log.read_text())
        yield rig


def streams(arguments):
    """99% of frames at 30 Hz. At 1080p, 300 MB and under 2 ms of overhead; at 4K, 600 MB."""
    met = True
    for name in arguments.names or STREAMS:
        stream = STREAMS[name]
        bare = call_milliseconds(stream.size)
        figures = watch_stream(stream, arguments.seconds)
        figures["overhead"] = figures["inside"] - bare
        print(f"{name}: {STREAM_FIGURES.format_map(figures)}", flush=True)
        met &= figures["share"] >= 0.99 and figures["memory"] <= stream.megabytes
        met &= stream.size != FULL_HD or figures["overhead"] < 2
    return "Memory is the peak resident size of the node, without the monitor's process.", met


def call_milliseconds(size):
    """The bare Enhancer call, at the same pace, so that the caches are as cold."""
    frames, enhancer, durations = footage(size), Enhancer(live=True), []
    enhancer.warm_up()  # so that the node finds every loop compiled, as after its first start
    for tick in paced(RATE, 4):
        frame, began = next(frames).copy(), time.perf_counter()
        enhancer(frame, tick / RATE)
        durations.append(time.perf_counter() - began)
    return 1e3 * statistics.median(durations)


def watch_stream(stream, duration):
    """The camera is a third process. The timing starts once the stream has settled."""
    camera_profile, node_profile = (
        {profile_variable(): str(CONFIG / name)} if name else {} for name in stream.profiles
    )
    with node(environment=node_profile) as rig:
        rig.drive("--size", *stream.size, *stream.options, environment=camera_profile)
        rig.wait(lambda: rig.images)
        pid, ages = rig.process.pid, []
        first, spent = time.time() + SETTLE_SECONDS, None
        while time.time() < first + duration + SETTLE_SECONDS:
            rig.executor.spin_once(timeout_sec=0.1)
            while rig.images:
                if first <= (stamp := seconds(rig.images.pop().header.stamp)) < first + duration:
                    ages.append(time.time() - stamp)
                    spent = usage(pid) if spent is None else spent
        cpu, faults = (usage(pid) - spent) / ((duration + SETTLE_SECONDS) * RATE)
        status = values(next(one for one in rig.statuses[::-1] if one.name.endswith("stream")))
        return {
            "share": min(1, len(ages) / (duration * RATE)),
            "median": 1e3 * np.median(ages),
            "slowest": 1e3 * np.percentile(ages, 99),
            "inside": float(status["latency_p50_ms"]),
            "cpu": 1e3 * cpu,
            "faults": faults,
            "memory": peak_megabytes(pid),
        }


def usage(pid):
    """A process's CPU seconds and page faults so far."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    minor, _, major, _, user, system = map(int, fields[7:13])
    return np.array([(user + system) / os.sysconf("SC_CLK_TCK"), minor + major])


def overload(arguments):
    """With input faster than the model, output age is under two processing times and a frame."""
    frames = footage((320, 240))
    with node("model:=udnet", "native:=true") as rig:
        (replies,) = play([rig], frames, arguments.seconds)
    # The node is never idle, so the time between replies is the time that it takes for one.
    taken = np.diff([arrival for arrival, _ in replies])
    ages = np.array([age for _, age in replies])
    worst = (ages[2:] / (taken[1:] + taken[:-1] + 1 / RATE)).max()
    figures = f"processing {1e3 * np.median(taken):.0f} ms, age {1e3 * np.median(ages):.0f} ms"
    return f"{figures}; the oldest frame reached {worst:.0%} of its limit", worst < 1


def cameras(arguments):
    """Two 1080p cameras at 30 Hz, with the monitor on: 99% of frames out."""
    with node() as first, node() as second:
        front, back = play([first, second], footage(FULL_HD), arguments.seconds)
    replies = front + back
    share = len(replies) / (2 * arguments.seconds * RATE)
    median, slowest = 1e3 * np.percentile([age for _, age in replies], [50, 99])
    return f"{share:.1%} out, latency {median:.1f} ms median, {slowest:.1f} ms p99", share >= 0.99


def idle(arguments):
    """With no frames arriving, under 2% of a core. Also measured under a 1 kHz /clock."""
    shares = []
    for simulated in (False, True):
        with node(f"use_sim_time:={simulated}") as rig:
            process, clock = (
                psutil.Process(rig.process.pid),
                rig.node.create_publisher(Clock, "/clock", 1),
            )
            rig.status("no publisher")
            process.cpu_percent()
            for tick in paced(1000, arguments.seconds):
                if simulated:
                    clock.publish(Clock(clock=stamped(tick / 1000).stamp))
            shares.append(process.cpu_percent())
    return f"{shares[0]:.1f}% of a core, and {shares[1]:.1f}% under the clock", shares[0] < 2


def start(arguments):
    """From starting the process to the first enhanced frame, under 3 s after the first run."""
    durations = []
    for _ in range(6):
        with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
            began = time.monotonic()
            rig.start("monitor.enabled:=true")
            rig.camera()
            durations.append(time.monotonic() - began)
    median, slowest = statistics.median(durations[1:]), max(durations[1:])
    return f"{median:.2f} s median, {slowest:.2f} s at most", slowest < 3


def forms(arguments):
    """From camera to viewer with raw, Bayer and JPEG input: 99% of frames out."""
    rows, shares = [], []
    for size, encoding in itertools.product(((640, 480), FULL_HD), ("rgb8", "bayer_rggb8", "jpeg")):
        with node() as rig:
            (replies,) = play([rig], footage(size), arguments.seconds, encoding)
        shares.append(len(replies) / (arguments.seconds * RATE))
        median, slowest = 1e3 * np.percentile([age for _, age in replies], [50, 99])
        rows.append(
            f"{size} {encoding}: {shares[-1]:.1%} out, {median:.1f} ms median, {slowest:.1f} ms p99"
        )
    return "\n".join(rows), min(shares) >= 0.99


def video(arguments):
    """From a 1080p H.264 packet to publishing: 99% of frames, and 15 ms in the node."""
    frames = footage(FULL_HD)
    if arguments.footage:
        recorded = itertools.islice(open_footage(arguments.footage).rgb_frames(), 2 * RATE)
        frames = itertools.cycle([cv2.resize(frame, FULL_HD) for frame in recorded])
    encoder = av.CodecContext.create("libx264", "w")
    encoder.framerate = RATE
    set_up_x264(encoder, *FULL_HD, CAMERA)
    packets = [encoder.encode(to_yuv(next(frames), False, i / RATE))[0] for i in range(2 * RATE)]
    messages = [CompressedImage(format="h264", data=bytes(packet)) for packet in packets]
    rows, met = [], True
    for name, parameters in (("alone", []), ("with video.url", [f"video.url:={GROUND_STATION}"])):
        with node(*parameters) as rig:
            (replies,) = play_messages([rig], messages, arguments.seconds)
            status = values(next(s for s in rig.statuses[::-1] if s.name.endswith("stream")))
        share = len(replies) / (arguments.seconds * RATE)
        inside, slowest = (float(status[f"latency_{p}_ms"]) for p in ("p50", "p99"))
        seen = 1e3 * np.median([age for _, age in replies])
        rows.append(
            f"{name}: {share:.1%} out; in the node {inside:.1f} ms median, {slowest:.1f} ms p99; "
            f"from camera to viewer {seen:.1f} ms median"
        )
        met &= share >= 0.99 and inside <= 15
    return "\n".join(rows), met


def as_message(frame, encoding):
    if encoding == "jpeg":
        return jpeg_message(frame, "rgb8", Header(), 90)
    if encoding == "bayer_rggb8":
        mosaic = frame[..., 1].copy()
        mosaic[::2, ::2], mosaic[1::2, 1::2] = frame[::2, ::2, 0], frame[1::2, 1::2, 2]
        frame = mosaic
    return image_message(frame, encoding, Header())


def play(rigs, frames, duration, encoding="rgb8"):
    messages = [as_message(next(frames), encoding) for _ in range(LOOP)]
    return play_messages(rigs, messages, duration)


def play_messages(rigs, loop, duration):
    """Send them at `RATE`. Returns, for each node, each reply's time of arrival and its age."""
    publishers, replies = [connect(rig, loop[0]) for rig in rigs], [[] for _ in rigs]
    messages = itertools.cycle(loop)

    def watch(rig, seen):
        while time.monotonic() < end:
            rig.executor.spin_once(timeout_sec=0.1)
            if rig.images and (stamp := seconds(rig.images.pop().header.stamp)):
                seen.append((time.time(), time.time() - stamp))

    end = time.monotonic() + duration + 1
    with ThreadPoolExecutor() as viewers:
        watching = viewers.map(watch, rigs, replies)
        for _ in paced(RATE, duration):
            message = next(messages)
            for publisher in publishers:
                message.header = stamped(time.time())
                publisher.publish(message)
        list(watching)
    return replies


def connect(rig, message):
    """A publisher that the node is known to be following."""
    topic = "image_raw" if hasattr(message, "encoding") else "image_raw/compressed"
    publisher = rig.node.create_publisher(type(message), topic, RELIABLE)
    rig.keep(lambda: publisher.publish(message), until=lambda: rig.images)
    return publisher


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="TARGET")
    for target in (streams, overload, cameras, idle, start, forms, video):
        command = commands.add_parser(target.__name__, help=target.__doc__.replace("%", "%%"))
        command.set_defaults(target=target)
        if target is streams:
            command.add_argument("names", nargs="*", help=f"any of {', '.join(STREAMS)}")
            command.add_argument("--seconds", type=int, default=15)
        elif target is not start:
            command.add_argument("--seconds", type=int, default=60)
        if target is video:
            command.add_argument(
                "--footage", type=Path, help="a recording, in place of the simulator"
            )
    arguments = parser.parse_args()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    reuse_frame_buffers()
    figures, met = arguments.target(arguments)
    print(figures)
    if not met:
        sys.exit(f"missed: {arguments.target.__doc__}")


if __name__ == "__main__":
    main()
