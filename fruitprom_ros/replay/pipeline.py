"""Frames through the detector and the planner, the same way each time.

Only the detector has a thread of its own, since its network runs outside the interpreter's lock.
Locating and planning are many small NumPy calls, which run slower in two threads than in one.
"""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import NamedTuple

from fruitprom_ros.camera.frame import SECOND, Frame
from fruitprom_ros.camera.prefetch import map_ahead
from fruitprom_ros.camera.transforms import Transform
from fruitprom_ros.errors import InputError
from fruitprom_ros.fruits import Fruits
from fruitprom_ros.inference import Detector
from fruitprom_ros.inference.perception import perceive
from fruitprom_ros.planning import Planner
from fruitprom_ros.recordings.recording import Throttle, Unreadable
from fruitprom_ros.replay.step import Step
from fruitprom_ros.replay.stream import StreamLog

Arrival = tuple[Frame | Unreadable, list[Transform]]  # with the transforms since the one before


class _Detected(NamedTuple):
    frame: Frame | Unreadable
    transforms: list[Transform]
    fruits: Fruits | None = None  # None for a frame that was dropped
    seconds: float = 0


def steps(
    arrivals: Iterable[Arrival],
    detector: Detector,
    planner: Planner,
    rate: float,
    log: StreamLog,
    score_labels: Callable[[Frame], None],
) -> Generator[Step, None, None]:
    """`rate` is the most frames a second to process; 0 is all. `log` counts every arrival.

    `score_labels` gets every frame, whatever the rate, in the thread that may use the detector.
    """
    throttle = Throttle(SECOND / rate if rate else 0)

    def detect(arrival: Arrival) -> _Detected:
        frame, since = arrival
        if isinstance(frame, Unreadable):
            return _Detected(frame, since)
        score_labels(frame)
        if not throttle.admits(frame.stamp):
            return _Detected(frame, since)
        started = time.perf_counter()
        try:
            return _Detected(frame, since, detector(frame.rgb), time.perf_counter() - started)
        except InputError as error:
            return _Detected(Unreadable(frame.source, frame.stamp, str(error)), since)

    transforms: list[Transform] = []
    with closing(map_ahead(detect, arrivals, threads=1)) as detected:
        for frame, since, fruits, seconds in detected:
            transforms += since
            log.count(frame, is_processed=fruits is not None)
            if isinstance(frame, Frame) and fruits is not None:
                started = time.perf_counter()
                detections = perceive(detector, frame, fruits)
                plan = planner.step(detections, transforms)
                seconds += time.perf_counter() - started
                yield Step(frame, transforms, detections, planner.snapshot, plan, seconds)
                transforms = []
