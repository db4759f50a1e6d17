"""Reading all that has arrived before working on any of it."""

import time
from collections.abc import Callable

from rclpy.node import Node

_LONGEST_WAIT = 0.1  # s, for when messages never stop coming


class WhenIdle:
    """Calls `work` once a round of the executor has passed with no further `request`.

    The executor takes one message from each subscription in a round. A node that did its work in
    each callback would, on a busy computer, fall behind by its whole queue and stay there.
    """

    def __init__(self, node: Node, work: Callable[[], None]) -> None:
        self._work, self._guard = work, node.create_guard_condition(self._end_round)
        self._deadline: float | None = None
        self._is_busy = False

    def request(self) -> None:
        self._is_busy = self._deadline is not None
        if self._deadline is None:
            self._deadline = time.monotonic() + _LONGEST_WAIT
            self._guard.trigger()

    def _end_round(self) -> None:
        if self._is_busy and self._deadline and time.monotonic() < self._deadline:
            self._is_busy = False
            self._guard.trigger()
        else:
            self._deadline = None
            self._work()
