"""What the planner and the metrics found, in a grower's words."""

import math
from typing import Any

from fruitprom_ros.planning.plan import Reason

# A title, and what a card adds if this stops a fruit whose maturity would do.
REASONS = {
    Reason.NONE: ("Pick", ""),
    Reason.UNCERTAIN: ("Not sure enough", "It was never seen well enough to be surely a fruit."),
    Reason.UNRIPE: ("Too early", ""),
    Reason.OVERRIPE: ("Too late", ""),
    Reason.OUT_OF_REACH: ("Out of reach", "The arm never came near enough."),
    Reason.NO_POSITION: ("No position", "The depth camera could not place it."),
    Reason.TOO_MANY_FAILURES: ("Tried too often", "Each try to pick it failed."),
    Reason.IN_PROGRESS: ("Being picked", "An arm has claimed it."),
    Reason.PLAN_HALTED: ("Picking halted", "The planner had stopped all picks."),
    Reason.HIDDEN: ("Hidden", "A leaf or another fruit is in front of it."),
    Reason.GONE: ("Gone", "It no longer hangs where it was seen."),
    Reason.NOT_SEEN_LATELY: ("Not seen lately", "Its last view is too old to trust."),
    Reason.CAMERA_SILENT: ("Camera silent", "The camera that saw it stopped sending."),
    Reason.CAMERA_BLIND: ("Camera blind", "The camera that saw it was covered or frozen."),
    Reason.WRONG_SIZE: ("Wrong size", "It is too large or too small for this crop."),
    Reason.MOVING: ("Moving", "It does not keep still, as fruit on a plant does."),
    Reason.BLOCKED: ("No way in", "The gripper has no clear path to it."),
    Reason.OUTSIDE_WORKSPACE: ("Outside the workspace", "It is never in the arm's working box."),
    Reason.UNREACHABLE: ("Arm cannot get there", "An arm reported that it cannot reach it."),
    Reason.UNVERIFIED: ("Needs another look", "It has not been seen since the map moved."),
}

OWN_LABELS = (
    "These labels are the model's own, with next to nothing corrected, so they measure nothing. "
    "Correct them first."
)
ROUND_TRIP = "The model against itself, which shows only whether the files were read as written:"
OWN_BOXES = "The labels' boxes are the model's own, so AP flatters it. The stages were corrected."


def spoken(stages: str) -> str:
    """'half_ripe..ripe' -> 'half ripe to ripe'."""
    return stages.replace("_", " ").replace("..", " to ")


def safety_lines(picking: dict[str, Any]) -> list[str]:
    """The answer to "is it safe to pick with?", from one result of `picking_metrics`."""
    rule, lines = picking["pick_rule"], []
    if interval := picking["wrong_pick_interval"]:
        lines.append(f"{_in_hundred(rule['wrong_pick_rate'], interval, 'picks are wrong')}.")
    else:
        lines.append("No labelled fruit is picked.")
    if interval := picking["yield_interval"]:
        left = [1 - end for end in reversed(interval)]
        what = f"{picking['window']} fruit are left on the plant"
        lines.append(f"{_in_hundred(1 - rule['yield'], left, what)}.")
    return lines


def _in_hundred(share: float, interval: list[float], what: str) -> str:
    count = "under 1" if 0 < share < 0.01 else math.floor(100 * share + 0.5)
    low, high = math.floor(100 * interval[0] + 1e-6), math.ceil(100 * interval[1] - 1e-6)
    return f"{count} in 100 {what} (90% interval {low} to {high})"
