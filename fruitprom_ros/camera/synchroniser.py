"""The time synchroniser: it finds the depth and camera info of a colour image, by stamp."""

from collections import deque
from itertools import pairwise
from typing import Any, Generic, TypeVar

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.camera.stamps import stamp_of

MessageT = TypeVar("MessageT")

MAX_OFFSET = SECOND // 50
_KEPT = 2
_STOPPED_AFTER = SECOND // 2
_ANOTHER_CLOCK = SECOND  # farther ahead of an image than any wait explains


class DepthQueue(Generic[MessageT]):
    def __init__(self, length: int, max_offset: int = MAX_OFFSET) -> None:
        self._max_offset = max_offset
        self._queue: deque[tuple[int, MessageT]] = deque(maxlen=length)

    def __len__(self) -> int:
        return len(self._queue)

    def add(self, stamp: int, message: MessageT) -> None:
        self._queue.append((stamp, message))

    def match(self, stamp: int) -> MessageT | None:
        """Within half a period there is at most one, so the order of arrival changes nothing."""
        queue = list(self._queue)
        periods = [abs(b[0] - a[0]) for a, b in pairwise(queue) if a[0] != b[0]]
        tolerance = min([self._max_offset, *(period // 2 for period in periods)])
        return next(
            (message for at, message in reversed(queue) if abs(at - stamp) <= tolerance), None
        )

    def forget_before(self, stamp: int) -> None:
        """For a caller whose images come in order. A few stay, to tell the period by."""
        while len(self._queue) > _KEPT and self._queue[_KEPT][0] < stamp:
            self._queue.popleft()

    def is_awaited(self, stamp: int, previous: int | None) -> bool:
        """Whether the match may still come: depth had kept up with the `previous` image, if any."""
        if not self:
            return previous is None
        kept_up = previous is None or self.lag(previous) < _STOPPED_AFTER
        return kept_up and self.lag(stamp) > 0 and self.match(stamp) is None

    def offset(self, stamp: int) -> int:
        """How far the nearest depth is behind `stamp`, in ns."""
        return min((stamp - at for at, _ in self._queue), key=abs)

    def lag(self, stamp: int) -> int:
        """How far the latest depth is behind `stamp`, in ns."""
        return stamp - self._queue[-1][0]


class InfoQueue:
    """An image waits for its depth, and if the camera zooms, the latest info is not its own."""

    def __init__(self, length: int) -> None:
        self._ahead: deque[Any] = deque(maxlen=length)
        self._current: Any = None

    def add(self, message: Any) -> None:
        self._current = self._current or message  # some drivers send it only once
        self._ahead.append(message)

    def at(self, stamp: int) -> Any:
        """The CameraInfo that held then, or None. Images must ask in order."""
        while self._ahead and not 0 < stamp_of(self._ahead[0].header) - stamp <= _ANOTHER_CLOCK:
            self._current = self._ahead.popleft()
        return self._current
