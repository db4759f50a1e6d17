"""`grade` against `replay` on a ten-minute bag, and `evaluate` at one and ten times its size."""

import shutil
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
from fruitprom_ros.maturity import TOMATO_SCALE
from fruitprom_ros.messages.sensors import camera_messages
from fruitprom_ros.recordings.writing import BagWriter, bag_types
from fruitprom_ros.rendering.renderer import Light, camera_pose, render
from fruitprom_ros.rendering.row import FRUIT_HEIGHT, RowPlan, grow_row
from fruitprom_ros.rendering.stills import INTRINSICS
from fruitprom_ros.training.rendered import rendered_dataset

FRAMES, RATE, STEP = 6000, 10, 0.03  # Hz, and m between frames
RENDERED, PHOTOS = 150, 50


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
    rendered_dataset(folder / "0", PHOTOS, TOMATO_SCALE, seed=5)
    copies = [shutil.copytree(folder / "0", folder / str(index)) for index in range(1, 11)]
    data = [part for copy in copies for part in ("--data", copy)]
    command("evaluate", *data[:2])  # compiles the model, if it has not been
    jobs = {
        f"grade, {frames} frames": ["grade", folder / "bag"],
        f"replay, {frames} frames": ["replay", folder / "bag"],
        f"evaluate, {PHOTOS} photos": ["evaluate", *data[:2]],
        f"evaluate, {10 * PHOTOS} photos": ["evaluate", *data],
    }
    rows = ([name, *command(*job, "--output", folder / name)] for name, job in jobs.items())
    print_table(["", *COLUMNS], *rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
