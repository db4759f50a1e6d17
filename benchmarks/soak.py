"""Half an hour at 30 Hz and 720p, with faults and hazards: `make soak`, or soak.py [MINUTES].

The nodes are killed only in the first third, so that the rest shows whether their memory grows.
"""

import itertools
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import harness
import numpy as np
import psutil
import rclpy
from fruitprom_ros.msg import FruitArray, HarvestPlan
from fruitprom_ros.srv import ReportPick
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from soak_camera import HAZARDS, USUAL, run_camera
from soak_logbook import FRAMES_ALLOWED, Logbook
from std_msgs.msg import Header, String

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.camera.stamps import stamp_of
from fruitprom_ros.cli.options import print_table
from fruitprom_ros.inference import Detector
from fruitprom_ros.messages.common import time_message
from fruitprom_ros.nodes.running import ros_types, tune_dds

RECOVERY_LIMIT, GROWTH_LIMIT = 2.0, 0.05


class Soak:
    def __init__(self) -> None:
        self.node, self.executor = rclpy.create_node("soak"), SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.logbook, self.offset, self.crashes = Logbook(), 0, 0
        self.latest_frame = self.latest_pick = 0  # stamps
        self.latest_plan = HarvestPlan()
        self.recoveries: dict[str, list[float]] = defaultdict(list)
        self.clock = self.node.create_publisher(Clock, "/clock", 1)
        self.scenes = self.node.create_publisher(String, "scene", 1)
        self.reports = self.node.create_client(ReportPick, "report_pick")
        self.node.create_timer(0.02, self.tick)
        self.node.create_subscription(HarvestPlan, "harvest_plan", self.on_plan, 100)
        self.node.create_subscription(Header, "shown", self.on_frame, 100)
        self.starters: dict[str, Callable[[], subprocess.Popen[bytes]]] = {
            "camera": lambda: harness.start(__file__, "camera", use_sim_time=True),
            "detector": lambda: harness.start_ours("detector", use_sim_time=True),
            "planner": lambda: harness.start_ours("planner", use_sim_time=True, fixed_frame="odom"),
        }
        self.processes = {name: start() for name, start in self.starters.items()}

    def now(self) -> int:
        return time.time_ns() + self.offset

    def tick(self) -> None:
        self.clock.publish(Clock(clock=time_message(ros_types, now := self.now())))
        self.logbook.ticks.append((time.time_ns(), now))

    def on_frame(self, shown: Header) -> None:
        self.latest_frame = stamp_of(shown)
        self.logbook.scenes[self.latest_frame] = shown.frame_id

    def on_plan(self, plan: HarvestPlan, info: dict[str, int]) -> None:
        picks = [(t.position.x, t.position.y, t.position.z) for t in plan.targets if t.action]
        self.latest_plan, stamp = plan, stamp_of(plan.header)
        self.logbook.plans.append((info["source_timestamp"], stamp, np.reshape(picks, (-1, 3))))
        if picks:
            self.latest_pick = stamp

    def spin(self, seconds: float, until: Callable[[], bool] = lambda: False) -> float:
        started = time.monotonic()
        while time.monotonic() < started + seconds and not until():
            self.executor.spin_once(0.02)
        return time.monotonic() - started

    def recover(self, fault: str) -> None:
        """Time from the next good frame to a PICK that rests on a frame since then."""
        since = self.now()
        self.spin(30, lambda: since < self.latest_frame <= self.now())
        self.recoveries[fault].append(self.spin(30, lambda: since < self.latest_pick <= self.now()))
        for name, process in self.processes.items():
            if process.poll() is not None:
                self.crashes += 1
                self.processes[name] = self.starters[name]()

    def kill(self, name: str) -> None:
        self.processes[name].kill()
        self.processes[name].wait()
        self.spin(3)
        self.processes[name] = self.starters[name]()

    def corrupt(self) -> None:
        self.processes["camera"].send_signal(signal.SIGUSR1)
        self.spin(3)
        self.processes["camera"].send_signal(signal.SIGUSR1)

    def stage(self, hazard: str) -> None:
        """Until the planner has had twice the frames that it is allowed."""
        if hazard == "fruit taken":  # one of them by our own arm
            for target in self.latest_plan.targets[:1]:
                for outcome in (ReportPick.Request.STARTED, ReportPick.Request.PICKED):
                    self.reports.call_async(ReportPick.Request(id=target.id, outcome=outcome))
        self.show(hazard, 2 * FRAMES_ALLOWED)
        self.show(USUAL, 1)

    def show(self, scene: str, frames: int) -> None:
        self.scenes.publish(String(data=scene))
        since = len(self.logbook.plans)
        self.spin(30, lambda: self.logbook.frames_of(scene, since) >= frames)

    def jump(self, seconds: int) -> None:
        self.offset += seconds * SECOND

    def stall(self) -> None:
        subscriber = harness.start(__file__, "subscriber")
        self.spin(4)
        subscriber.send_signal(signal.SIGSTOP)
        self.spin(5)
        self.recover("subscriber stalled")
        subscriber.kill()
        subscriber.wait()

    def memory(self) -> dict[str, float]:
        return {
            name: psutil.Process(self.processes[name].pid).memory_info().rss / 1e6
            for name in ("detector", "planner")
        }

    def run(self, minutes: float) -> bool:
        faults: dict[str, Callable[[], None]] = {
            "camera killed": lambda: self.kill("camera"),
            "corrupt frames": self.corrupt,
            "clock back 100 s": lambda: self.jump(-100),
            "clock forward 100 s": lambda: self.jump(100),
            "stalled subscriber killed": self.stall,
            **{hazard: partial(self.stage, hazard) for hazard in HAZARDS},
        }
        kills = {f"{name} killed": lambda n=name: self.kill(n) for name in ("detector", "planner")}
        self.spin(60, lambda: self.latest_pick > 0)
        started = time.monotonic()
        for share, due in ((1 / 3, kills | faults), (1 / 2, faults), (1, faults)):
            warm = self.memory()
            for name, fault in itertools.cycle(due.items()):
                if time.monotonic() > started + share * minutes * 60:
                    break
                fault()
                self.recover(name)
                self.spin(min(minutes / 3, 10))

        end, plans = self.memory(), len(self.logbook.plans)
        print_table(
            ["fault", "times", "worst recovery (s)"],
            *([n, len(t), max(t)] for n, t in self.recoveries.items()),
        )
        print_table(["MB", "half-way", "end"], *([name, warm[name], end[name]] for name in end))
        stale = dict(self.logbook.stale_picks())
        print(
            f"{plans} plans ({plans / (time.monotonic() - started):.1f} Hz), {self.crashes} crashes"
        )
        print(f"Stale picks: {stale or 'none'}")
        recovered = max(map(max, self.recoveries.values())) < RECOVERY_LIMIT
        flat = all(end[name] < (1 + GROWTH_LIMIT) * warm[name] for name in end)
        return recovered and flat and not (stale or self.crashes)


def run_subscriber(node: Any) -> None:
    for kind, topic in (
        (FruitArray, "fruits"),
        (HarvestPlan, "harvest_plan"),
        (Image, "annotated_image"),
    ):
        node.create_subscription(kind, topic, lambda _: None, 10)
    rclpy.spin(node)


if __name__ == "__main__":
    tune_dds()
    rclpy.init()
    role = sys.argv[1] if sys.argv[1:] else "30"
    if role in ("camera", "subscriber"):
        {"camera": run_camera, "subscriber": run_subscriber}[role](rclpy.create_node(role))
    Detector.load(device="cpu")  # to warm the cache
    soak = Soak()
    try:
        sys.exit(0 if soak.run(float(role)) else "The soak failed.")
    finally:
        for each in soak.processes.values():
            each.kill()
