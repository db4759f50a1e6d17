"""`grade` against `replay` on a ten-minute bag."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from scaling import COLUMNS, command

from fruitprom_ros.camera.frame import SECOND, Depth, Frame
from fruitprom_ros.camera.photos import encode_photo
from fruitprom_ros.camera.transforms import pose_of
from fruitprom_ros.cli.options import print_table
from fruitprom_ros.inference import Detector
from fruitprom_ros.messages.sensors import camera_messages
from fruitprom_ros.recordings.writing import BagWriter, bag_types
from fruitprom_ros.rendering.renderer import Light, camera_pose, render
from fruitprom_ros.rendering.row import FRUIT_HEIGHT, RowPlan, grow_row
from fruitprom_ros.rendering.stills import INTRINSICS

FRAMES, RATE, STEP = 6000, 10, 0.03  # Hz, and m between frames
RENDERED = 150  # frames
JOBS = ("grade", "replay")


def write_drive(path: Path, frames: int) -> None:
    """JPEG with coarse depth, along one rendered stretch of row that comes again and again."""
    row, shots = grow_row(np.random.default_rng(0), RowPlan(RENDERED * STEP)), []
    for index in range(RENDERED):
        view = render(row, INTRINSICS, _pose(index), Light())
        shots.append((np.frombuffer(encode_photo(view.rgb), np.uint8), view.depth[2::4, 2::4]))
    with closing(BagWriter(path)) as bag:
        for index in range(frames):
            (jpeg, depth), stamp = shots[index % RENDERED], SECOND + index * SECOND // RATE
            frame = Frame(view.rgb[:1], stamp, intrinsics=INTRINSICS, depth=Depth(depth))
            messages = camera_messages(bag_types, frame)
            messages["image/compressed"] = bag_types("sensor_msgs/CompressedImage")(
                header=messages.pop("image").header, format="jpeg", data=jpeg
            )
            bag.write_transforms(stamp, [("odom", "camera", stamp, pose_of(_pose(index)))])
            for topic, message in messages.items():
                bag.write(f"/camera/{topic}", stamp, message)


def _pose(index: int) -> np.ndarray:
    return camera_pose(np.array([index * STEP, -0.65, FRUIT_HEIGHT]))


def main(folder: Path, frames: int = FRAMES) -> None:
    write_drive(folder / "bag", frames)
    Detector.load()  # compiles the model, if it has not been
    print_table(
        [f"{frames} frames", *COLUMNS],
        *([job, *command(job, folder / "bag", "--output", folder / job)] for job in JOBS),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
