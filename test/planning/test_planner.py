from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.rig import ONE, THREE, Rig, by_x
from support.scenes import GREEN, HALF, PERIOD, RIPE, START, STILL, UNSURE, detections_of, fruits_at

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.errors import InputError
from fruitprom_ros.maturity import Scale, Thresholds
from fruitprom_ros.planning import Outcome, Status
from fruitprom_ros.planning.approach import travel_order


@pytest.mark.parametrize(
    ("window", "verdicts"),
    [
        ("", ["unripe", "unripe", "PICK", "uncertain"]),
        ("half_ripe", ["unripe", "PICK", "overripe", "uncertain"]),
    ],
)
def test_each_fruit_gets_a_reason(window, verdicts):
    places = [[x, 0, 0.5] for x in (-0.2, -0.1, 0, 0.1)]
    assert by_x(Rig(window=window).see(places, [GREEN, HALF, RIPE, UNSURE])).verdicts == verdicts


def test_the_models_thresholds_hold_until_the_user_sets_others():
    loose = (Thresholds((0.9, 1), 0.3, 0.4, certified=True),)
    plan = Rig().see(ONE, UNSURE, thresholds=loose)
    assert (plan.targets.verdicts, plan.thresholds.certified) == (["PICK"], True)
    plan = Rig(max_std=0.05).see(ONE, UNSURE, thresholds=loose)
    assert (plan.targets.verdicts, plan.thresholds.certified) == (["uncertain"], False)


def test_reach_is_measured_from_the_arm():
    assert Rig(reach=0.4).see(ONE).targets.verdicts == ["out_of_reach"]
    rig = Rig(reach=0.4, reach_frame="arm")
    rig.planner.transforms.add("odom", "arm", None, [0, 0, 0.3, 0, 0, 0, 1])
    assert rig.see(ONE).targets.verdicts == ["PICK"]


def test_no_position_is_a_skip_only_where_there_is_depth():
    assert Rig().see(ONE, located=False, has_depth=True).targets.verdicts == ["no_position"]
    assert Rig(fixed_frame="").see(ONE, located=False).targets.verdicts == ["PICK"]


def test_one_false_detection_or_a_repeated_message_is_no_target():
    rig = Rig()
    rig.see(ONE, frames=1)
    for _ in range(5):
        plan = rig.planner.step(detections_of(fruits_at(ONE), rig.now))
    assert len(plan.targets) == len(rig.see([], frames=10).targets) == 0


def test_a_detection_that_flickers_is_no_target():
    rig = Rig()
    for _ in range(10):
        rig.see([], frames=1)
        assert len(rig.see(ONE, frames=1).targets) == 0


def test_ids_survive_leaving_the_view_and_drifting_odometry():
    rig = Rig()
    ids = by_x(rig.see(THREE)).ids
    assert len(rig.see([], at=(1, 0, 0), frames=50).targets) == 3
    plan = rig.see(THREE, believed=(0.07, 0.02, 0))
    assert by_x(plan).ids.tolist() == ids.tolist()


def test_without_a_fixed_frame_the_plan_holds_what_is_in_view():
    rig = Rig(fixed_frame="")
    ids = by_x(rig.see(THREE, located=False)).ids
    assert len(rig.see(THREE[:2], frames=2, located=False).targets) == 2
    for step in range(1, 6):
        plan = rig.see(THREE, at=(0.03 * step, 0, 0), frames=1, located=False)
    assert (plan.frame_id, by_x(plan).ids.tolist()) == ("camera", ids.tolist())


def test_touching_fruit_stay_apart_and_keep_their_maturity():
    rig, truss = Rig(), [[0, 0, 0.5], [0.05, 0, 0.5], [0.1, 0, 0.5]]
    for step in range(10):
        plan = rig.see(truss, [RIPE, GREEN, RIPE], at=(0.02 * step, 0, 0), frames=1)
    assert by_x(plan).verdicts == ["PICK", "unripe", "PICK"]


def test_two_boxes_on_one_fruit_are_one_target():
    assert len(Rig().see([[0, 0, 0.5], [0.02, 0, 0.5]]).targets) == 1


def test_a_track_that_began_in_the_wrong_place_is_merged():
    rig = Rig()
    assert len(rig.see([[0, 0, 0.5], [0.04, 0, 0.5]]).targets) == 2
    assert len(rig.see([[0.018, 0, 0.5]], frames=5).targets) == 1


