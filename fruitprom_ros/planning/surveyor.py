"""When to survey the surroundings, which costs as much as all the rest of a frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fruitprom_ros import maturity
from fruitprom_ros.arrays import Array, lengths
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.depth_grid import DepthView
from fruitprom_ros.planning.approach import WORTH_A_WAY_IN
from fruitprom_ros.planning.cameras import CameraState
from fruitprom_ros.planning.settings import PlannerSettings
from fruitprom_ros.planning.surroundings import Surroundings, survey
from fruitprom_ros.tracking import visibility
from fruitprom_ros.tracking.snapshot import Estimates

_PERIOD = 0.15 * SECOND
_STEP = 0.03  # m or rad


@dataclass(frozen=True)
class Scene:
    """All that a survey needs to know of one frame."""

    fruit: Estimates
    view: DepthView
    camera: CameraState
    settings: PlannerSettings

    @property
    def stamp(self) -> int:
        return self.camera.detections.stamp

    @cached_property
    def placed(self) -> Array:
        """(N,) With no map, a position holds only for the frame that gave it."""
        holds = bool(self.settings.fixed_frame) or self.fruit.stamps == self.stamp
        return self.fruit.located & holds

    @cached_property
    def ids(self) -> set[int]:
        return set(self.fruit.ids[self.placed].tolist())

    def adds_to(self, earlier: "Scene") -> bool:
        return (
            self.stamp - earlier.stamp >= _PERIOD
            or self.settings is not earlier.settings
            or np.abs(self.view.pose - earlier.view.pose).max() >= _STEP
            or not self.ids <= earlier.ids
        )


class Surveyor:
    """Passes over a frame that adds little to its camera's last survey, until an arm sets off."""

    def __init__(self) -> None:
        self.surroundings: Surroundings | None = None  # until a detector has sent a depth grid
        self._surveyed: dict[str, Scene] = {}  # each camera's latest
        self._passed_over: Scene | None = None

    def note(self, scene: Scene) -> None:
        earlier, self._passed_over = self._surveyed.get(scene.camera.detections.frame_id), scene
        if not earlier or scene.adds_to(earlier):
            self.catch_up()

    def catch_up(self) -> None:
        if scene := self._passed_over:
            self._surveyed[scene.camera.detections.frame_id], self._passed_over = scene, None
            self._survey(scene)

    def start_again(self) -> None:
        """For another map, whose ids may be the same."""
        self._surveyed, self._passed_over = {}, None
        if self.surroundings:
            self.surroundings = Surroundings.empty()

    def _survey(self, scene: Scene) -> None:
        fruit, view, arm, settings = scene.fruit, scene.view, scene.camera.arm, scene.settings
        rows = scene.placed & (lengths(fruit.positions - arm) <= settings.listed_within)
        rows &= visibility.in_view(view, fruit.positions) & ~fruit.is_gone
        known = self.surroundings or Surroundings.empty()
        if not settings.fixed_frame:  # the plan's frame turns with the camera
            known = Surroundings.empty()
        fruit, detections = fruit[rows], scene.camera.detections
        chances = maturity.mass(fruit.alpha, fruit.beta, *settings.window_on(detections.scale))
        spheres, wanted = (fruit.ids, fruit.positions, fruit.diameters), chances >= WORTH_A_WAY_IN
        self.surroundings = survey(known, *spheres, view, arm, scene.stamp, settings, wanted)
