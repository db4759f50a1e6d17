"""The one place that decides. It depends on nothing but its arguments."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from fruitprom_ros.arrays import Array, among, lengths
from fruitprom_ros.errors import InputError
from fruitprom_ros.fruits import box_centres
from fruitprom_ros.maturity import TOMATO_DIAMETERS, Thresholds
from fruitprom_ros.planning.approach import (
    WORTH_A_WAY_IN,
    choose_approaches,
    pick_order,
    travel_order,
)
from fruitprom_ros.planning.choices import STILL
from fruitprom_ros.planning.claims import Claim, ClaimColumns
from fruitprom_ros.planning.plan import Plan, Reason, Status, Targets
from fruitprom_ros.planning.policy import decide
from fruitprom_ros.planning.reasons import find_obstacles, overriding_reasons
from fruitprom_ros.planning.settings import PlannerSettings
from fruitprom_ros.planning.situation import Situation
from fruitprom_ros.planning.status import find_status, find_warnings
from fruitprom_ros.planning.surroundings import Surroundings
from fruitprom_ros.planning.viewpoints import UP, allow_looks, choose_viewpoints
from fruitprom_ros.tracking.snapshot import Estimates, Snapshot

_ERROR_THAT_REPEATS = 0.003**2 * np.eye(3)  # m^2 that no number of frames averages away
_UP_IN_THE_IMAGE = (0.0, -1.0, 0.0)
_A_LOOK_MAY_SETTLE = np.isin(
    np.arange(len(Reason)),
    [
        Reason.UNCERTAIN,
        Reason.HIDDEN,
        Reason.BLOCKED,
        Reason.MOVING,
        Reason.UNVERIFIED,
        Reason.NOT_SEEN_LATELY,
    ],
)


def make_plan(
    snapshot: Snapshot, claims: Mapping[int, Claim], situation: Situation, settings: PlannerSettings
) -> Plan:
    latest, halt = situation.latest, situation.halt(settings.max_age)
    try:
        calibrated = [g for each in situation.cameras.values() for g in each.detections.thresholds]
        thresholds = settings.thresholds(situation.scale, calibrated)
    except InputError as error:
        halt = (Status.REFUSED, str(error)) if latest else halt
        thresholds = Thresholds((0, 1), max_std=0, min_probability=1)
    arm = latest.arm if latest else np.zeros(3)
    sizes = settings.diameters(latest.detections.diameters if latest else TOMATO_DIAMETERS)

    fruit, is_current = _worth_listing(snapshot.tracks, claims, situation, arm, settings)
    reports, distances = ClaimColumns.on(fruit.ids, claims), lengths(fruit.positions - arm)
    decisions = decide(fruit.alpha, fruit.beta, thresholds)
    passes = decisions.reasons == 0
    is_within = _is_within(fruit, distances, situation, settings)
    needs_a_way = is_within & (passes | (decisions.window_probabilities >= WORTH_A_WAY_IN))
    approaches, clearances = _ways_in(fruit, needs_a_way, reports, situation, arm, settings)
    overriding = overriding_reasons(fruit, reports, sizes, situation, settings)
    obstacles = find_obstacles(
        fruit, reports, distances, is_within, clearances, situation, settings
    )
    obstacles = np.where(overriding, overriding, obstacles)
    reasons = np.where(passes | (overriding > 0), obstacles, decisions.reasons)

    order = _order(fruit, reasons == 0, is_current, distances, approaches, situation, settings)
    fruit, reasons = fruit[order], reasons[order]
    may_be_tried = is_within & (reports.failures < settings.max_failures)
    chances = decisions.window_probabilities[order]
    looks = allow_looks(chances, thresholds.min_probability, settings.max_looks)
    looks *= _A_LOOK_MAY_SETTLE[reasons] & may_be_tried[order]
    looks *= (reasons != Reason.UNCERTAIN) | needs_a_way[order]
    if halt:
        reasons[reasons == 0] = Reason.PLAN_HALTED
    if_located = np.where(fruit.located, 1, np.nan)
    targets = Targets(
        ids=fruit.ids,
        reasons=reasons,
        boxes=fruit.boxes,
        stamps=fruit.stamps,
        cameras=fruit.cameras,
        positions=fruit.positions,
        covariances=(fruit.covariances + _ERROR_THAT_REPEATS) * if_located[:, None, None],
        diameters=fruit.diameters * if_located,
        alpha=fruit.alpha,
        beta=fruit.beta,
        window_probabilities=chances,
        approaches=approaches[order],
        clearances=clearances[order],
        visible_shares=fruit.visible_shares,
        viewpoints=_viewpoints(fruit, looks, situation, arm, settings),
        owners=reports.owners[order],
        unreachable_by=reports.unreachable_by[order],
    )
    warnings = () if halt else find_warnings(targets, is_current[order], sizes, situation, settings)
    return Plan(
        latest.detections.stamp if latest else situation.now,
        settings.fixed_frame or (latest.detections.frame_id if latest else ""),
        *(halt or find_status(targets, warnings, situation, settings)),
        targets,
        situation.scale,
        thresholds,
        obstacles[order],
        len(snapshot.tracks) + snapshot.far_away - len(order) if settings.fixed_frame else 0,
        warnings,
    )


def _worth_listing(
    tracks: Estimates,
    claims: Mapping[int, Claim],
    situation: Situation,
    arm: Array,
    settings: PlannerSettings,
) -> tuple[Estimates, Array]:
    """The fruit near the arm, and (N,) whether it is always listed: it is in view, or held."""
    is_current = among(tracks.ids, [id_ for id_, claim in claims.items() if claim.is_held])
    if latest := situation.latest:
        is_own = tracks.cameras == latest.detections.frame_id
        is_current |= is_own & (tracks.stamps == latest.detections.stamp)
        is_current &= is_own | bool(settings.fixed_frame)
    listed = is_current
    if settings.fixed_frame:
        listed = listed | (lengths(tracks.positions - arm) <= settings.listed_within)
    return (tracks, is_current) if listed.all() else (tracks[listed], is_current[listed])


def _is_within(
    fruit: Estimates, distances: Array, situation: Situation, settings: PlannerSettings
) -> Array:
    """(N,) whether each fruit is in reach and in the workspace."""
    is_within, points = distances <= settings.reach, fruit.positions
    if (corners := settings.workspace_corners()) is not None and situation.latest:
        if (to_workspace := situation.latest.to_workspace) is not None:
            points = points @ to_workspace[:3, :3].T + to_workspace[:3, 3]
        is_within &= ((points >= corners[0]) & (points <= corners[1])).all(axis=1)
    return is_within


def _ways_in(
    fruit: Estimates,
    wanted: Array,
    reports: ClaimColumns,
    situation: Situation,
    arm: Array,
    settings: PlannerSettings,
) -> tuple[Array, Array]:
    """Approaches (N, 3) and clearances (N,). Fruit that is not `wanted` gets its line of sight."""
    lines = fruit.positions - arm
    approaches = lines / np.maximum(lengths(lines), 1e-9)[:, None]
    clearances = np.full(len(fruit), np.nan)
    if (around := situation.surroundings) is not None and len(rows := wanted.nonzero()[0]):
        ids = fruit.ids[rows]
        choose = partial(choose_approaches, around, ids, fruit.positions[rows], arm, settings)
        approaches[rows], clearances[rows] = situation.choices.of(
            "approaches", choose, lines[rows], ids.tolist(), around, settings
        )
    for row, way_in in reports.ways_in.items():
        approaches[row], clearances[row] = way_in[:3], way_in[3]
    return approaches, clearances


def _order(
    fruit: Estimates,
    is_pick: Array,
    is_current: Array,
    distances: Array,
    approaches: Array,
    situation: Situation,
    settings: PlannerSettings,
) -> Array:
    """The rows to list: the picks in picking order, and then the skips."""
    kept = np.lexsort((distances, ~is_pick, ~is_current))[: is_current.sum() + settings.max_targets]
    picks, skips = np.sort(kept[is_pick[kept]]), kept[~is_pick[kept]]
    if not (latest := situation.latest):
        return kept
    if np.isnan(distances[picks]).any():
        middle = np.array([latest.detections.width, latest.detections.height]) / 2
        route = travel_order(box_centres(fruit.boxes[picks]), middle)
    else:
        positions, ways = fruit.positions[picks], approaches[picks]
        choose = partial(pick_order, positions, fruit.diameters[picks], ways, latest.arm, settings)
        grounds = fruit.ids[picks].tolist(), ways.tobytes(), settings
        route = situation.choices.of("order", choose, positions - latest.arm, *grounds)
    return np.concatenate([picks[route], skips])


def _viewpoints(
    fruit: Estimates, looks: Array, situation: Situation, arm: Array, settings: PlannerSettings
) -> Array:
    """(N, 7) for fruit that has had fewer looks than it is allowed, and otherwise NaN."""
    poses = np.full((len(fruit), 7), np.nan)
    if len(wanted := looks.nonzero()[0]):
        wanted = wanted[fruit.ids[wanted].argsort()]
        ids, positions, allowed = fruit.ids[wanted], fruit.positions[wanted], looks[wanted]

        def choose() -> Array:
            around, reach = situation.surroundings or Surroundings.empty(), settings.reach - STILL
            up = UP if settings.fixed_frame else _UP_IN_THE_IMAGE
            chosen = choose_viewpoints(around, ids, positions, allowed, arm, reach, settings, up)
            chosen[:, :3] -= positions  # so that it can follow its fruit
            return chosen

        grounds = ids.tolist(), allowed.tolist(), situation.surroundings, settings
        poses[wanted] = situation.choices.of("viewpoints", choose, positions - arm, *grounds)
        poses[wanted, :3] += positions
    return poses
