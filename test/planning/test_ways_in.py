"""Approaches, viewpoints and the workspace, as a plan gives them."""

from dataclasses import replace

import numpy as np
import pytest
from support.rig import THREE, Rig, by_x
from support.scenes import PERIOD, START, detections_of, fruits_at
from support.stage import GREEN, IdealLink, Stage

from fruitprom_ros.errors import InputError
from fruitprom_ros.planning import Outcome, PlannerSettings


@pytest.fixture(params=[True, False], ids=["map", "camera"])
def stage(request):
    stage = Stage(IdealLink(request.param))
    stage.hang("ripe", (0, 0.5, 0))
    return stage


def test_a_fruit_with_no_free_way_is_blocked_and_has_a_viewpoint(stage):
    free = stage.show(3).targets
    assert (free.verdicts, free.visible_shares[0], free.has_viewpoint[0]) == (["PICK"], 1, False)
    assert free.approaches[0] @ stage.in_plan_frame("ripe") / 0.5 > 0.95

    stage.leaves = [(x, 0.44, z, 0.1) for x, z in ((-0.12, 0), (0.12, 0), (0, -0.12), (0, 0.12))]
    slot = stage.show(2).targets
    assert (slot.verdicts, slot.has_viewpoint[0]) == (["blocked"], True)
    assert slot.clearances[0] < PlannerSettings.gripper_radius
    assert not stage.report(slot.ids[0], Outcome.STARTED)


def test_the_approach_and_the_visible_share_follow_a_leaf(stage):
    stage.leaves = [(0.05, 0.42, 0, 0.04)]
    targets = stage.show(3).targets
    assert targets.verdicts == ["PICK"]
    assert 0.5 < targets.visible_shares[0] < 0.9
    assert targets.approaches[0, 0] > 0.1  # it comes from the left


@pytest.mark.parametrize(("frames", "arm_sets_off"), [(5, False), (1, True)])
def test_a_way_is_shut_within_five_frames_and_at_once_for_an_arm(stage, frames, arm_sets_off):
    (id_,) = stage.show(3).targets.ids
    stage.leaves = [(x, 0.44, z, 0.1) for x, z in ((-0.12, 0), (0.12, 0), (0, -0.12), (0, 0.12))]
    for _ in range(frames):
        stage.wait(1 / 30 - 0.1)
        stage.show()
    assert not (arm_sets_off and stage.report(id_, Outcome.STARTED))
    assert stage.link.planner.plan(stage.link.now).targets.verdicts == ["blocked"]


def test_a_way_is_worked_out_only_for_fruit_that_may_be_wanted(stage):
    stage.hang("ripe", (0, 0.5, 0), GREEN)
    green = stage.show(3).targets
    assert (green.verdicts, np.isnan(green.clearances[0])) == (["unripe"], True)
    stage.link.set(window="unripe")
    assert stage.link.planner.plan(stage.link.now).targets.verdicts == ["blocked"]
    assert stage.show().targets.verdicts == ["PICK"]


def test_an_uncertain_fruit_gets_a_viewpoint_only_if_it_may_be_in_the_window():
    vaguely_green, vaguely_red = (1.0, 4.0), (4.0, 1.0)
    targets = by_x(Rig().see(THREE[:2], [vaguely_green, vaguely_red]))
    assert targets.verdicts == ["uncertain"] * 2
    assert targets.has_viewpoint.tolist() == [False, True]


def test_with_no_depth_grid_the_approach_is_the_line_of_sight_and_is_marked_unchecked():
    targets = Rig().see(THREE).targets
    lines = targets.positions / np.linalg.norm(targets.positions, axis=1, keepdims=True)
    assert targets.picks.all()
    assert targets.approaches == pytest.approx(lines)
    assert np.isnan([targets.clearances, targets.visible_shares]).all()


def test_with_no_depth_grid_a_fruit_that_is_taken_still_stops_being_a_pick():
    rig = Rig()
    rig.see(THREE)
    assert by_x(rig.see(THREE[1:], frames=5)).verdicts == ["hidden", "PICK", "PICK"]


