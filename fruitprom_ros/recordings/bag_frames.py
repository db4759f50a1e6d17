"""A bag's frames in stamp order, each with its depth and the transforms that came before it."""

import bisect
import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from fruitprom_ros.camera.feed import Feed
from fruitprom_ros.camera.frame import SECOND, Frame
from fruitprom_ros.camera.optical_frame import optical_frame
from fruitprom_ros.camera.stamps import FROZEN_AFTER, StampCheck, stamp_of
from fruitprom_ros.camera.transforms import Transform, TransformTree
from fruitprom_ros.errors import InputError
from fruitprom_ros.messages.sensors import read_tf
from fruitprom_ros.recordings.bag import Bag
from fruitprom_ros.recordings.mapped_file import is_mapped
from fruitprom_ros.recordings.realsense import ViewerBag
from fruitprom_ros.recordings.recording import Throttle, Unreadable
from fruitprom_ros.recordings.storage import Record
from fruitprom_ros.recordings.topics import find_topics

LOOK_AHEAD = SECOND // 2  # for depth and transforms that were recorded after their image
_MAX_HELD = 48  # images
_TREE_IS_COMPLETE_AFTER = 5 * SECOND


class BagFrames:
    def __init__(
        self,
        path: Path,
        image_topic: str = "",
        depth_topic: str = "",
        with_depth: bool = True,
        period: float = 0,
    ) -> None:
        """Iterating gives one frame in each `period` seconds. 0 is all."""
        bag = Bag(path)
        self.bag = ViewerBag(path) if ViewerBag.recorded(bag) else bag
        self.topics = find_topics(self.bag, image_topic, depth_topic, with_depth)
        self.total = None if period else self.bag.topics[self.topics.image].count
        self._period = period * SECOND
        self._stamp_notes = [
            f"The stamps on {topic} {problem}, so the time of recording was used. Positions are "
            "then off while the camera moves, and the live nodes would pick nothing."
            for topic in (self.topics.image, self.topics.depth)
            if topic and (problem := self._stamp_problem(topic))
        ][:1]
        self.notes = self._stamp_notes

    def __iter__(self) -> Iterator[Frame | Unreadable]:
        return (frame for frame, _ in self.with_transforms(Throttle(self._period).admits))

    def rate(self) -> float:
        """Of the first images, in Hz."""
        times = [record.time for record in islice(self.bag.records([self.topics.image]), 30)]
        periods = [b - a for a, b in pairwise(times) if b > a]
        return SECOND / statistics.median(periods) if periods else 1.0

    def are_free_to_read(self) -> bool:
        """Whether the images need neither copying nor decompressing."""
        topics = filter(None, (self.topics.image, self.topics.depth))
        firsts = (next(self.bag.records([topic])) for topic in topics)
        return all(each.type.endswith("/Image") and is_mapped(each.data) for each in firsts)

    def root_frame(self) -> str:
        """The top of the camera's transform tree, or empty if nothing leads to the camera."""
        tree, start, frame_id = TransformTree(), None, self.topics.frame_id
        counts = [self.bag.topics[topic].count for topic in self.topics.transforms]
        most = None if None in counts else sum(filter(None, counts))  # to read no further
        for record in islice(self.bag.records(self.topics.transforms), most):
            for transform in self._transforms_in(record):
                tree.add(*transform)
            if not _is_static(record.topic):
                start = record.time if start is None else start
                if record.time > start + _TREE_IS_COMPLETE_AFTER:
                    break
        with suppress(InputError):  # each frame will say so
            frame_id = optical_frame(frame_id, tree, "colour")
        root = tree.root(frame_id)
        return "" if root == frame_id.lstrip("/") else root

    def with_transforms(
        self, wants: Callable[[int], bool] = lambda stamp: True
    ) -> Iterator[tuple[Frame | Unreadable, list[Transform]]]:
        """Each frame, and the transforms that have been read since the one before.

        Only the frames whose stamps it `wants` are decoded.
        """
        topics, feed = self.topics, self._feed()
        held: list[tuple[int, int, Any]] = []  # stamp, time of recording, image
        transforms: list[Transform] = []

        def release() -> tuple[Frame | Unreadable, list[Transform]]:
            since, transforms[:] = transforms[:], []
            stamp, _, image = held.pop(0)
            feed.depths.forget_before(stamp)
            return self._frame(feed, stamp, image), since

        wanted = {
            topics.image,
            topics.info,
            topics.depth,
            topics.depth_info,
            *topics.transforms,
        } - {""}
        for record in self.bag.records(wanted):
            while held and (record.time > held[0][1] + LOOK_AHEAD or len(held) > _MAX_HELD):
                yield release()
            if record.topic in topics.transforms:
                for transform in self._transforms_in(record):
                    feed.transforms.add(*transform)
                    transforms.append(transform)
            elif record.topic != topics.image:
                with suppress(InputError):  # the frame that needed it says what it lacks
                    self._give(feed, record.topic, self._stamped(record))
            else:
                try:
                    image = self._stamped(record)
                except InputError as error:
                    yield Unreadable(str(self.bag.path), record.time, str(error)), []
                    continue
                if not wants(stamp := stamp_of(image.header)):
                    continue
                while held and stamp < held[-1][0] - LOOK_AHEAD:  # time jumped back
                    yield release()
                bisect.insort(held, (stamp, record.time, image), key=lambda entry: entry[0])
        while held:
            yield release()
        damage = [f"{name} {what}." for name, what in self.bag.damage.items()]
        self.notes = self._stamp_notes + damage

    def _feed(self) -> Feed:
        topics, feed = self.topics, Feed(TransformTree(), 2 * _MAX_HELD, self.bag.max_depth_offset)
        feed.image_topic, feed.depth_topic = topics.image, topics.depth
        feed.has_depth = bool(topics.depth)
        for transform in self.bag.mounts():
            feed.transforms.add(*transform)
        for topic in {topics.info, topics.depth_info} - {""}:  # some drivers send it only once
            if first := self.bag.first(topic):
                self._give(feed, topic, first)
        return feed

    def _give(self, feed: Feed, topic: str, message: Any) -> None:
        if topic == self.topics.depth:
            feed.add_depth(message)
        if topic == self.topics.info:
            feed.infos.add(message)
        if topic == self.topics.depth_info:
            feed.depth_infos.add(message)

    def _frame(self, feed: Feed, stamp: int, image: Any) -> Frame | Unreadable:
        try:
            return replace(feed.with_depth(feed.frame(image)), source=str(self.bag.path))
        except InputError as error:
            return Unreadable(str(self.bag.path), stamp, str(error))

    def _stamp_problem(self, topic: str) -> str:
        check = StampCheck()
        for message in islice(self.bag.messages(topic), FROZEN_AFTER):
            check.add(stamp_of(message.header))
        return check.problem

    def _stamped(self, record: Record) -> Any:
        """If either stream's stamps tell no time, both get the time of their recording."""
        message = self.bag.decode(record)
        if self._stamp_notes:
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(record.time, SECOND)
        return message

    def _transforms_in(self, record: Record) -> list[Transform]:
        with suppress(InputError):
            return list(read_tf(self.bag.decode(record), _is_static(record.topic)))
        return []


def _is_static(topic: str) -> bool:
    return topic.endswith("tf_static")
