"""Policies side by side. One ran in the loop; the others are judged on the same tracks and frames."""

from collections import Counter
from collections.abc import Callable, Sequence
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


def score_rows(robots: Sequence[Robot], thresholds: Thresholds) -> dict[str, Any]:
    """Plain data, for robots that have finished their rows."""
    rules = policies(robots[0].scale, thresholds)
    tallies, counts, errors = {name: Counter[str]() for name in rules}, Counter[str](), []
    for robot in robots:
        row, records = robot.world.row, list(robot.records.values())
        visible = robot.frames_in_sight >= VISIBLE_FRAMES
        in_window = (row.maturity >= thresholds.window[0]) & (row.maturity <= thresholds.window[1])
        available = visible & in_window & (row.centres[:, 1] < NEAR_ROW)
        truths = [robot.world.fruit_at(record.position) for record in records]
        for name, picks in rules.items():
            picked = [
                f
                for r, f in zip(records, truths, strict=True)
                if r.position[1] < NEAR_ROW and picks(r)
            ]
            real = np.array(sorted({fruit for fruit in picked if fruit is not None}), int)
            tallies[name].update(
                right=int(available[real].sum()),
                wrong=int((~in_window[real]).sum()),
                empty=len(picked) - len(real),
                available=int(available.sum()),
            )

        found = Counter(fruit for fruit in truths if fruit is not None)
        counts.update(
            visible=int(visible.sum()),
            found=sum(bool(visible[fruit]) for fruit in found),
            found_though_mostly_hidden=sum(not visible[fruit] for fruit in found),
            duplicates=found.total() - len(found),
            false=truths.count(None),
        )
        errors += [
            np.linalg.norm(record.position - row.centres[fruit])
            for record, fruit in zip(records, truths, strict=True)
            if fruit is not None and 0.3 <= record.distance <= 1
        ]
    counted = counts["found"] + counts["duplicates"] + counts["false"]
    return {
        "policies": {name: dict(tally) for name, tally in tallies.items()},
        "counts": dict(counts),
        "count_error": counted / max(counts["visible"], 1) - 1,
        "median_position_error": float(np.median(errors)) if errors else None,
        "second_looks": sum(robot.second_looks for robot in robots),
    }
