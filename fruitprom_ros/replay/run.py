"""One replay of a bag, with the sinks that its summary and report are made from."""

from collections.abc import Generator, Sequence
from contextlib import closing

from fruitprom_ros.camera.frame import Frame
from fruitprom_ros.camera.prefetch import ahead
from fruitprom_ros.camera.transforms import TransformTree
from fruitprom_ros.datasets import LabelledImage
from fruitprom_ros.evaluation.evaluator import Evaluator
from fruitprom_ros.inference import Detector
from fruitprom_ros.planning import Planner, PlannerSettings
from fruitprom_ros.recordings.bag_frames import BagFrames
from fruitprom_ros.replay.active_learning import FrameSelector
from fruitprom_ros.replay.labelled import LabelledFrames
from fruitprom_ros.replay.pipeline import steps
from fruitprom_ros.replay.records import Records
from fruitprom_ros.replay.step import Sink, Step
from fruitprom_ros.replay.stream import StreamLog


class Replay:
    """Iterate over it to run it. What it has gathered can be read once that has ended."""

    def __init__(
        self,
        frames: BagFrames,
        detector: Detector,
        settings: PlannerSettings,
        rate: float = 0,
        labels: Sequence[LabelledImage] = (),
    ) -> None:
        """`rate` is the most frames a second that the imitated computer manages; 0 is all."""
        self.frames, self.detector, self._rate = frames, detector, rate
        self.settings = settings.updated(
            {"fixed_frame": settings.fixed_frame or frames.root_frame()}
        )
        self.evaluator = Evaluator(detector, self.settings)
        self.labelled = LabelledFrames(labels)
        self.records, self.stream, self.selector = Records(), StreamLog(), FrameSelector()
        self.is_complete = False

    def __iter__(self) -> Generator[Step, None, None]:
        planner = Planner(self.settings, TransformTree())
        sinks: list[Sink] = [self.records, self.stream, self.selector]
        arrivals = self.frames.with_transforms()
        if not self.frames.are_free_to_read():  # or a thread costs more than it saves
            arrivals = ahead(arrivals)
        run = steps(arrivals, self.detector, planner, self._rate, self.stream, self._score_labels)
        with closing(run):
            for step in run:
                for sink in sinks:
                    sink.add(step)
                yield step
        self.is_complete = True

    def _score_labels(self, frame: Frame) -> None:
        for image in self.labelled.shown_by(frame):
            self.evaluator.add(image, frame.rgb)
