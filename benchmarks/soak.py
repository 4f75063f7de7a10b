"""Run the node through a million small frames, and everything that a long dive does to a stream.

Targets: no crash or stall, memory within 5% after the warm-up, and a still test scene the same at
the end as at the start. The camera waits for the node, so a busy machine only takes longer.
"""

import argparse
import contextlib
import functools
import itertools
import os
import random
import signal
import socket
import sys
import tempfile
import time
from collections import Counter, deque
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import deserialize_message
from rigs.ros import BEST_EFFORT, RELIABLE, Rig, pixels, values
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from uw_enhance_core.io.live.encoder import set_up_x264, to_yuv
from uw_enhance_core.models import MODELS
from uw_enhance_core.simulation import Dive
from uw_enhance_ros.runtime.messages import image_message, jpeg_message

RATE, CLIP, KEYFRAME_EVERY = 30, 60, 15  # by the stamps, and in frames
USUAL_SIZES = (48, 32), (44, 36), (56, 32)  # `features` remembers nothing under 32 pixels
RARE_SIZES = (320, 180), (161, 121), (36, 200), (16, 16)
BRIEFLY = 10  # the frames that a rare size, or another model, lasts for
ENCODINGS = "rgb8", "bgr8", "mono8", "rgb16", "bayer_rggb8"
CAMERAS = {"raw": 0.15, "jpeg": 0.05, "h264": 0.8}  # their shares of a lap
BUNCH = 4  # video packets that are sent at once, as a network hands them over
WARM_UP = 0.1  # the share of the laps
MAX_GROWTH, MAX_DIFFERENCE = 0.05, 0.1  # of memory; in mean levels
STALL, RESEND, GLANCE = 60, 0.5, 0.02  # seconds
OUTPUTS = {
    "image": Image,
    "features": Image,
    "matches": DiagnosticArray,
    "comparison": Image,
}


class Lap(NamedTuple):
    megabytes: float  # of the node and its matcher
    threads: int
    files: int
    scene: list[np.ndarray]  # from enhanced/image and enhanced/features


