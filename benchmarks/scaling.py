"""Time and peak memory of each command, at a usual size and at ten times it."""

import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.camera.transforms import TransformTree
from fruitprom_ros.cli.options import print_table
from fruitprom_ros.evaluation.report.page import Report
from fruitprom_ros.evaluation.report.rows import ReportRows
from fruitprom_ros.fruits import Detections
from fruitprom_ros.inference import Detector
from fruitprom_ros.inference.perception import perceive
from fruitprom_ros.maturity import TOMATO_SCALE
from fruitprom_ros.planning import Planner, PlannerSettings
from fruitprom_ros.recordings.writing import BagWriter, VideoWriter
from fruitprom_ros.rendering.drawing import thumbnail
from fruitprom_ros.simulation.benchmark import bench_frame, race
from fruitprom_ros.training.rendered import rendered_dataset

FRAMES, PHOTOS = 100, 50  # the usual sizes
PERIOD = SECOND // 30
COLUMNS = ("s", "CPU s", "peak MB")
_USAGE_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)
"""


def command(*arguments: object) -> list[float]:
    """The COLUMNS. Linux counts a parent's memory into its child's, hence a small parent."""
    started = time.perf_counter()
    line = [sys.executable, "-m", "fruitprom_ros.cli", *map(str, arguments)]
    usage = subprocess.check_output([sys.executable, "-c", _USAGE_OF_CHILD, *line])
    return [time.perf_counter() - started, *map(float, usage.split())]


def make_inputs(folder: Path, times: int) -> None:
    """The camera sees 50 fruit, and every 30 frames has moved on to 50 more."""
    frame = bench_frame(1280, 720, 50)
    with (
        closing(BagWriter(folder / "bag")) as bag,
        closing(VideoWriter(folder / "row.mp4", 30)) as video,
    ):
        for index in range(times * FRAMES):
            stamp = SECOND + index * PERIOD
            bag.write_frame(
                replace(frame, stamp=stamp),
                [("odom", "camera", stamp, [index // 30, 0, 0, 0, 0, 0, 1])],
            )
            video.write(frame.rgb)
    rendered_dataset(folder / "photos", times * PHOTOS, TOMATO_SCALE, seed=5)


def commands(folder: Path) -> dict[str, list[object]]:
    photos, bag = folder / "photos", folder / "bag"
    train = ["train", "--from", "tomato", "--set", "steps=50", "--output", folder / "run"]
    return {
        f"detect, {PHOTOS} photos at 480p": ["detect", photos],
        f"detect, video of {FRAMES} frames at 720p": ["detect", folder / "row.mp4"],
        f"detect, bag of {FRAMES} raw frames at 720p": ["detect", bag],
        "replay, that bag with depth": ["replay", bag, "--output", folder / "replay"],
        f"evaluate, {PHOTOS} photos": ["evaluate", "--data", photos],
        f"train, 50 steps on {PHOTOS} photos": [*train, "--data", photos],
    }


def report(folder: Path, detector: Detector, count: int) -> list[float]:
    """Seconds, CPU seconds and the file's MB."""
    rgb, gates = bench_frame(1280, 720, 50).rgb, detector.card.thresholds[0]
    fruits = detector(rgb)[np.arange(count) % 50]
    fruit = ReportRows.of(
        fruits.alpha,
        fruits.beta,
        gates,
        ["id"] * count,
        [thumbnail(rgb, box) for box in fruits.boxes],
    )
    started, cpu_started = time.perf_counter(), time.process_time()
    Report("row", detector.card.scale, gates, fruit, {}).write(folder / "report.html")
    times = time.perf_counter() - started, time.process_time() - cpu_started
    return [*times, (folder / "report.html").stat().st_size / 1e6]


def planner_update(detections: Detections, mapped: int) -> float:
    """ms, with `detections` in view and `mapped` fruit along the row."""
    planner, stamp = Planner(PlannerSettings(fixed_frame="odom"), TransformTree()), SECOND

    def step(x: float) -> None:
        nonlocal stamp
        stamp += PERIOD
        planner.step(
            replace(detections, stamp=stamp), [("odom", "camera", stamp, [x, 0, 0, 0, 0, 0, 1])]
        )

    x = 0.0
    while len(planner.snapshot.tracks) + planner.snapshot.far_away < mapped:
        x += 0.8
        for _ in range(PlannerSettings.confirm_frames):
            step(x)
    return race({"": partial(step, x)}, 1)[""]["median_ms"]


def main() -> None:
    detector = Detector.load()
    sizes = [
        (640, 480, 0),
        (640, 480, 50),
        (1280, 720, 0),
        (1280, 720, 50),
        (1280, 720, 300),
        (3840, 2160, 50),
        (3840, 2160, 300),
    ]
    jobs = {f"{w}x{h}, {n} fruit": partial(detector, bench_frame(w, h, n).rgb) for w, h, n in sizes}
    print_table(
        ["Detector", "ms"], *([name, each["median_ms"]] for name, each in race(jobs, 1).items())
    )
    detections = perceive(detector, bench_frame(1280, 720, 100))
    print_table(
        ["fruit mapped, with 100 in view", "ms"],
        *([n, planner_update(detections, n)] for n in (1000, 10_000, 45_000)),
    )

    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            make_inputs(folder := Path(scratch), times)
            print_table(
                [f"at {times}x the size", *COLUMNS],
                *([name, *command(*line)] for name, line in commands(folder).items()),
                ["report, 1,000 fruit (MB of file)", *report(folder, detector, 1000 * times)],
            )


if __name__ == "__main__":
    main()
