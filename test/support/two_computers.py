"""A vehicle and a topside computer: two network namespaces, joined by a cable and to nothing else.

Run inside `NAMESPACES`, with JSON that gives each case's two environments. For each case, it prints
which of the vehicle's two programs, `plain` and `ours`, exchanged messages with the topside.
"""

import json
import os
import select
import subprocess
import sys
import time

NAMESPACES = ("unshare", "--map-root-user", "--net", "--mount")
VEHICLE, TOPSIDE = "192.0.2.1", "192.0.2.2"
PROGRAMS = ("plain", "ours")
PATIENCE, GRACE = 60, 1  # seconds: for what must connect, and then for what must not
# Each has its own shared memory, as a computer does.
BOOT = "mount -t tmpfs tmpfs /dev/shm && ip link set lo up"
AWAIT_CARRIER = "until ip link show tether | grep -q 'state UP'; do sleep 0.05; done"


def run_program(name):
    import rclpy
    from std_msgs.msg import String

    from uw_enhance_ros.runtime import dds

    if name == "ours":
        dds.apply_profile(reads_camera=True)
    rclpy.init(args=[])
    node = rclpy.create_node(name)
    if name == "topside":
        call = node.create_publisher(String, "call", 1)
        node.create_timer(0.05, lambda: call.publish(String()))
        node.create_subscription(String, "answer", lambda one: print(one.data, flush=True), 10)
    else:
        answer = node.create_publisher(String, "answer", 1)
        node.create_subscription(String, "call", lambda _: answer.publish(String(data=name)), 1)
        print("ready", flush=True)
    rclpy.spin(node)


def run_cases(cases):
    children = []

    def start(command, **options):
        children.append(subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, **options))
        return children[-1]

    def program(name, domain, settings, prefix=()):
        environment = {**os.environ, **settings, "ROS_DOMAIN_ID": str(domain)}
        return start([*prefix, sys.executable, __file__, "--as", name], env=environment).stdout

    try:
        other = start(
            ["unshare", "--net", "--mount", "sh", "-c", f"{BOOT} && echo && exec sleep 99"]
        )
        other.stdout.readline()
        there = ["nsenter", f"--target={other.pid}", "--net", "--mount"]
        cable = f"{BOOT} && ip link add tether type veth peer name tether netns {other.pid}"
        plug = "ip address add {}/24 dev tether && ip link set tether up"
        subprocess.run(["sh", "-c", f"{cable} && {plug.format(VEHICLE)}"], check=True)
        subprocess.run([*there, "sh", "-c", plug.format(TOPSIDE)], check=True)
        for side in ([], there):  # DDS passes over a link whose carrier the kernel has yet to see
            subprocess.run([*side, "sh", "-c", AWAIT_CARRIER], check=True)
        numbered = list(enumerate(cases))
        for output in [program(name, i, case[0]) for i, case in numbered for name in PROGRAMS]:
            output.readline()
        heard = {program("topside", i, case[1], there): set() for i, case in numbered}
        needed = [names for names, case in zip(heard.values(), cases, strict=True) if case[2]]
        end = limit = time.monotonic() + PATIENCE
        while time.monotonic() < end:
            for output in select.select(heard, [], [], 0.1)[0]:
                heard[output].update(output.readline().decode().split())
            if not all(needed) or any(len(names) == 1 for names in heard.values()):
                end = min(limit, time.monotonic() + GRACE)
        print(json.dumps([sorted(names) for names in heard.values()]))
    finally:
        for child in children:
            child.kill()


if __name__ == "__main__":
    if sys.argv[1] == "--as":
        run_program(sys.argv[2])
    else:
        run_cases(json.loads(sys.argv[1]))
