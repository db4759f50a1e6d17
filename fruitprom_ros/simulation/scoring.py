"""Policies side by side. One ran in the loop; the rest are judged on its tracks and frames."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from fruitprom_ros.maturity import Scale, Thresholds
from fruitprom_ros.simulation.robot import NEAR_ROW, Record, Robot

VISIBLE_FRAMES = 5  # with half of the fruit in sight
DEFAULT_POLICY = "fusion with a second look"


def policies(scale: Scale, thresholds: Thresholds) -> dict[str, Callable[[Record], bool]]:
    wanted = scale.spanned(np.array([thresholds.window]))[0]
    return {
        "most probable stage, one frame": lambda r: wanted[r.central.stages[0]],
        "majority vote": lambda r: wanted[r.votes.most_common(1)[0][0]],
        "variance gate, one frame": lambda r: bool(
            np.all(thresholds.gates(r.central.alpha, r.central.beta))
        ),
        "fusion": lambda r: r.pick_at_first,
        DEFAULT_POLICY: lambda r: r.picked,
    }


class Scoreboard:
    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds
        self._tallies: dict[str, Counter[str]] = defaultdict(Counter)
        self._counts = Counter[str]()
        self._errors: list[float] = []

    def add(self, robot: Robot) -> None:
        """Score a robot that has finished its row."""
        row, (low, high) = robot.world.row, self._thresholds.window
        visible = robot.frames_in_sight >= VISIBLE_FRAMES
        in_window = (row.maturity >= low) & (row.maturity <= high)
        available = visible & in_window & (row.centres[:, 1] < NEAR_ROW)
        targets = [
            (record, robot.world.fruit_at(record.position)) for record in robot.records.values()
        ]
        for name, picks in policies(robot.scale, self._thresholds).items():
            picked = [
                fruit
                for record, fruit in targets
                if record.position[1] < NEAR_ROW and picks(record)
            ]
            real = np.array(sorted({fruit for fruit in picked if fruit is not None}), int)
            self._tallies[name].update(
                right=int(available[real].sum()),
                wrong=int((~in_window[real]).sum()),
                empty=len(picked) - len(real),
            )

        found = Counter(fruit for _, fruit in targets if fruit is not None)
        mostly_hidden = sum(not visible[fruit] for fruit in found)
        self._counts.update(
            visible=int(visible.sum()),
            counted=len(targets) - mostly_hidden,
            missed=int(visible.sum()) - len(found) + mostly_hidden,
            duplicates=found.total() - len(found),
            false=len(targets) - found.total(),
            found_though_mostly_hidden=mostly_hidden,
            in_window=int(available.sum()),
            second_looks=robot.second_looks,
        )
        self._errors += [
            float(np.linalg.norm(record.position - row.centres[fruit]))
            for record, fruit in targets
            if fruit is not None and 0.3 <= record.distance <= 1
        ]

    def summary(self) -> dict[str, Any]:
        """Plain data. At equal yield, a policy makes only as many right picks as the default."""
        counts, ours = self._counts, self._tallies[DEFAULT_POLICY]["right"]
        return {
            "policies": {
                name: {
                    **tally,
                    "yield": tally["right"] / max(counts["in_window"], 1),
                    "wrong_pick_rate": tally["wrong"] / max(tally["right"] + tally["wrong"], 1),
                    "wrong_at_equal_yield": round(tally["wrong"] * ours / max(tally["right"], 1)),
                }
                for name, tally in self._tallies.items()
            },
            "counts": dict(counts),
            "count_error": counts["counted"] / max(counts["visible"], 1) - 1,
            "median_position_error": float(np.median(self._errors)) if self._errors else None,
        }
