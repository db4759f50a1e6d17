"""The tracker's parts, each against an independent reference or a case that only it explains."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from support.rig import ONE, THREE, Rig, by_x
from support.scenes import GREEN, PERIOD, RIPE, detections_of, fruits_at
from support.stage import IdealLink, Stage

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.depth_grid import DepthGrid, DepthView
from fruitprom_ros.planning import Outcome, Status
from fruitprom_ros.tracking import visibility
from fruitprom_ros.tracking.matching import assign, nearest


@given(st.integers(0, 10**6))
def test_assignment_costs_no_more_than_scipys_dense_one(seed):
    rng = np.random.default_rng(seed)
    seen, known = rng.uniform(0, 3, (rng.integers(1, 9), 2)), rng.uniform(0, 3, (4, 2))
    costs = cdist(seen, known)
    rows, columns = assign(seen, known, lambda each: np.take_along_axis(costs, each, axis=1))
    assert len(set(rows)) == len(set(columns)) == len(rows)
    assert (costs[rows, columns] < 1).all()
    savings = (1 - costs).clip(0)
    best = savings[linear_sum_assignment(savings, maximize=True)].sum()
    assert savings[rows, columns].sum() == pytest.approx(best)


@pytest.mark.parametrize("count", [30, 300])
def test_the_candidates_are_the_nearest_points(count):
    seen, known = np.random.default_rng(0).random((2, count, 3))
    expected = cdist(seen, known).argsort()[:, :4]
    np.testing.assert_array_equal(np.sort(nearest(seen, known)), np.sort(expected))


def test_noisy_positions_are_averaged_and_a_slow_drift_is_followed():
    rig, rng = Rig(), np.random.default_rng(0)
    places = ONE + np.outer(np.arange(200), [0.0003, 0, 0])
    noise = rng.normal(0, 0.003, places.shape)
    found = np.array([rig.see(seen, frames=1).targets.positions for seen in places + noise][22:])
    assert (found[:, 0] - places[22:]).std() < 0.6 * noise.std()
    assert np.abs(found[-1] - places[-1]).max() < 0.004


def test_the_gate_is_longer_along_the_line_of_sight():
    for offset, count in (([0, 0, 0.036], 1), ([0.036, 0, 0], 2), ([0, 0, 0.06], 2)):
        rig = Rig()
        rig.see(ONE)
        rig.see([], at=(2, 0, 0), frames=4)
        assert len(rig.see(ONE + offset).targets) == count


def test_colour_settles_which_of_two_tracks_a_detection_between_them_is():
    rig = Rig()
    ripe, _ = by_x(rig.see([[0, 0, 0.5], [0.036, 0, 0.5]], [RIPE, GREEN])).ids
    targets = rig.see([[0.019, 0, 0.5]], frames=1).targets
    assert targets.verdicts[targets.ids.tolist().index(ripe)] == "PICK"
    assert targets.stamps[targets.ids == ripe] == rig.now


def test_fruit_that_comes_back_corrects_the_drift_of_its_neighbours():
    rig, behind = Rig(), np.array([[-0.5, 0, 0.5]])
    rig.see([*behind, *THREE])
    rig.now += 5 * SECOND
    plan = rig.see(THREE, believed=(0.016, 0, 0), frames=1)
    assert plan.targets.positions[:, 0].min() == pytest.approx(-0.5 + 0.012, abs=0.001)


def test_a_jump_moves_the_far_part_of_the_map_too():
    rig, far = Rig(), np.array([30, 0, 0])
    rig.see(ONE + far, at=tuple(far))
    rig.see(THREE)
    rig.see(THREE, believed=(0.15, 0, 0))
    fruit = rig.planner.map()
    assert fruit.positions[:, 0].max() == pytest.approx(30.15)
    assert fruit.is_verified.tolist() == (fruit.positions[:, 0] < 1).tolist()
    assert rig.see(ONE + far, at=tuple(far), believed=(30.15, 0, 0)).omitted == 3
    assert len(rig.planner.map()) == 4


def test_one_fruit_is_enough_to_follow_a_jump_that_odometry_itself_shows():
    rig = Rig()
    (before,) = rig.see(ONE).targets.ids
    targets = rig.see(ONE, believed=(0.2, 0, 0), frames=1).targets
    assert (targets.ids.tolist(), targets.positions[0, 0]) == ([before], pytest.approx(0.2))


def test_a_jump_that_no_shift_explains_leaves_no_pick_out_of_view():
    stage = Stage(IdealLink())
    for name, x, z in (("a", -0.2, 0.1), ("b", 0, -0.15), ("c", 0.2, 0.1), ("behind", -0.5, 0)):
        stage.hang(name, (x, 0.5, z))
    stage.camera = np.array([-0.3, 0, 0])
    stage.show(3)
    stage.move([0, 0, 0], 10)
    behind = stage.target("behind")
    assert stage.is_pick(behind)
    stage.odometry_roll = 0.5
    stage.show()
    assert stage.verdict(behind) == "unverified"


def test_a_swinging_fruit_is_no_pick_until_it_hangs_still():
    stage = Stage(IdealLink())
    stage.hang("still", (0.15, 0.5, 0))
    stage.hang("ripe", (0, 0.5, 0))
    stage.show(3)
    id_ = stage.target("ripe")
    for step in range(1, 13):
        stage.hang("ripe", (0.045 * np.sin(0.9 * step), 0.5, 0))
        stage.show()
        assert step < 5 or stage.verdict(id_) == "moving"
    stage.show(10)
    assert (stage.target("ripe"), stage.is_pick(id_), len(stage.plan.targets)) == (id_, True, 2)


def test_with_no_map_a_held_fruit_that_is_not_detected_follows_the_cameras_transform():
    rig = Rig(fixed_frame="")
    rig.report(rig.see(ONE).targets.ids[0], Outcome.STARTED)
    for ahead in (0.1, 0.25, 0.3):
        at = (0.02, 0, ahead)
        assert rig.see([], at=at, frames=1).targets.positions == pytest.approx(ONE - at)


def test_a_held_fruit_stays_listed_when_it_is_gone_and_its_claim_ends_with_it():
    stage = Stage(IdealLink())
    stage.hang("ripe", (0, 0.5, 0))
    (id_,) = stage.show(3).targets.ids
    assert stage.report(id_, Outcome.STARTED)
    stage.fruit.clear()
    assert stage.show(10).targets.verdicts == ["in_progress"]
    assert stage.report(id_, Outcome.PICKED)
    assert (len(stage.show().targets), stage.link.planner.claims) == (0, {})


@pytest.mark.parametrize(
    ("depth", "expected"),
    [(0.4, "in_front"), (0.48, "on_skin"), (0.5, "on_skin"), (0.53, "through"), (np.nan, None)],
)
def test_depth_tells_hidden_from_there_from_gone_from_unknown(depth, expected):
    view = DepthView(DepthGrid(np.full((96, 128), depth), 100, 100, 64, 48), np.eye(4))
    sight = visibility.look_at(view, ONE, np.array([0.05]))
    for name in ("in_front", "on_skin", "through"):
        assert vars(sight)[name][0] == (name == expected)
    assert sight.is_gone[0] == (expected == "through")


def test_a_snapshot_does_not_change_with_later_frames():
    rig = Rig()
    rig.see(ONE)
    snapshot = rig.planner.snapshot
    before = {name: column.copy() for name, column in vars(snapshot.tracks).items()}
    rig.see(ONE + 0.005, GREEN)
    for name, column in before.items():
        np.testing.assert_array_equal(vars(snapshot.tracks)[name], column)


@pytest.mark.parametrize(("stamp", "cause"), [(0, "are zero"), (5 * SECOND, "do not advance")])
def test_stamps_that_tell_no_time_are_named(stamp, cause):
    planner = Rig(fixed_frame="").planner
    for now in range(5 * SECOND, 7 * SECOND, PERIOD):
        planner.inbox.submit(detections_of(fruits_at(ONE), stamp), now)
        planner.advance(now)
    plan = planner.plan(now)
    assert (plan.status, plan.status_text) == (Status.STALE, f"the images' stamps {cause}")


def test_a_blind_camera_ends_only_its_own_picks():
    rig = Rig()
    rig.see(THREE[:1], camera="left")
    rig.see(THREE[2:], camera="right")
    plan = rig.see(THREE[1:2], camera="left", is_blank=True)  # what it finds there is noise
    assert (plan.status, by_x(plan).verdicts) == (Status.OK, ["camera_blind", "PICK"])
    assert "'left' is blank" in plan.status_text


@pytest.mark.parametrize("how", ["picked", "seen through"])
def test_a_paler_fruit_in_the_same_place_is_not_picked_on_the_first_ones_views(how):
    stage = Stage(link := IdealLink())
    stage.hang("fruit", (0, 0.5, 0))
    stage.camera = np.array([-0.2, 0, 0])
    stage.show(3)
    stage.move((0.2, 0, 0), 12)
    id_ = stage.target("fruit")
    if how == "picked":
        assert stage.report(id_, Outcome.STARTED)
        assert stage.report(id_, Outcome.PICKED)
    else:
        del stage.fruit["fruit"]
        stage.show()
        stage.hang("fruit", (0, 0.5, 0))

    # Too like the first to contradict it, and too pale to be picked on its own.
    paler = {"alpha": np.array([14.0]), "beta": np.array([0.9])}
    link.edit = lambda detections: replace(detections, fruits=detections.fruits.replace(**paler))
    for _ in range(12):
        assert not stage.show().targets.picks.any()
    assert stage.verdict(stage.target("fruit")) == "uncertain"