def test_two_cameras_feed_one_map():
    rig = Rig()
    rig.see(ONE, camera="left", frames=2)
    plan = rig.see(ONE, camera="right", at=(0.2, 0, 0), frames=2)
    assert plan.targets.positions == pytest.approx(ONE)


def test_a_hundred_copies_of_a_frame_add_no_certainty():
    plan = Rig().see(ONE, UNSURE, frames=100)
    assert (plan.targets.alpha[0], plan.targets.beta[0]) == pytest.approx(UNSURE)


def test_a_new_viewpoint_can_resolve_a_fruit():
    rig = Rig()
    assert rig.see(ONE, UNSURE).targets.verdicts == ["uncertain"]
    assert rig.see(ONE, RIPE, at=(0.25, 0, 0)).targets.verdicts == ["PICK"]


def test_views_that_disagree_widen_it():
    rig = Rig()
    alone = rig.see(ONE, RIPE).targets
    both = rig.see(ONE, HALF, at=(0.25, 0, 0)).targets
    assert (alone.verdicts, both.verdicts) == (["PICK"], ["uncertain"])
    assert both.std[0] > 0.15


def test_a_new_model_starts_fusion_again():
    rig = Rig()
    rig.see(ONE, RIPE)
    assert rig.see(ONE, UNSURE, frames=1, model_hash="b").targets.alpha[0] == pytest.approx(
        UNSURE[0]
    )


def test_mixed_scales_are_refused():
    rig = Rig()
    rig.see(ONE)
    plan = rig.see(ONE, camera="other", frames=1, scale=Scale(("a", "b", "c"), (0.4, 0.6)))
    assert (plan.status, plan.targets.picks.any()) == (Status.REFUSED, False)
    assert "different maturity scales" in plan.status_text


def test_a_started_pick_is_held_and_a_picked_fruit_is_not_offered_again():
    rig = Rig()
    (target,) = rig.see(ONE).targets.ids
    rig.report(target, Outcome.STARTED)
    assert rig.see([], frames=40).targets.verdicts == ["in_progress"]
    rig.report(target, Outcome.PICKED)
    assert len(rig.see([], frames=10).targets) == 0
    with pytest.raises(InputError, match="already picked"):
        rig.report(target, Outcome.STARTED)


def test_failed_and_abandoned_picks_are_retried_up_to_the_limit():
    rig = Rig(hold_time=0.5)
    (target,) = rig.see(ONE).targets.ids
    assert rig.report(target, Outcome.FAILED).targets.verdicts == ["PICK"]
    rig.report(target, Outcome.STARTED)
    assert rig.see(ONE, frames=6).targets.verdicts == ["too_many_failures"]


def test_only_a_pick_can_be_started():
    rig = Rig()
    (target,) = rig.see(ONE, GREEN).targets.ids
    for id_, cause in ((target, "unripe"), (2**64 - 1, "not known")):
        with pytest.raises(InputError, match=cause):
            rig.report(id_, Outcome.STARTED)


def test_a_late_transform_is_waited_for_and_a_missing_one_halts_picking():
    rig = Rig()
    rig.see(ONE)
    planner, stamp = rig.planner, rig.now + PERIOD
    planner.inbox.submit(detections_of(fruits_at(ONE), stamp), stamp)
    assert not planner.advance(stamp)
    planner.transforms.add("odom", "camera", stamp + 1, STILL)
    assert planner.advance(stamp)

    plan = planner.step(detections_of(fruits_at(ONE), stamp + PERIOD))
    assert (plan.status, plan.targets.verdicts) == (Status.NO_TRANSFORM, ["plan_halted"])
    assert "'odom' to 'camera'" in plan.status_text


def test_a_jump_back_in_time_starts_again_with_new_ids():
    rig = Rig()
    (old,) = rig.see(ONE, frames=30).targets.ids
    rig.now = START
    plan = rig.see(ONE)
    assert plan.targets.verdicts == ["PICK"]
    assert plan.targets.ids[0] > old


