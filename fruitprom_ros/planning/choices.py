"""Approaches, the picking order and viewpoints, each of which stands while its scene is still.

Noise in depth then does not make them flicker, and most frames need not work them out.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from fruitprom_ros.arrays import Array, lengths

STILL = 0.02  # m that a fruit may move against the arm

Answer = TypeVar("Answer")


class _Choice(NamedTuple):
    grounds: tuple[object, ...]
    lines: Array
    answer: Any


class Choices:
    def __init__(self) -> None:
        self._latest: dict[str, _Choice] = {}

    def of(self, kind: str, choose: Callable[[], Answer], lines: Array, *grounds: object) -> Answer:
        """The latest answer of this kind, unless the `grounds` differ or a fruit has moved.

        `lines` (N, 3) lead from the arm to the fruit, which the grounds must name.
        """
        latest = self._latest.get(kind)
        if not (
            latest and latest.grounds == grounds and (lengths(lines - latest.lines) < STILL).all()
        ):
            latest = self._latest[kind] = _Choice(grounds, lines, choose())
        return latest.answer  # type: ignore[no-any-return]
