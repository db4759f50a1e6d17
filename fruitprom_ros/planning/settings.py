"""The planner's settings: its own, the tracker's and the arm's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.maturity import Interval, Scale, Thresholds
from fruitprom_ros.planning.arm import ArmSettings
from fruitprom_ros.settings import Settings, setting
from fruitprom_ros.tracking.settings import TrackerSettings

_LISTED_BEYOND_REACH = 0.5  # m


@dataclass(frozen=True)
class _PickSettings(Settings):
    window: str = setting(
        "",
        "The range of maturity to pick: a stage, `half_ripe..ripe` or `0.3..0.9`. Empty is the "
        "ripest stage. Set it to pick earlier, as for shipping.",
        live=True,
    )
    max_std: float = setting(
        0.0,
        "Skip a fruit as `uncertain` if the standard deviation of its maturity is over this. 0 "
        "uses the model's calibrated value. Lower it for fewer wrong picks and less yield.",
        between=(0, 1),
        live=True,
    )
    min_probability: float = setting(
        0.0,
        "Pick only if the probability that maturity lies in the window is at least this. 0 uses "
        "the model's calibrated value. Raise it for fewer wrong picks and less yield.",
        between=(0, 1),
        live=True,
    )
    min_diameter: float = setting(
        0.0,
        "Skip anything smaller as `wrong_size`. 0 uses the least size of the model's crop. Set it "
        "to suit your variety.",
        unit="m",
        between=(0, 10),
        live=True,
    )
    max_diameter: float = setting(
        0.0,
        "Skip anything larger as `wrong_size`. 0 uses the largest size of the model's crop. Set it "
        "to suit your variety or your gripper.",
        unit="m",
        between=(0, 10),
        live=True,
    )
    fixed_frame: str = setting(
        "",
        "The frame in which the map is kept. Use one that moves smoothly, which by REP 105 is "
        "`odom`, or the arm's base if the robot stands still. Empty keeps no map, and plans in the "
        "camera's frame.",
    )
    reach: float = setting(
        2.0,
        "Skip fruit that is farther than this from `reach_frame`. Set it to your arm's reach.",
        unit="m",
        between=(0.01, 100),
        live=True,
    )
    reach_frame: str = setting(
        "",
        "The frame from which reach and approaches are measured. Empty is the camera. Set it to "
        "the arm's base, above all if the camera is on the wrist.",
        live=True,
    )
    workspace: str = setting(
        "",
        "A box in `workspace_frame`, as the two corners `x0, y0, z0, x1, y1, z1`. Fruit outside it "
        "is skipped. Empty is everywhere. Set it to keep out the row behind and the crate.",
        unit="m",
        live=True,
    )
    workspace_frame: str = setting(
        "",
        "The frame of `workspace`. Empty is the plan's frame. Set it to the robot's base for a box "
        "that travels with the robot.",
        live=True,
    )
    max_age: float = setting(
        1.0,
        "Offer no picks once the latest image is older than this. Raise it if the detector takes "
        "about as long on your computer.",
        unit="s",
        between=(0.05, 3600),
        live=True,
    )
    max_failures: int = setting(
        2,
        "Leave a fruit alone after this many failed picks. Raise it if a failed try does no harm.",
        between=(1, 100),
        live=True,
    )
    hold_time: float = setting(
        30.0,
        "A claim with no outcome ends as a failed pick after this long. Set it a little above your "
        "arm's slowest pick.",
        unit="s",
        between=(0.1, 3600),
        live=True,
    )
    max_targets: int = setting(
        100,
        "How many fruit that are out of view a plan lists: picks first, and then the nearest. "
        "Raise it to see more of the map.",
        between=(0, 5000),
        live=True,
    )


@dataclass(frozen=True)
class PlannerSettings(ArmSettings, TrackerSettings, _PickSettings):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.workspace_corners()
        if 0 < self.max_diameter <= self.min_diameter:
            raise InputError("min_diameter must be less than max_diameter")

    @property
    def listed_within(self) -> float:
        """m from the arm, for fruit that is out of view."""
        return self.reach + _LISTED_BEYOND_REACH

    def window_on(self, scale: Scale) -> Interval:
        return _window(self.window, scale)

    def thresholds(self, scale: Scale, calibrated: Sequence[Thresholds]) -> Thresholds:
        """The gates in force: the user's, or the strictest that a model has for this window."""
        low, high = window = self.window_on(scale)
        own = [g for g in calibrated if abs(g.window[0] - low) + abs(g.window[1] - high) < 1e-5]
        own = own or [Thresholds.cautious(window)]
        return Thresholds(
            window,
            self.max_std or min(gates.max_std for gates in own),
            self.min_probability or max(gates.min_probability for gates in own),
            all(gates.certified for gates in own) and not (self.max_std or self.min_probability),
        )

    def diameters(self, of_crop: Interval) -> Interval:
        return self.min_diameter or of_crop[0], self.max_diameter or of_crop[1]

    def workspace_corners(self) -> Array | None:
        """(2, 3) the least and the greatest corner."""
        if not self.workspace.strip("[] "):
            return None
        with blaming(f"workspace: {self.workspace!r} is not x0, y0, z0, x1, y1, z1", ValueError):
            corners = np.array(self.workspace.strip("[] ").split(","), float).reshape(2, 3)
            if not (corners[0] < corners[1]).all():
                raise InputError("each of the first three must be less than its counterpart")
        return corners


@lru_cache(maxsize=16)
def _window(text: str, scale: Scale) -> Interval:
    with blaming("window"):
        return scale.interval(text or scale.stages[-1])
