"""A camera's messages to Frames. Geometry is checked here, for the live node and for bags alike."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.camera_info import CameraInfo
from fruitprom_ros.camera.encodings import decode_colour, decode_depth
from fruitprom_ros.camera.frame import SECOND, Depth, Frame
from fruitprom_ros.camera.intrinsics import Intrinsics, same_shape
from fruitprom_ros.camera.optical_frame import optical_frame
from fruitprom_ros.camera.registration import register
from fruitprom_ros.camera.stamps import StampCheck, stamp_of
from fruitprom_ros.camera.synchroniser import MAX_OFFSET, DepthQueue, InfoQueue
from fruitprom_ros.camera.transforms import MissingTransform, TransformTree
from fruitprom_ros.errors import InputError, blaming

TRANSPORTS = ("/compressed", "/compressedDepth")

_intrinsics = lru_cache(8)(CameraInfo.intrinsics)


class Feed:
    """Holds the latest of everything that goes with a colour image."""

    def __init__(
        self, transforms: TransformTree, depth_queue_length: int, max_offset: int = MAX_OFFSET
    ) -> None:
        self.transforms = transforms
        self.depths: DepthQueue[Any] = DepthQueue(depth_queue_length, max_offset)
        self.has_depth = False
        self.infos, self.depth_infos = (InfoQueue(2 * depth_queue_length) for _ in range(2))
        self.image_topic = self.depth_topic = ""
        self._image_stamps, self._depth_stamps = StampCheck(), StampCheck()
        self._optical_frames: dict[str, tuple[object, str]] = {}  # by stream, with what gave it

    def add_depth(self, message: Any) -> None:
        self.has_depth, stamp = True, stamp_of(message.header)
        self._depth_stamps.add(stamp)
        self.depths.add(stamp, message)

    def frame(self, image: Any) -> Frame:
        """The colour alone. Raises InputError if it cannot be read."""
        self._image_stamps.add(stamp := stamp_of(image.header))
        problem = self._image_stamps.problem and f"the images' stamps {self._image_stamps.problem}"
        return Frame(decode_colour(image), stamp, image.header.frame_id, stamp_problem=problem)

    def with_depth(self, frame: Frame) -> Frame:
        """Never fails: a frame that gets no depth says why."""
        if not self.has_depth:
            return frame
        carried, frame = frame.frame_id, replace(frame, has_depth=True)
        info, depth_info = self.infos.at(frame.stamp), self.depth_infos.at(frame.stamp)
        try:
            # First, so that a frame keeps its name whether or not it gets depth.
            frame = replace(frame, frame_id=self._optical_frame(carried, "colour", info))
            message = self._depth_message(frame)
            intrinsics = self._colour_intrinsics(frame, carried, info)
            depth = self._as_seen_by(intrinsics, frame, carried, message, depth_info)
        except InputError as error:
            return replace(frame, depth_problem=str(error))
        return replace(frame, intrinsics=intrinsics, depth=depth)

    def _optical_frame(self, frame_id: str, stream: str, info: Any) -> str:
        info_frame = info.header.frame_id if info else ""
        key = (frame_id, info_frame, self.transforms.static_changes)
        if self._optical_frames.get(stream, (None,))[0] != key:
            name = optical_frame(frame_id, self.transforms, stream, info_frame)
            self._optical_frames[stream] = (key, name)
        return self._optical_frames[stream][1]

    def _depth_message(self, frame: Frame) -> Any:
        if frame.stamp_problem:
            raise InputError(frame.stamp_problem)
        if not self.depths:
            raise InputError("no depth has arrived")
        if (message := self.depths.match(frame.stamp)) is None:
            if self._depth_stamps.problem:
                raise InputError(f"the depth images' stamps {self._depth_stamps.problem}")
            offset = self.depths.offset(frame.stamp) / SECOND
            raise InputError(
                f"no depth stamp matches the image's: the nearest is {abs(offset):.3f} s "
                f"{'older' if offset > 0 else 'newer'}"
            )
        return message

    def _colour_intrinsics(self, frame: Frame, carried: str, message: Any) -> Intrinsics:
        if message is None:
            raise InputError("no camera info has arrived")
        info = CameraInfo.of(message)
        if info.frame_id not in ("", carried, frame.frame_id) and self._is_elsewhere(info, frame):
            raise InputError(
                f"the camera info is for {info.frame_id!r}, but the images are from {carried!r}"
            )
        return _intrinsics(info, frame.rgb.shape[1::-1], _is_rectified(self.image_topic))

    def _is_elsewhere(self, info: CameraInfo, frame: Frame) -> bool:
        """Whether it is another camera's. Many drivers merely fill in some other name."""
        if "optical" not in info.frame_id:
            return False
        try:
            pose = self.transforms.lookup(frame.frame_id, info.frame_id, frame.stamp)
        except MissingTransform:
            return False
        return not _is_identity(pose)

    def _as_seen_by(
        self, colour: Intrinsics, frame: Frame, carried: str, message: Any, depth_info: Any
    ) -> Depth:
        with blaming("depth"):
            depth = decode_depth(message)
        size, depth_frame = depth.values.shape[::-1], message.header.frame_id
        is_its_own = depth_info and depth_info.header.frame_id == depth_frame
        if depth_frame in (carried, frame.frame_id):
            to_colour = np.eye(4)
        else:
            depth_frame = self._optical_frame(depth_frame, "depth", depth_info)
            with blaming("depth is not registered to the colour image"):
                to_colour = self.transforms.lookup(frame.frame_id, depth_frame, frame.stamp)
        may_be_registered = _is_identity(to_colour) and same_shape(
            size, (colour.width, colour.height)
        )
        if not is_its_own:
            if may_be_registered:
                return depth
            raise InputError(
                "depth is not registered to the colour image: it has another frame or shape, and "
                "no camera info of its own"
            )
        with blaming("depth"):
            own = _intrinsics(CameraInfo.of(depth_info), size, _is_rectified(self.depth_topic))
        if may_be_registered and _same_view(own, colour):
            return depth
        return register(depth, own, to_colour, colour)


def base_topic(topic: str) -> str:
    """'/camera/image/compressed' -> '/camera/image'."""
    return next((topic.removesuffix(end) for end in TRANSPORTS if topic.endswith(end)), topic)


def info_topic(image_topic: str) -> str:
    """By image_transport's convention, an image's camera info is its sibling."""
    return f"{base_topic(image_topic).rpartition('/')[0]}/camera_info"


def _is_rectified(topic: str) -> bool:
    """By convention, as in 'image_rect_color' and in ZED's 'color/rect/image'."""
    *_, folder, name = f"//{base_topic(topic)}".split("/")
    return "rect" in name or folder == "rect"


def _is_identity(pose: Array) -> bool:
    return bool(np.abs(pose - np.eye(4)).max() < 1e-4)


def _same_view(first: Intrinsics, second: Intrinsics) -> bool:
    a, b = (each.matrix[:2] / [[each.width], [each.height]] for each in (first, second))
    return bool(np.abs(a - b).max() < 0.004)
