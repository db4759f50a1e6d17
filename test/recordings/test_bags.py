import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from support.bags import image, write_bag, write_messages, write_ros1
from support.scenes import PERIOD, START, slide

from fruitprom_ros.camera.frame import Frame
from fruitprom_ros.errors import InputError
from fruitprom_ros.messages.sensors import jpeg_message
from fruitprom_ros.recordings.bag_frames import BagFrames
from fruitprom_ros.recordings.recording import Unreadable
from fruitprom_ros.recordings.sources import open_recording
from fruitprom_ros.recordings.writing import bag_types

STAMPS = [START + index * PERIOD for index in range(12)]
PIXELS = np.random.default_rng(0).integers(0, 256, (12, 300, 400, 3), np.uint8)
MESSAGES = [
    ("/image", stamp, image(stamp, pixels)) for stamp, pixels in zip(STAMPS, PIXELS, strict=True)
]


def without_metadata(bag):
    (bag / "metadata.yaml").unlink()
    return bag


def humble(path):
    bag = write_messages(path, MESSAGES, "SQLITE3")
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database:
        database.execute("DROP TABLE message_definitions")
    return bag


def split(path):
    path.mkdir()
    for index, message in enumerate(MESSAGES):  # so that 10 must come after 9
        part = write_messages(path.with_name(f"part{index}"), [message])
        shutil.move(next(part.glob("*.mcap")), path / f"bag_{index}.mcap")
    return path


FORMS = {
    "mcap": lambda path: write_messages(path, MESSAGES),
    "sqlite3": lambda path: write_messages(path, MESSAGES, "SQLITE3"),
    "ROS 1": lambda path: write_ros1(path.with_suffix(".bag"), MESSAGES),
    "zstd file": lambda path: write_messages(path, MESSAGES, "SQLITE3", "FILE"),
    "zstd messages": lambda path: write_messages(path, MESSAGES, "SQLITE3", "MESSAGE"),
    "zstd chunks": lambda path: write_messages(path, MESSAGES, "MCAP", "STORAGE"),
    "the file inside": lambda path: next(write_messages(path, MESSAGES).glob("*.mcap")),
    "no metadata": lambda path: without_metadata(write_messages(path, MESSAGES, "SQLITE3")),
    "Humble": humble,
    "split": split,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_bag_gives_the_same_frames(tmp_path, form):
    recording = open_recording(FORMS[form](tmp_path / "my bag é"))
    frames = list(recording)
    assert [frame.stamp for frame in frames] == STAMPS
    assert (np.array([frame.rgb for frame in frames]) == PIXELS).all()
    assert (recording.total, recording.notes) == (12, [])


@pytest.mark.parametrize("form", ["mcap", "sqlite3", "ROS 1", "zstd chunks", "zstd file"])
def test_a_bag_cut_off_by_a_power_loss_is_read_up_to_the_cut(tmp_path, form):
    bag = FORMS[form](tmp_path / "bag")
    file = max(without_metadata(bag).iterdir()) if bag.is_dir() else bag
    file.write_bytes(file.read_bytes()[: int(0.85 * file.stat().st_size)])
    recording = open_recording(bag)
    stamps = [frame.stamp for frame in recording]
    assert len(stamps) >= 6
    assert stamps == STAMPS[: len(stamps)]
    assert f"after the message recorded at {stamps[-1] / 1e9:.3f} s" in recording.notes[0]


def test_frames_come_in_stamp_order_and_a_corrupt_one_is_named(tmp_path):
    messages = [
        (topic, time, MESSAGES[index ^ 1][2]) for index, (topic, time, _) in enumerate(MESSAGES)
    ]
    frames = list(
        BagFrames(
            write_messages(
                tmp_path / "bag", [*messages, ("/image", STAMPS[-1] + 1, b"\0\1\0\0junk")]
            )
        )
    )
    assert [frame.stamp for frame in frames if isinstance(frame, Frame)] == STAMPS
    assert ["corrupt" in frame.why for frame in frames if isinstance(frame, Unreadable)] == [True]


def test_each_frame_of_a_camera_that_zooms_has_its_own_focal_length(tmp_path):
    frames = [
        replace(frame, intrinsics=replace(frame.intrinsics, fx=focal, fy=focal))
        for focal, (frame, _) in zip(range(600, 720, 10), slide(), strict=True)
    ]
    bag = write_bag(tmp_path / "bag", [(frame, []) for frame in frames])
    assert [frame.intrinsics.fx for frame in BagFrames(bag)] == list(range(600, 720, 10))


def test_the_one_colour_topic_is_chosen_and_two_are_listed(tmp_path):
    colour, infrared = MESSAGES[0][2], image(START, PIXELS[0])
    infrared.encoding = "mono8"
    messages = [
        ("/left/image", START, colour),
        ("/left/image/compressed", START, jpeg_message(bag_types, colour.header, PIXELS[0])),
        ("/left/infrared", START, infrared),
        ("/left/depth", START, image(START, np.ones((3, 4), np.uint16))),
    ]
    topics = BagFrames(write_messages(tmp_path / "one", messages)).topics
    assert (topics.image, topics.depth) == ("/left/image", "/left/depth")

    two = write_messages(tmp_path / "two", [*messages, ("/right/image", START, colour)])
    with pytest.raises(InputError, match="--image-topic: /left/image, /right/image"):
        BagFrames(two)
    assert BagFrames(two, "right/image").topics.image == "/right/image"
    with pytest.raises(InputError, match="needs colour"):
        BagFrames(write_messages(tmp_path / "grey", messages[2:]))


def test_depth_and_transforms_come_with_their_frames(slide_bag):
    frames = BagFrames(slide_bag)
    assert (frames.root_frame(), frames.rate()) == ("odom", 10)
    assert all(frame.depth and frame.intrinsics for frame in frames)


def test_what_is_no_bag_is_refused(tmp_path):
    (tmp_path / "empty.mcap").touch()
    with pytest.raises(InputError, match="no message that can be read"):
        BagFrames(tmp_path / "empty.mcap")


@pytest.mark.parametrize(("stamp", "cause"), [(0, "are zero"), (START, "do not advance")])
def test_stamps_that_tell_no_time_give_way_to_the_time_of_recording(tmp_path, stamp, cause):
    messages = [("/image", time, image(stamp, PIXELS[0])) for time in STAMPS]
    recording = open_recording(write_messages(tmp_path / "bag", messages))
    assert [frame.stamp for frame in recording] == STAMPS
    assert f"The stamps on /image {cause}" in recording.notes[0]


def test_a_period_thins_the_frames_out(tmp_path):
    recording = open_recording(write_messages(tmp_path / "bag", MESSAGES), period=0.5)
    assert [frame.stamp for frame in recording] == STAMPS[::5]
