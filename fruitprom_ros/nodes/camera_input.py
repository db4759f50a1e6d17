"""The detector's subscriptions. The executor fills them, and the worker thread takes the newest."""

import threading
import time
from functools import partial
from typing import Any

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from fruitprom_ros.camera.feed import Feed, info_topic
from fruitprom_ros.camera.frame import Frame
from fruitprom_ros.camera.transforms import TransformTree
from fruitprom_ros.messages.sensors import read_tf
from fruitprom_ros.nodes.following import COMPRESSED, IMAGE, INFO, Follower
from fruitprom_ros.nodes.running import LATCHED, wall_timer

_DEPTH_WAIT = 0.1  # s
_DEPTH_QUEUE_LENGTH = 24  # the match must outlast the slowest model's work on its image


class CameraInput:
    def __init__(self, node: Node) -> None:
        self.feed = Feed(TransformTree(), _DEPTH_QUEUE_LENGTH)
        self.last_arrival = time.monotonic()
        self.received = self.skipped = 0
        self._node, self._changed = node, threading.Condition()
        self._newest: Any = None
        self._closed = False
        self._previous_stamp: int | None = None

        image, depth, info = map(node.resolve_topic_name, ("image", "depth", "camera_info"))
        self.images = Follower(
            node, {image: (IMAGE, COMPRESSED), f"{image}/compressed": (COMPRESSED,)}, self._on_image
        )
        self.depths = Follower(
            node,
            {depth: (IMAGE, COMPRESSED), f"{depth}/compressedDepth": (COMPRESSED,)},
            self._on_depth,
        )
        infos = {info: (INFO,), info_topic(image): (INFO,)}
        self._followers = [
            self.images,
            self.depths,
            Follower(node, infos, partial(setattr, self.feed, "info")),
        ]
        if info_topic(depth) not in infos:
            self._followers.append(
                Follower(
                    node, {info_topic(depth): (INFO,)}, partial(setattr, self.feed, "depth_info")
                )
            )
        self._transforms = node.create_subscription(
            TFMessage, "/tf_static", self._on_transforms, LATCHED
        )
        self._timer = wall_timer(node, 0.25, self._refresh)
        self._refresh()

    def next_image(self) -> Any:
        """Wait for an image that has not been taken yet. None once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._closed)
            newest, self._newest = self._newest, None
            return None if self._closed else newest

    def with_depth(self, frame: Frame) -> Frame:
        feed, previous, self._previous_stamp = self.feed, self._previous_stamp, frame.stamp
        with self._changed:
            if feed.has_depth:
                self._changed.wait_for(
                    lambda: not feed.depths.is_awaited(frame.stamp, previous), _DEPTH_WAIT
                )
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

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._transforms)
        for follower in self._followers:
            follower.close()
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _refresh(self) -> None:
        for follower in self._followers:
            follower.refresh()
        self.feed.image_topic, self.feed.depth_topic = self.images.topic, self.depths.topic
        self.feed.has_depth |= self.depths.has_publisher

    def _on_image(self, image: Any) -> None:
        self.last_arrival = time.monotonic()
        with self._changed:
            self.received += 1
            self.skipped += self._newest is not None
            self._newest = image
            self._changed.notify()

    def _on_depth(self, depth: Any) -> None:
        with self._changed:
            self.feed.add_depth(depth)
            self._changed.notify()

    def _on_transforms(self, message: TFMessage) -> None:
        with self._changed:
            for transform in read_tf(message, static=True):
                self.feed.transforms.add(*transform)
