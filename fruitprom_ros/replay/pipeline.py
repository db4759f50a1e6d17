"""Frames through the detector and the planner, the same way each time.

Only the network has a thread of its own, since it runs outside the interpreter's lock. Decoding
its output, locating and planning are many small NumPy calls, which run slower in two threads.
"""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import NamedTuple

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import SECOND, Frame
from fruitprom_ros.camera.prefetch import map_ahead
from fruitprom_ros.camera.transforms import Transform
from fruitprom_ros.errors import InputError
from fruitprom_ros.inference import Detector
from fruitprom_ros.inference.perception import perceive
from fruitprom_ros.planning import Planner
from fruitprom_ros.recordings.recording import Throttle, Unreadable
from fruitprom_ros.replay.step import Step
from fruitprom_ros.replay.stream import StreamLog

Arrival = tuple[Frame | Unreadable, list[Transform]]  # with the transforms since the one before


class _Inferred(NamedTuple):
    frame: Frame | Unreadable
    transforms: list[Transform]
    outputs: list[Array] | None = None  # None for a frame that was dropped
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

    def infer(arrival: Arrival) -> _Inferred:
        frame, since = arrival
        if isinstance(frame, Unreadable):
            return _Inferred(frame, since)
        score_labels(frame)
        if not throttle.admits(frame.stamp):
            return _Inferred(frame, since)
        started = time.perf_counter()
        try:
            return _Inferred(frame, since, detector.infer(frame.rgb), time.perf_counter() - started)
        except InputError as error:
            return _Inferred(_refused(frame, error), since)

    transforms: list[Transform] = []
    with closing(map_ahead(infer, arrivals, threads=1)) as inferred:
        for frame, since, outputs, seconds in inferred:
            transforms += since
            if isinstance(frame, Unreadable) or outputs is None:
                log.count(frame, is_processed=False)
                continue
            started = time.perf_counter()
            try:
                fruits = detector.decode(frame.rgb, outputs)
            except InputError as error:
                log.count(_refused(frame, error), is_processed=False)
                continue
            log.count(frame, is_processed=True)
            detections = perceive(detector, frame, fruits)
            plan = planner.step(detections, transforms)
            seconds += time.perf_counter() - started
            yield Step(frame, transforms, detections, planner.snapshot, plan, seconds)
            transforms = []


def _refused(frame: Frame, error: InputError) -> Unreadable:
    return Unreadable(frame.source, frame.stamp, str(error))
