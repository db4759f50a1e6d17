"""The detector's subscriptions. The executor fills them, and the worker thread takes the newest.

Normally it starts on an image at once, while the depth is still on its way. Where the transport
loses or delays large messages, it takes the newest image whose depth has come instead.
"""

import math
import os
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier
from tf2_msgs.msg import TFMessage

from fruitprom_ros.camera.feed import Feed, info_topic
from fruitprom_ros.camera.frame import Frame
from fruitprom_ros.camera.stamps import stamp_of
from fruitprom_ros.camera.transforms import TransformTree
from fruitprom_ros.messages.sensors import read_tf
from fruitprom_ros.nodes.following import COMPRESSED, IMAGE, INFO, Follower
from fruitprom_ros.nodes.running import LATCHED, wall_timer

_DEPTH_WAIT = 0.1  # s
_DEPTH_QUEUE_LENGTH = 24  # the match must outlast the slowest model's work on its image
_MAX_WAITING = 12  # images
_PAIR_WAIT = 0.3  # s
_PAIRS_STOP_AFTER = 1.0  # s with no image and depth of one stamp
_WARY_FOR = 30.0  # s after an image has missed its depth


class CameraInput:
    def __init__(self, node: Node) -> None:
        self.feed = Feed(TransformTree(), _DEPTH_QUEUE_LENGTH)
        self.last_arrival = time.monotonic()
        self.received = self.skipped = 0
        self._node, self._changed = node, threading.Condition()
        self._waiting: deque[Any] = deque()  # images, the newest last
        self._recent_stamps: deque[int] = deque(maxlen=_MAX_WAITING)
        self._paired_at = self._missed_at = -math.inf
        self._lost: dict[Follower, int] = {}
        self._closed = False
        self._previous_stamp: int | None = None

        image, depth, info = map(node.resolve_topic_name, ("image", "depth", "camera_info"))
        # Depth that was asked for by name and does not come is a fault, and not a plain camera.
        self.feed.has_depth = depth != node.resolve_topic_name("depth", only_expand=True)
        self.images = Follower(
            node, {image: (IMAGE, COMPRESSED), f"{image}/compressed": (COMPRESSED,)}, self._on_image
        )
        self.depths = Follower(
            node,
            {depth: (IMAGE, COMPRESSED), f"{depth}/compressedDepth": (COMPRESSED,)},
            self._on_depth,
        )
        infos = {info: (INFO,), info_topic(image): (INFO,)}
        self._followers = [self.images, self.depths, Follower(node, infos, self.feed.infos.add)]
        if info_topic(depth) not in infos:
            self._followers.append(
                Follower(node, {info_topic(depth): (INFO,)}, self.feed.depth_infos.add)
            )
        self._transforms = node.create_subscription(
            TFMessage, "/tf_static", self._on_transforms, LATCHED
        )
        self._timer = wall_timer(node, 0.25, self._refresh)
        self._refresh()

    def next_image(self) -> Any:
        """Wait for an image that has not been taken yet. None once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if self._prefers_pairs():
                self._changed.wait_for(lambda: self._newest_pair() or self._closed, _PAIR_WAIT)
            if self._closed:
                return None
            taken = self._newest_pair() or len(self._waiting)
            self.skipped += taken - 1
            return [self._waiting.popleft() for _ in range(taken)][-1]

    def with_depth(self, frame: Frame) -> Frame:
        feed, previous, self._previous_stamp = self.feed, self._previous_stamp, frame.stamp
        with self._changed:
            if feed.has_depth:
                self._changed.wait_for(
                    lambda: not feed.depths.is_awaited(frame.stamp, previous), _DEPTH_WAIT
                )
                if feed.depths.match(frame.stamp) is None:
                    self._missed_at = time.monotonic()
            return feed.with_depth(frame)

    def why_silent(self) -> str:
        topic, published = self.images.topic, {}
        for name, types in self._node.get_topic_names_and_types():
            if self._node.count_publishers(name) and not name.endswith("annotated_image"):
                published[name] = set(types)
        if self.images.has_publisher:
            return f"no image is arriving on {topic}, though it has a publisher"
        others = ", ".join(name for name, types in published.items() if types & {IMAGE, COMPRESSED})
        cause = "nothing publishes it"
        if topic in published:
            cause = f"its type is {', '.join(published[topic] - {IMAGE, COMPRESSED})}"
        return f"no image on {topic}: {cause}. Image topics that exist: {others or 'none'}"

    def losses(self) -> str:
        """What was lost in transport since the last call and what to change, or empty."""
        lossy = [each for each in (self.images, self.depths) if each.lost > self._lost.get(each, 0)]
        self._lost = {each: each.lost for each in (self.images, self.depths)}
        if not lossy:
            return ""
        advice = _transport_advice()
        if not all(each.is_reliable for each in lossy):
            advice = f"set the camera driver's QoS to reliable, or {advice}"
        return f"images on {' and '.join(e.topic for e in lossy)} are lost in transport: {advice}"

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._transforms)
        for follower in self._followers:
            follower.close()
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _prefers_pairs(self) -> bool:
        now = time.monotonic()
        return now < self._missed_at + _WARY_FOR and now < self._paired_at + _PAIRS_STOP_AFTER

    def _newest_pair(self) -> int:
        """Its place among the waiting images, counted from 1, or 0 if none has its depth."""
        for place in range(len(self._waiting), 0, -1):
            if self.feed.depths.match(stamp_of(self._waiting[place - 1].header)) is not None:
                return place
        return 0

    def _refresh(self) -> None:
        for follower in self._followers:
            follower.refresh()
        self.feed.image_topic, self.feed.depth_topic = self.images.topic, self.depths.topic
        self.feed.has_depth |= self.depths.has_publisher

    def _on_image(self, image: Any) -> None:
        self.last_arrival = time.monotonic()
        with self._changed:
            self.received += 1
            self._waiting.append(image)
            while len(self._waiting) > (_MAX_WAITING if self._prefers_pairs() else 1):
                self._waiting.popleft()
                self.skipped += 1
            self._recent_stamps.append(stamp := stamp_of(image.header))
            if self.feed.depths.match(stamp) is not None:
                self._paired_at = time.monotonic()
            self._changed.notify()

    def _on_depth(self, depth: Any) -> None:
        with self._changed:
            self.feed.add_depth(depth)
            if any(self.feed.depths.match(at) is depth for at in reversed(self._recent_stamps)):
                self._paired_at = time.monotonic()
            self._changed.notify()

    def _on_transforms(self, message: TFMessage) -> None:
        with self._changed:
            for transform in read_tf(message, static=True):
                self.feed.transforms.add(*transform)


def _transport_advice() -> str:
    if "fastrtps" not in get_rmw_implementation_identifier():
        return "give the middleware larger buffers, starting with net.core.rmem_max"
    in_use = (name for name in os.environ if name.endswith("_DEFAULT_PROFILES_FILE"))
    variable = next(in_use, "FASTRTPS_DEFAULT_PROFILES_FILE")  # its name depends on the release
    return f"start the camera driver with {variable}={Path(__file__).with_name('fastdds.xml')}"