def test_the_workspace_is_a_box_in_its_own_frame():
    rig = Rig(workspace=[-0.05, -1, 0, 0.2, 1, 1])
    assert by_x(rig.see(THREE)).verdicts == ["outside_workspace", "PICK", "PICK"]
    rig.planner.settings = replace(rig.planner.settings, workspace_frame="base")
    assert "'base'" in rig.see(THREE).status_text
    rig.planner.transforms.add("odom", "base", None, [0, 0, 0, 0, 0, 1, 0])  # turned about
    assert by_x(rig.see(THREE)).verdicts == ["PICK", "PICK", "outside_workspace"]


def test_a_fruit_with_no_position_is_not_taken_to_be_in_the_workspace():
    plan = Rig(workspace="-9,-9,-9,9,9,9").see(THREE, located=False)
    assert plan.targets.verdicts == ["no_position"] * 3


def test_the_crops_sizes_come_from_the_model_unless_they_are_set():
    assert Rig().see(THREE, diameters=(0.01, 0.04)).targets.verdicts == ["wrong_size"] * 3
    assert Rig(max_diameter=0.06).see(THREE, diameters=(0.01, 0.04)).targets.picks.all()
    assert Rig(min_diameter=0.06).see(THREE).targets.verdicts == ["wrong_size"] * 3


@pytest.mark.parametrize(
    ("diameters", "verdict"), [([0.15, 0.15, 0.05], "wrong_size"), ([0.15, 0.004, 0.05], "PICK")]
)
def test_a_wrong_depth_unit_also_ends_the_pick_whose_size_looks_right(diameters, verdict):
    rig, fruits = Rig(fixed_frame=""), fruits_at(THREE).replace(diameters=np.array(diameters))
    for step in range(8):  # the odd ones leave the view half-way
        plan = rig.planner.step(detections_of(fruits[2 * (step > 3) :], START + step * PERIOD))
    assert plan.targets.verdicts == [verdict]
    assert ("depth unit" in plan.status_text) == (verdict != "PICK")


@pytest.mark.parametrize(("too_large", "picks"), [(5, 0), (4, 0), (3, 7)])
def test_a_wrong_depth_unit_is_noticed_though_most_of_the_fruit_looks_right(too_large, picks):
    places = np.array([(x, y, 0.6) for x in np.arange(-2, 3) * 0.2 for y in (-0.1, 0.1)])
    fruits = fruits_at(places).replace(diameters=np.where(np.arange(10) < too_large, 0.15, 0.05))
    rig = Rig(fixed_frame="", reach=2)
    for step in range(4):
        plan = rig.planner.step(detections_of(fruits, START + step * PERIOD))
    assert plan.targets.picks.sum() == picks


@pytest.mark.parametrize(
    "values",
    [
        {"workspace": "0,0,0,1,1"},
        {"workspace": "0,0,0,1,1,0"},
        {"workspace": "0,0,0,1,1,nan"},
        {"workspace": "the row"},
        {"gripper_radius": 0},
        {"gripper_length": 0},
        {"min_diameter": 0.1, "max_diameter": 0.05},
    ],
)
def test_an_arm_that_makes_no_sense_is_refused_by_name(values):
    with pytest.raises(InputError, match=next(iter(values))):
        PlannerSettings(**values)


def test_a_viewpoint_follows_its_fruit_and_turns_once_the_arm_has_moved():
    rig, place, vaguely_red = Rig(), np.array([0, 0, 0.5]), (4.0, 1.0)
    first = rig.see(place, vaguely_red).targets
    nudged = rig.see(place + np.array([0.004, 0, 0]), vaguely_red, frames=1).targets
    shift = nudged.positions - first.positions
    assert shift[0, 0] > 0.001
    assert nudged.viewpoints == pytest.approx(first.viewpoints + np.pad(shift, ((0, 0), (0, 4))))

    rig.planner.settings = narrow = replace(rig.planner.settings, approach_cone=0.3)
    for x in np.arange(0, 0.2, 0.01):
        moved = rig.see(place, vaguely_red, at=(x, 0, 0), frames=1).targets
        sight, line = place - moved.viewpoints[0, :3], place - [x, 0, 0]
        angle = np.arccos(sight @ line / np.linalg.norm(sight) / np.linalg.norm(line))
        assert angle < narrow.approach_cone + 0.06  # what 2 cm turns the line by