@functools.cache
def dive(water, lamp):
    """With burnt-in text, there and back."""
    scene = Dive(320, 180, water)
    across, down = np.meshgrid(np.linspace(-1, 1, 320), np.linspace(-1, 1, 180))
    beam = 0.3 + np.exp(-2 * (across**2 + down**2))[..., None] if lamp else 1.0
    frames = [scene.frame(2 + i / 10).raw * beam for i in range(CLIP // 2)]
    frames = [frame.clip(0, 255).astype(np.uint8) for frame in frames]
    for number, frame in enumerate(frames):
        cv2.putText(frame, f"Depth {number} m", (10, 170), 0, 0.6, (255, 255, 255), 2)
    return frames + frames[::-1]


def clip(water, size, kind, lamp=True):
    """As messages, in one of ENCODINGS, or `jpeg` or `h264`."""
    frames = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in dive(water, lamp)]
    if kind == "jpeg":
        return [jpeg_message(frame, "rgb8", Header(), 90) for frame in frames]
    if kind == "h264":
        pictures = [to_yuv(frame, False, i / RATE) for i, frame in enumerate(frames)]
        encoder = av.CodecContext.create("libx264", "w")
        options = {"x264-params": f"keyint={KEYFRAME_EVERY}:scenecut=0"}
        set_up_x264(encoder, pictures[0].width, pictures[0].height, options)
        packets = [encoder.encode(picture)[0] for picture in pictures]
        return [CompressedImage(format="h264", data=bytes(packet)) for packet in packets]
    if kind == "rgb16":
        frames = [(frame.astype("<u2") * 16).view(np.uint8) for frame in frames]
    elif kind in ("mono8", "bayer_rggb8"):
        frames = [frame[..., 1].copy() for frame in frames]
    return [image_message(frame, kind, Header()) for frame in frames]


def spoiled(message, chance):
    """A copy that is cut short, empty, partly noise, or wrongly labelled."""
    copy = type(message)(**{f: getattr(message, f) for f in message.get_fields_and_field_types()})
    data, cut = bytes(message.data), chance.randrange(len(message.data))
    harm = chance.randrange(4)
    if harm < 3:
        copy.data = (data[:cut], b"", data[:cut] + chance.randbytes(len(data) - cut))[harm]
    elif isinstance(copy, Image):
        copy.encoding, copy.width = chance.choice(
            [("32FC1", copy.width), (copy.encoding, 0), (copy.encoding, 2**31)]
        )
    else:
        copy.format = chance.choice(["", "h265", "png"])
    return copy


class Soak:
    """The vehicle's camera, and everybody who listens to the node."""

    def __init__(self, rig, lap_frames, event_gap, seed):
        self.rig, self.counts, self._chance = rig, Counter(), random.Random(seed)
        self._lap_frames, self._event_gap = lap_frames, event_gap
        self._clip = functools.cache(clip)
        self._numbers, self._now, self._step = itertools.count(), 1000.0, 1 / RATE
        self._camera, self._recent = None, {name: deque(maxlen=2 * BUNCH) for name in OUTPUTS}
        self._infos = rig.node.create_publisher(CameraInfo, "camera_info", RELIABLE)
        for subscription in list(rig.node.subscriptions):
            if subscription.topic_name != "/diagnostics":  # ours leave the messages packed
                rig.node.destroy_subscription(subscription)
        for name, kind in OUTPUTS.items():
            receive = functools.partial(self._receive, name)
            rig.node.create_subscription(kind, f"enhanced/{name}", receive, RELIABLE, raw=True)

    def lap(self):
        """Every model briefly, and then `fast` for long. It keeps its memory for the test scene."""
        others = [name for name in MODELS if name != "fast"]
        for model in [*self._chance.sample(others, len(others)), "fast"]:
            change = self.rig.request_changes({"model": model})
            self.play(self._chance.choice([*CAMERAS]), BRIEFLY)  # frames flow while it loads
            assert self.rig.wait(change.result, STALL).result.successful
            self._send_until_answered(self._opening)
            self.counts["model changes"] += 1
        for camera, share in self._chance.sample([*CAMERAS.items()], len(CAMERAS)):
            self.play(camera, share * self._lap_frames)
        return self.test_scene()

    def play(self, camera, count):
        """A camera starts, and sends this many frames, and now and then something goes wrong."""
        chance, end = self._chance, self.counts["image"] + count
        self._restart(camera)
        water = chance.choice(("green", "snow"))
        messages = self._messages(camera, water, USUAL_SIZES[0])
        self._opening = messages[0]
        self._send_until_answered(self._opening)
        place, shaken = 1, False  # video is shaken from a loss to its next keyframe
        while self.counts["image"] < end:
            message, event = messages[place % CLIP], self._draw_event()
            shaken &= place % KEYFRAME_EVERY > 0
            place += 1
            if event == "size changes":
                for one in self._messages(camera, water, chance.choice(RARE_SIZES))[:BRIEFLY]:
                    self._send_good(one)
                messages, place = self._messages(camera, water, chance.choice(USUAL_SIZES)), 0
            elif event == "clock jumps":
                self._jump()
                self._send_good(message, shaken)
            elif event:
                shaken = camera == "h264"
                if event == "bad frames":
                    self._answer(self._send(spoiled(message, chance)), GLANCE)
            elif camera == "h264" and place % BUNCH:
                self._send(message)
            else:
                self._send_good(message, shaken)

    def test_scene(self):
        """The lamp goes off and on, so that it is learned afresh, and the dive ends in a hover."""
        self._restart("raw")
        unlit, lit = (self._clip("green", (96, 64), "rgb8", lamp) for lamp in (False, True))
        self._now, self._step = 1000.0, 1.0
        self._send_until_answered(unlit[0])
        for number, message in enumerate(unlit[:BRIEFLY] + lit + RATE * lit[-1:], -BRIEFLY):
            self._step = 1.0 if number < CLIP + BRIEFLY else 1 / RATE
            name = self._send_good(message)
            self.rig.wait(lambda name=name: self._find("features", name), STALL)
        packed = [self._find(output, name) for output in ("image", "features")]
        return [pixels(deserialize_message(one, Image)).astype(float) for one in packed]

    def _messages(self, camera, water, size):
        return self._clip(
            water, size, self._chance.choice(ENCODINGS) if camera == "raw" else camera
        )

    def _draw_event(self):
        if self._chance.random() * self._event_gap >= 1:
            return None
        event = self._chance.choice(("bad frames", "lost frames", "size changes", "clock jumps"))
        self.counts[event] += 1
        return event

    def _jump(self):
        """Back, ahead, to the ends of the clock's range; and it may stick, or run backwards."""
        now, chance = self._now, self._chance
        self._now = chance.choice([now - 0.1, now - 3600, now + 5, 0, -5, 1.8e9, 2**31 - 2])
        self._step = chance.choice([0, -1 / RATE, 1e-9, 2, *12 * [1 / RATE]])

    def _restart(self, camera):
        node, qos = self.rig.node, self._chance.choice((RELIABLE, BEST_EFFORT))
        if self._camera:
            node.destroy_publisher(self._camera)
        if camera == "raw":
            self._camera = node.create_publisher(Image, "image_raw", qos)
        else:
            self._camera = node.create_publisher(CompressedImage, "image_raw/compressed", qos)
        self.counts["camera restarts"] += 1
        # A frame that is sent while the node follows a change of QoS is lost.
        readers = functools.partial(node.get_subscriptions_info_by_topic, self._camera.topic_name)
        self.rig.wait(lambda: [r.qos_profile.reliability for r in readers()] == [qos.reliability])

    def _send(self, message):
        number = next(self._numbers)
        self._now = (self._now + self._step + 2**31) % 2**32 - 2**31
        header = message.header
        header.frame_id = f"frame {number}."
        header.stamp.sec, header.stamp.nanosec = divmod(int(self._now * 10**9), 10**9)
        self._camera.publish(message)
        if number % RATE == 0:
            self._infos.publish(CameraInfo(header=header))
        self._name = header.frame_id.encode()
        return self._name

    def _send_good(self, message, shaken=False):
        """Returns the name of the frame that came back."""
        before, name = self._name, self._send(message)
        # After a damaged packet, the node may hold each picture until the next begins.
        names = (name, before) if getattr(message, "format", "") == "h264" else (name,)
        if shaken:
            self.counts["withheld until a keyframe"] += not self._answer(names, GLANCE)
        elif not self._answer(names, STALL / 10):
            self.counts["good frames unanswered"] += 1
            print(f"no answer to {name} on {self._camera.topic_name}: {self.counts}", flush=True)
            return self._send_until_answered(message)
        return name

    def _send_until_answered(self, message):
        names = []
        for _ in range(round(STALL / RESEND)):
            names.append(self._send(message))
            if name := self._answer(names, RESEND):
                return name
        sys.exit(f"the node stalled, after {self.counts}:\n{self.rig.log.read_text()[-3000:]}")

    def _answer(self, names, patience):
        """The first of these frames to come back, if any does in time."""
        deadline = time.monotonic() + patience
        while True:
            found = next((name for name in names if self._find("image", name)), None)
            if found or time.monotonic() >= deadline:
                return found
            self.rig.executor.spin_once(timeout_sec=GLANCE)

    def _find(self, output, name):
        return next((one for one in self._recent[output] if name in one[:64]), None)

    def _receive(self, output, packed):
        self.counts[output] += 1
        self._recent[output].appendleft(packed)


def waiting_datagrams(station):
    count = 0
    with contextlib.suppress(BlockingIOError):
        while station.recv(2048):
            count += 1
    return count


def run_laps(rig, station, arguments):
    """Returns the test scene as the new node gave it, each lap, and what went wrong."""
    soak = Soak(rig, arguments.lap, arguments.event_gap, arguments.seed)
    node, counts, began = psutil.Process(rig.process.pid), soak.counts, time.monotonic()
    first, laps, faults = soak.test_scene(), [], []
    print(
        "| Frames | Minutes | MB | Threads | Files | Test scene's differences |\n"
        + "|---" * 6
        + "|"
    )
    while counts["image"] < arguments.frames and time.monotonic() - began < 60 * arguments.minutes:
        before, scene = counts.copy(), soak.lap()
        megabytes = sum(one.memory_info().rss for one in (node, *node.children())) / 1e6
        laps.append(lap := Lap(megabytes, node.num_threads(), node.num_fds(), scene))
        print(
            f"| {counts['image']} | {(time.monotonic() - began) / 60:.1f} | {megabytes:.1f} |"
            f" {lap.threads} | {lap.files} | {np.round(differences(first, scene), 2)} |",
            flush=True,
        )
        counts["video datagrams"] += waiting_datagrams(station)
        for output in (*OUTPUTS, "video datagrams"):
            faults += [f"no {output} in lap {len(laps)}"] * (counts[output] == before[output])
        rig.statuses.clear()
    told = values(rig.status(""))
    print("Seen from outside:", dict(counts))
    print("By the node's own count:", {key: told[key] for key in told if "frames_" in key})
    print(
        f"CPU time: {sum(node.cpu_times()[:2]):.0f} s in the node, {time.process_time():.0f} here"
    )
    fates = sum(int(told[f"frames_{fate}"]) for fate in ("out", "dropped", "bad"))
    faults += ["frames are unaccounted for"] * (fates != int(told["frames_in"]))
    faults += ["a model or an output failed"] * (told["frames_failed"] != "0")
    faults += ["good frames went unanswered"] * bool(counts["good frames unanswered"])
    return first, laps, faults


def differences(first, last):
    return [np.abs(one - other).mean() for one, other in zip(first, last, strict=True)]


def judge(first, laps):
    warm_up = max(2, round(WARM_UP * len(laps)))
    if len(laps) <= warm_up:
        return [f"memory is judged only after more than {warm_up} laps"]
    # The lower of two, so that a passing peak cannot hide growth.
    warm = min(laps[warm_up - 1 : warm_up + 1], key=lambda lap: lap.megabytes)
    later = laps[warm_up:]
    growth = max(lap.megabytes for lap in later) / warm.megabytes - 1
    difference = max(differences(first, laps[-1].scene))
    print(f"Memory: {warm.megabytes:.0f} MB after the warm-up, and at most {growth:+.1%} later.")
    print(f"Test scene: {difference:.2f} levels from how it first came out.")
    checks = {
        "memory grew": growth >= MAX_GROWTH,
        "threads were left": min(lap.threads for lap in later[-3:]) > warm.threads,
        "files were left open": min(lap.files for lap in later[-3:]) > warm.files,
        "the test scene changed": difference > MAX_DIFFERENCE,
    }
    return [fault for fault, found in checks.items() if found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--minutes", type=float, default=np.inf, help="start no lap after this")
    parser.add_argument("--lap", type=int, default=20_000, help="frames between test scenes")
    parser.add_argument("--event-gap", type=int, default=200, help="mean frames between mishaps")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as station,
        Rig(Path(folder)) as rig,
    ):
        station.bind(("127.0.0.1", 0))
        rig.start(
            "monitor.enabled:=true",
            "monitor.cpu_budget:=0.02",
            f"video.url:=udp://127.0.0.1:{station.getsockname()[1]}",
            "video.bitrate:=100000",
        )
        first, laps, faults = run_laps(rig, station, arguments)
        faults += judge(first, laps)
        faults += ["it did not stop cleanly"] * (not rig.stops_cleanly(signal.SIGINT))
        if faults:
            sys.exit(f"{rig.log.read_text()[-3000:]}\nmissed: {'; '.join(faults)}")


if __name__ == "__main__":
    main()
