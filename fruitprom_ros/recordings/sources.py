"""Anything that holds frames: a photo, a folder of them, a video or a bag."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2

from fruitprom_ros.camera.frame import SECOND, Frame
from fruitprom_ros.camera.photos import decode_photo, is_photo
from fruitprom_ros.datasets.layout import Folder
from fruitprom_ros.errors import InputError
from fruitprom_ros.limits import check_image_size

BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".mcap.zstd", ".db3.zstd", ".bag.active")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts")


@dataclass(frozen=True)
class Unreadable:
    source: str
    stamp: int
    why: str


class Recording(Protocol):
    total: int | None  # frames, if that is known before reading them
    notes: list[str]  # for the user, complete once the frames have been read

    def __iter__(self) -> Iterator[Frame | Unreadable]: ...


def open_recording(path: Path, image_topic: str = "") -> Recording:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if bag_files(path):
        from fruitprom_ros.recordings.bag_frames import BagFrames  # rosbags is an extra

        return BagFrames(path, image_topic, with_depth=False)
    return Video(path) if path.suffix.lower() in VIDEO_SUFFIXES else Photos(path)


def bag_files(path: Path) -> list[Path]:
    """A bag's storage files in the order that they were written. metadata.yaml is not needed."""
    folder = path.parent if path.name == "metadata.yaml" else path
    candidates = folder.iterdir() if folder.is_dir() else [path]
    files = [f for f in candidates if f.name.lower().endswith(BAG_SUFFIXES) and f.name[0] != "."]
    unpacked = {f"{file}.zstd" for file in files}  # rosbag2 leaves both after playing
    return sorted(
        (f for f in files if str(f) not in unpacked),
        key=lambda f: (len(f.name.split(".")[0]), f.name),
    )


class Photos:
    """In name order, stamped a second apart."""

    def __init__(self, path: Path) -> None:
        files = Folder(path).files if path.is_dir() else [path]
        self.paths = list(filter(is_photo, files)) if path.is_dir() else files
        if not self.paths:
            raise InputError(f"{path}: holds no photos and no bag")
        self.total: int | None = len(self.paths)
        strays = len(files) - len(self.paths)
        self.notes = [f"Skipped {strays} files that are not photos."] if strays else []

    def __iter__(self) -> Iterator[Frame | Unreadable]:
        for index, path in enumerate(self.paths):
            try:
                yield Frame(decode_photo(path.read_bytes()), index * SECOND, source=str(path))
            except (InputError, OSError) as error:
                yield Unreadable(str(path), index * SECOND, getattr(error, "strerror", str(error)))


class Video:
    def __init__(self, path: Path) -> None:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # we say what went wrong ourselves
        self.path, self._capture = path, cv2.VideoCapture(str(path.resolve()))
        if not self._capture.isOpened():
            raise InputError(f"{path}: not a video that can be read")
        check_image_size(
            *(
                int(self._capture.get(p))
                for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
            )
        )
        self.total: int | None = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Frame | Unreadable]:
        count = 0
        while (bgr := self._capture.read()[1]) is not None:
            stamp = round(self._capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
            yield Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), stamp, source=str(self.path))  # type: ignore[arg-type]
            count += 1
        if self.total and count < 0.98 * self.total:
            self.notes.append(f"{self.path} ends after {count} of its {self.total} frames.")
