"""Frames of detections that wait for their transform, and why others could not be used."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.camera.transforms import MissingTransform
from fruitprom_ros.errors import InputError
from fruitprom_ros.fruits import Detections
from fruitprom_ros.planning.cameras import MAX_CAMERAS, BadStamp
from fruitprom_ros.planning.plan import Status

MAX_WAITING = 64  # frames
TRANSFORM_WAIT = SECOND // 2


@dataclass(frozen=True)
class Refusal:
    status: Status
    why: str
    since: int  # ns


class Inbox:
    def __init__(self) -> None:
        self.refusals: dict[str, Refusal] = {}  # of each camera's latest message, if it had one
        self._waiting: deque[tuple[Detections, int]] = deque(maxlen=MAX_WAITING)

    def submit(self, detections: Detections, now: int) -> None:
        self._waiting.append((detections, now))

    def refuse(self, camera: str, why: str, now: int, status: Status = Status.REFUSED) -> None:
        """Halt picking until that camera sends something usable, or has been silent a while."""
        self.refusals = dict(list(self.refusals.items())[1 - MAX_CAMERAS :])
        self.refusals[camera] = Refusal(status, why, now)

    def hand_over(self, take: Callable[[Detections, int], None], now: int) -> bool:
        """Give `take` the next frame that is not still waiting. False if there is none."""
        waiting = set()
        for index, (detections, arrived) in enumerate(self._waiting):
            name = detections.frame_id
            if name in waiting:
                continue
            try:
                take(detections, now)
            except MissingTransform as error:
                if 0 <= now - arrived < TRANSFORM_WAIT and len(self._waiting) < MAX_WAITING:
                    waiting.add(name)
                    continue
                self.refuse(name, str(error), now, Status.NO_TRANSFORM)
            except BadStamp as error:
                self.refuse(name, str(error), now, Status.STALE)
            except InputError as error:
                self.refuse(name, str(error), now)
            del self._waiting[index]
            return True
        return False
