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

    def __len__(self) -> int:
        return len(self._waiting)

    def submit(self, detections: Detections, now: int) -> None:
        self._waiting.append((detections, now))

    def refuse(self, camera: str, why: str, now: int, status: Status = Status.REFUSED) -> None:
        """Halt picking until that camera sends something usable, or has been silent a while."""
        self.refusals = dict(list(self.refusals.items())[1 - MAX_CAMERAS :])
        self.refusals[camera] = Refusal(status, why, now)

    def hand_over(self, take: Callable[[Detections, int], None], now: int) -> bool:
        """Give `take` each frame that need wait no longer, in order. False if there is none."""
        frames, held_up = list(self._waiting), set()
        may_wait = len(frames) < MAX_WAITING
        self._waiting.clear()
        for detections, arrived in frames:
            name, is_recent = detections.frame_id, 0 <= now - arrived < TRANSFORM_WAIT
            if name in held_up or not self._offer(take, detections, now, may_wait and is_recent):
                held_up.add(name)
                self._waiting.append((detections, arrived))
            may_wait = True  # the oldest has made room
        return len(self._waiting) < len(frames)

    def _offer(
        self, take: Callable[[Detections, int], None], frame: Detections, now: int, may_wait: bool
    ) -> bool:
        """Whether the frame is done with."""
        try:
            take(frame, now)
        except MissingTransform as error:
            if may_wait:
                return False
            self.refuse(frame.frame_id, str(error), now, Status.NO_TRANSFORM)
        except BadStamp as error:
            self.refuse(frame.frame_id, str(error), now, Status.STALE)
        except InputError as error:
            self.refuse(frame.frame_id, str(error), now)
        return True
