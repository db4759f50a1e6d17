"""A Plan as HarvestPlan."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from fruitprom_ros.arrays import named_rows
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.messages.common import (
    Types,
    header_message,
    maturity_messages,
    point_messages,
    pose_messages,
    thresholds_message,
    time_message,
)
from fruitprom_ros.planning.plan import REASON_NAMES, Plan, Targets

_xyz, _xyzw = attrgetter(*"xyz"), attrgetter(*"xyzw")


def harvest_plan(types: Types, plan: Plan, spare: Sequence[Any] = ()) -> Any:
    """`spare` HarvestTargets are overwritten, which is much quicker than building new ones."""
    target, targets = types("fruitprom_ros/HarvestTarget"), plan.targets
    stages = plan.scale.probabilities(targets.alpha, targets.beta)
    times = {stamp: time_message(types, stamp) for stamp in set(targets.stamps.tolist())}
    columns: dict[str, Any] = {
        "id": targets.ids,
        "action": targets.picks.astype(int),
        "reason": targets.reasons,
        "reason_name": [REASON_NAMES[reason] for reason in targets.reasons.tolist()],
        "box": list(targets.boxes),
        "box_stamp": [times[stamp] for stamp in targets.stamps.tolist()],
        "box_frame_id": targets.cameras,
        "has_position": targets.located,
        "position": point_messages(types, targets.positions),
        "position_covariance": list(targets.covariances.reshape(-1, 9)),
        "diameter": targets.diameters,
        "maturity": maturity_messages(types, targets.alpha, targets.beta, stages),
        "window_probability": targets.window_probabilities,
        "approach": point_messages(types, targets.approaches, "Vector3"),
        "clearance": targets.clearances,
        "visible_share": targets.visible_shares,
        "has_viewpoint": targets.has_viewpoint,
        "viewpoint": pose_messages(types, targets.viewpoints),
        "owner": targets.owners,
        "unreachable_by": [list(arms) for arms in targets.unreachable_by],
    }
    rows, messages = named_rows(columns), list(spare[: len(targets)])
    for message, fields in zip(messages, rows, strict=False):
        for name, value in fields.items():
            setattr(message, name, value)
    messages += [target(**fields) for fields in rows[len(messages) :]]
    return types("fruitprom_ros/HarvestPlan")(
        header=header_message(types, plan.stamp, plan.frame_id),
        status=plan.status.value,
        status_text=plan.status_text,
        stage_names=list(plan.scale.stages),
        thresholds=thresholds_message(types, plan.thresholds),
        omitted=plan.omitted,
        targets=messages,
    )


def read_targets(message: Any) -> Targets:
    """Of a HarvestPlan."""

    def column(get: Callable[[Any], Any], *shape: int, kind: type = float) -> Any:
        return np.array([get(target) for target in message.targets], kind).reshape(-1, *shape)

    return Targets(
        ids=column(lambda t: t.id, kind=int),
        reasons=column(lambda t: t.reason, kind=int),
        boxes=column(lambda t: t.box, 4),
        stamps=column(lambda t: t.box_stamp.sec * SECOND + t.box_stamp.nanosec, kind=int),
        cameras=column(lambda t: t.box_frame_id, kind=object),
        positions=column(lambda t: _xyz(t.position), 3),
        covariances=column(lambda t: t.position_covariance, 3, 3),
        diameters=column(lambda t: t.diameter),
        alpha=column(lambda t: t.maturity.alpha),
        beta=column(lambda t: t.maturity.beta),
        window_probabilities=column(lambda t: t.window_probability),
        approaches=column(lambda t: _xyz(t.approach), 3),
        clearances=column(lambda t: t.clearance),
        visible_shares=column(lambda t: t.visible_share),
        viewpoints=column(
            lambda t: (*_xyz(t.viewpoint.position), *_xyzw(t.viewpoint.orientation)), 7
        ),
        owners=column(lambda t: t.owner, kind=object),
        unreachable_by=np.fromiter((tuple(t.unreachable_by) for t in message.targets), object),
    )
