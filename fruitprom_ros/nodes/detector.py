"""fruit_detector: images in, fruit out."""

import threading
import time
from collections import deque
from statistics import mode
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from fruitprom_ros.camera.picture_check import picture_problem
from fruitprom_ros.errors import InputError
from fruitprom_ros.inference import Detector, DetectorSettings
from fruitprom_ros.inference.perception import perceive
from fruitprom_ros.messages.fruits import fruit_array
from fruitprom_ros.messages.sensors import image_message
from fruitprom_ros.messages.standard import detection_array
from fruitprom_ros.msg import FruitArray
from fruitprom_ros.nodes import parameters
from fruitprom_ros.nodes.camera_input import CameraInput
from fruitprom_ros.nodes.managed import Health, ManagedNode
from fruitprom_ros.nodes.running import ros_types, run
from fruitprom_ros.rendering.drawing import annotate

_SILENT_AFTER = 2.0  # s
_PICTURES_JUDGED = 7  # of which most must have a problem, so that one blurred frame is no warning


class FruitDetector(ManagedNode):
    """Detects in a thread of its own, so that images, services and diagnostics never wait."""

    def __init__(self) -> None:
        super().__init__("fruit_detector")
        self.settings = parameters.declare(self, DetectorSettings())
        parameters.on_change(self, lambda: self.settings, self._swap)
        self._detector: Detector | None = None
        self._unreadable = 0
        self._frame_problem = self._stamp_problem = self._depth_problem = ""
        self._picture_problems = deque[str](maxlen=_PICTURES_JUDGED)
        self._sizes: list[tuple[int, int]] = []  # the camera's, once it is known
        self._crash: Exception | None = None
        self._fruits = self.create_publisher(FruitArray, "fruits", 10)
        self._detections = self.create_publisher(Detection2DArray, "detections", 10)
        self._pictures = self.create_publisher(Image, "annotated_image", 1)

    def load(self) -> None:
        self._detector = self._warmed_up(self.settings)

    def unload(self) -> None:
        self._detector = None

    def start(self) -> None:
        self._input = CameraInput(self)
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def stop(self) -> None:
        self._input.close()
        self._worker.join()

    def health(self) -> Health:
        if self._crash:
            raise self._crash
        assert self._detector
        camera, images = self._input, self._input.images
        level, message = DiagnosticStatus.WARN, ""
        if time.monotonic() - camera.last_arrival > _SILENT_AFTER:
            level, message = DiagnosticStatus.ERROR, camera.why_silent()
        elif self._frame_problem:
            level, message = (
                DiagnosticStatus.ERROR,
                f"dropped an image from {images.topic}: {self._frame_problem}",
            )
        elif not (message := "; ".join(self._warnings(self._detector))):
            level, message = DiagnosticStatus.OK, "detecting" if camera.received else "starting"
        self._frame_problem = ""
        values: dict[str, object] = {
            "model": f"{self.settings.model} ({self._detector.model_hash})",
            "device": self._detector.runtime.name,
            "image topic": images.topic,
            "reliability": "reliable" if images.is_reliable else "best effort",
            "depth": self._depth_problem
            or (camera.depths.topic if camera.feed.has_depth else "none"),
            "images received": camera.received,
            "dropped as busy": camera.skipped,
            "dropped as unreadable": self._unreadable,
            "lost in transport": images.lost + camera.depths.lost,
        }
        return Health(level, message, values)

    def _warnings(self, detector: Detector) -> list[str]:
        warnings = (
            self._stamp_problem or (self._depth_problem and f"no 3D: {self._depth_problem}"),
            mode(list(self._picture_problems)[::-1] or [""]),
            self._input.losses(),
            *detector.warnings,
        )
        return list(filter(None, warnings))

    def _swap(self, settings: DetectorSettings) -> None:
        if self._detector:
            self._detector = self._warmed_up(settings)
        self.settings = settings

    def _warmed_up(self, settings: DetectorSettings) -> Detector:
        detector = Detector.from_settings(settings)
        if self._sizes:  # otherwise the first frame compiles for its own size
            detector.warm_up(*self._sizes)
        for warning in detector.warnings:
            self.get_logger().warning(warning)
        self.get_logger().info(f"model {settings.model} is ready on {detector.runtime.name}")
        return detector

    def _work(self) -> None:
        while (image := self._input.next_image()) is not None and self._detector:
            try:
                self._detect(image, self._detector)
            except InputError as error:
                self._unreadable += 1
                self._frame_problem = str(error)
            except Exception as error:  # such as a GPU that is gone: end the node, for a respawn
                self._crash = error
                return

    def _detect(self, image: Any, detector: Detector) -> None:
        frame = self._input.feed.frame(image)
        fruits = detector(frame.rgb)
        frame = self._input.with_depth(frame)
        detections = perceive(detector, frame, fruits)
        self._fruits.publish(fruit_array(ros_types, detections))
        self.count_output(frame.stamp)
        self._stamp_problem, self._depth_problem = frame.stamp_problem, frame.depth_problem
        self._picture_problems.append(picture_problem(frame.rgb))
        self._sizes = [(detections.width, detections.height)]
        if self._detections.get_subscription_count():
            self._detections.publish(detection_array(ros_types, detections))
        if self._pictures.get_subscription_count():
            picture = annotate(frame.rgb, fruits.boxes, fruits.alpha, fruits.beta, detections.scale)
            self._pictures.publish(image_message(ros_types, image.header, picture))


def main() -> None:
    run(FruitDetector)


if __name__ == "__main__":
    main()
