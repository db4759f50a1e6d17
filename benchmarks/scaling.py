"""Time and peak memory of each command, at a usual size and at ten times it."""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from whole_jobs import write_drive

from fruitprom_ros.cli.options import print_table
from fruitprom_ros.inference import Detector
from fruitprom_ros.maturity import TOMATO_SCALE
from fruitprom_ros.recordings.writing import VideoWriter
from fruitprom_ros.training.rendered import rendered_dataset

FRAMES, FRUIT, PHOTOS = 200, 20, 50  # the usual sizes
COLUMNS = ("s", "CPU s", "peak MB")
_USAGE_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)
"""


def command(*arguments: object) -> list[float]:
    """The COLUMNS. Linux counts a parent's memory into its child's, hence a small parent."""
    started = time.perf_counter()
    line = [sys.executable, "-m", "fruitprom_ros.cli", *map(str, arguments)]
    usage = subprocess.check_output([sys.executable, "-c", _USAGE_OF_CHILD, *line])
    return [time.perf_counter() - started, *map(float, usage.split())]


def jobs(folder: Path, times: int) -> dict[str, list[object]]:
    """Write their inputs, and return each command by its name."""
    bag, video, frames = folder / "bag", folder / "row.mp4", times * FRAMES
    with closing(VideoWriter(video, 30)) as writer:
        for frame in islice(cycle(write_drive(bag, frames, FRUIT)), frames):
            writer.write(frame.rgb)
    photos = folder / "photos"
    rendered_dataset(photos / "0", PHOTOS, TOMATO_SCALE, seed=5)
    for copy in range(1, times):
        shutil.copytree(photos / "0", photos / str(copy))
    data = [part for copy in range(times) for part in ("--data", photos / str(copy))]
    return {
        f"replay, {frames} raw 720p frames with depth": ["replay", bag, "--output", folder / "run"],
        f"detect, {frames} frames of that bag": ["detect", bag],
        f"detect, {frames} frames of 720p video": ["detect", video],
        f"detect, {times * PHOTOS} photos": ["detect", photos],
        f"evaluate, {times * PHOTOS} photos": ["evaluate", *data, "--output", folder / "report"],
    }


def main() -> None:
    Detector.load()  # compiles the model, if it has not been
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            lines = jobs(Path(scratch), times)
            print_table(["", *COLUMNS], *([name, *command(*line)] for name, line in lines.items()))


if __name__ == "__main__":
    main()