def test_the_plan_stays_bounded_as_the_map_grows():
    rig = Rig(max_targets=20)
    grid = np.mgrid[-0.25:0.3:0.1, -0.2:0.25:0.1, 0.5:0.6:1].reshape(3, -1).T
    for step in range(12):
        plan = rig.see(grid + np.array([0.6 * step, 0, 0]), at=(0.6 * step, 0, 0))
    assert (len(plan.targets), plan.omitted) == (len(grid) + 20, 11 * len(grid) - 20)


def test_a_full_map_forgets_the_oldest_fruit(monkeypatch):
    monkeypatch.setattr("fruitprom_ros.tracking.tracker.MAX_TRACKS", 20)
    rig = Rig()
    for step in range(30):
        plan = rig.see(THREE + np.array([step, 0, 0]), at=(step, 0, 0))
    assert len(rig.planner.map()) == 20
    assert (plan.targets.stamps == rig.now).sum() == 3


def test_picks_come_in_a_short_order():
    points = np.array([[3.0, 0], [1, 0], [4, 0], [2, 0]])
    assert travel_order(points, np.zeros(2)) == [1, 3, 0, 2]


@given(st.floats(1.001, 1e6), st.sampled_from([-1, 1]))
def test_stale_input_gives_no_pick(seconds, sign):
    rig = Rig()
    assert rig.see(ONE).targets.picks.all()
    plan = rig.planner.plan(rig.now + int(sign * seconds * SECOND))
    assert (plan.status, plan.targets.picks.any()) == (Status.STALE, False)


@given(
    st.sampled_from(["boxes", "scores", "alpha", "beta", "positions", "covariances", "diameters"]),
    st.sampled_from([np.nan, np.inf, -np.inf, 1e300, -1e300]),
    st.sampled_from(["", "odom"]),
)
def test_a_number_that_makes_no_sense_gives_no_pick(column, value, fixed_frame):
    planner, fruits = Rig(fixed_frame=fixed_frame).planner, fruits_at(THREE[:2])
    vars(fruits)[column][0] = value
    for step in range(4):
        plan = planner.step(
            detections_of(fruits, START + step * PERIOD), [("odom", "camera", None, STILL)]
        )
    assert plan.targets.positions[plan.targets.picks] == pytest.approx(THREE[1:2])


def test_too_many_fruit_halt_picking():
    rig = Rig()
    rig.see(ONE)
    plan = rig.see(np.tile(ONE, (2001, 1)), frames=1)
    assert (plan.status, plan.targets.picks.any()) == (Status.REFUSED, False)


@given(st.integers(0, 10**6), st.sampled_from(["", "odom"]))
def test_the_order_of_the_fruit_does_not_matter(seed, fixed_frame):
    rng = np.random.default_rng(seed)
    places, shapes = (
        rng.uniform([-0.2, -0.2, 0.4], [0.2, 0.2, 0.7], (12, 3)),
        rng.uniform(0.5, 60, (12, 2)) * [1, 0.05],
    )
    first, second = Rig(fixed_frame=fixed_frame), Rig(fixed_frame=fixed_frame)
    for _ in range(4):
        seen, order = places + rng.normal(0, 0.004, places.shape), rng.permutation(12)
        plans = first.see(seen, shapes, frames=1), second.see(seen[order], shapes[order], frames=1)
    assert len(plans[0].targets) > 5
    for name, column in vars(plans[0].targets).items():
        np.testing.assert_array_equal(column, vars(plans[1].targets)[name], name)


def test_a_window_off_the_scale_halts_picking():
    rig = Rig()
    rig.see(ONE)
    rig.planner.settings = replace(rig.planner.settings, window="purple")
    plan = rig.planner.plan(rig.now)
    assert (plan.status, plan.targets.picks.any()) == (Status.REFUSED, False)


def test_what_may_be_no_fruit_is_counted_but_not_picked_until_it_is_seen_well():
    rig = Rig()
    assert not len(rig.see(ONE, score=0.2, frames=10).targets)
    for _ in range(10):  # a high score now and then adds up to nothing
        rig.see(ONE, score=0.9, frames=1)
        plan = rig.see(ONE, score=0.45, frames=2)
        assert plan.targets.verdicts == ["uncertain"]
    assert rig.see(ONE, score=0.9).targets.verdicts == ["PICK"]
    assert rig.see(ONE, score=0.45).targets.verdicts == ["PICK"]
