"""No PICK outlives its evidence: with a map and without, at default settings.

Each case runs through both real nodes, and with an ideal detector, which tells a fault of the
planner from one of the model.
"""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from fruitprom_ros.msg import FruitArray, HarvestPlan
from rosgraph_msgs.msg import Clock
from scipy.spatial.distance import cdist
from support.ros import Probe
from support.scenes import START
from support.stage import GREEN, RADIUS, RIPE, IdealLink, Stage

from fruitprom_ros.camera.frame import SECOND, Depth
from fruitprom_ros.camera.stamps import stamp_of
from fruitprom_ros.messages.common import time_message
from fruitprom_ros.messages.plan import read_targets
from fruitprom_ros.nodes.running import ros_types
from fruitprom_ros.planning import Outcome, Status

AHEAD, ASIDE = np.array([0, 0.5, 0]), np.array([0.16, 0.52, 0.06])


class NodesLink:
    """Both nodes, on simulated time."""

    def __init__(self, is_mapped):
        self.is_mapped, self.now = is_mapped, START
        self.probe = probe = Probe(f"/changing_row_{int(is_mapped)}")
        self._clock = probe.create_publisher(Clock, "clock", 10)
        self._plans = probe.listen(HarvestPlan, "harvest_plan")
        self._arrays = probe.listen(FruitArray, "fruits")
        probe.start("detector")
        frame = {"fixed_frame": "odom"} if is_mapped else {}
        probe.start("planner", ["/clock:=clock"], use_sim_time="true", **frame)
        probe.connect(with_depth=True)

    def tick(self, duration):
        self.now += duration
        if duration > SECOND:  # the planner must have the new time before it gets a frame
            del self._plans[:]
            self.probe.repeat(lambda: self.tick(0), self._has_the_time, period=0.02)
        self._clock.publish(Clock(clock=time_message(ros_types, self.now)))
        return self.now

    def _has_the_time(self):
        plan = self._plans[-1] if self._plans else HarvestPlan()
        return plan.status == Status.STALE or stamp_of(plan.header) == self.now

    def show(self, frame, transforms, _truth):
        if self._arrays and frame.stamp <= stamp_of(self._plans[-1].header):  # no plan will answer
            self.probe.publish(frame, transforms)
            self.probe.wait(lambda: stamp_of(self._arrays[-1].header) == frame.stamp, "fruits")
        else:
            self.probe.show(frame, transforms)
            self.probe.wait(lambda: stamp_of(self._plans[-1].header) == frame.stamp, "the plan")
        plan = self._plans[-1]
        return SimpleNamespace(
            status=plan.status, status_text=plan.status_text, targets=read_targets(plan)
        )

    def report(self, id_, outcome):
        return self.probe.report(id_, outcome)

    def set(self, **values):
        assert self.probe.set("harvest_planner", **values).successful

    def close(self):
        for process in self.probe.processes:
            process.stop()
            assert "Traceback" not in process.log
        self.probe.destroy_node()


@pytest.fixture(scope="module", params=["ideal-map", "ideal-camera", "nodes-map", "nodes-camera"])
def new_link(request):
    is_mapped = request.param.endswith("map")
    if request.param.startswith("ideal"):
        yield lambda: IdealLink(is_mapped)
        return
    request.getfixturevalue("_ros")
    link = NodesLink(is_mapped)

    def start_again():
        link.probe.reset_map()
        link.tick(2 * SECOND)
        return link

    yield start_again
    link.close()


@pytest.fixture
def stage(new_link):
    """With two ripe fruit, both PICKs. The test's `id` is that of the one straight ahead."""
    stage = Stage(new_link())
    stage.hang("ripe", AHEAD)
    stage.hang("other", ASIDE)
    stage.show(4)
    stage.id, stage.other = stage.target("ripe"), stage.target("other")
    assert stage.is_pick(stage.id)
    assert stage.is_pick(stage.other)
    return stage


def with_depth(change):
    return lambda frame: replace(frame, depth=Depth(change(frame.depth.values)))


def pick(stage):
    assert stage.report(stage.id, Outcome.STARTED)
    stage.show()
    assert stage.report(stage.id, Outcome.PICKED)


def test_a_fruit_that_is_taken_is_no_pick_and_leaves_the_map(stage):
    del stage.fruit["ripe"]
    stage.show()
    assert not stage.is_pick(stage.id)
    assert stage.verdict(stage.id) == ("gone" if stage.is_mapped else None)
    assert stage.show(6).targets.ids.tolist() == [stage.other]


@pytest.mark.parametrize("in_a_hole", [False, True])
def test_a_green_fruit_in_its_place_ends_the_pick_at_once(stage, in_a_hole):
    stage.move([0.12, 0, 0], 4)
    stage.move([0, 0, 0], 4)
    stage.hang("ripe", AHEAD, GREEN)
    if in_a_hole:
        hole = np.hypot(*np.mgrid[-240:240, -320:320]) < 45
        stage.spoil = with_depth(lambda depth: depth * ~hole)
    for _ in range(5):
        stage.show()
        assert not stage.is_pick(stage.id)
        assert stage.plan.targets.picks.sum() == 1


@pytest.mark.parametrize(("cover", "frames"), [("fruit", 2), ("leaf", 5), ("large leaf", 5)])
def test_a_fruit_that_is_covered_keeps_its_id_and_comes_back(stage, cover, frames):
    if cover == "large leaf":  # over both of the sides that it was seen from
        stage.move([-0.14, 0, 0], 4)
        stage.leaves = [(0, 0.43, 0, 0.07)]
    elif cover == "leaf":
        stage.leaves = [(0, 0.4, 0, 0.04)]
    else:
        stage.hang("green", AHEAD - (0, 0.07, 0), GREEN)
    stage.show(frames)
    assert not stage.is_pick(stage.id)
    assert not stage.is_mapped or stage.verdict(stage.id) == "hidden"
    stage.wait(5)
    stage.show(11)
    stage.leaves, stage.fruit = [], {name: stage.fruit[name] for name in ("ripe", "other")}
    stage.show(3)
    assert stage.target("ripe") == stage.id
    assert stage.is_pick(stage.id)


@pytest.mark.parametrize("by", ["leaving the view", "a leaf from a new angle"])
def test_a_fruit_that_is_briefly_unseen_stays_a_pick(stage, by):
    if by == "leaving the view":
        far = [0.38, 0, 0]
    else:
        far, stage.leaves = [0.24, 0, 0], [(0.085, 0.33, 0, 0.035)]
    stage.move(far, 12)
    stage.show(8)
    assert stage.id not in stage.plan.targets.ids[stage.plan.targets.stamps == stage.link.now]
    assert stage.is_pick(stage.id) == stage.is_mapped  # with no map, a plan is only what is in view
    stage.move([0, 0, 0], 12)
    assert stage.target("ripe") == stage.id
    assert stage.is_pick(stage.id)


@pytest.mark.parametrize(
    ("camera", "seconds", "reason"),
    [
        ("camera", 61, "not_seen_lately"),
        ("camera", 216_000, "not_seen_lately"),
        ("wrist", 61, "camera_silent"),
    ],
)
def test_a_fruit_that_was_seen_long_ago_is_a_skip_that_says_so(stage, camera, seconds, reason):
    stage.camera, stage.camera_name = np.array([0, 0, 0.6]), camera
    stage.wait(50)
    stage.show()
    assert stage.is_pick(stage.id) == stage.is_mapped
    stage.wait(seconds - 50)
    stage.show()
    assert not stage.is_pick(stage.id)
    assert not stage.is_mapped or stage.verdict(stage.id) == reason
    assert ("'camera' has stopped sending" in stage.plan.status_text) == (camera == "wrist")


def test_old_views_no_longer_count(stage):
    stage.wait(61)
    stage.camera = np.array([0.15, 0, 0])
    stage.hang("ripe", AHEAD, GREEN)
    targets = stage.show(3).targets
    (fruit,) = np.flatnonzero(targets.ids == stage.target("ripe"))
    assert targets.alpha[fruit] / (targets.alpha + targets.beta)[fruit] < 0.2


def test_firm_frames_do_not_outlast_many_weak_ones(stage):
    stage.link.set(confirm_score=1.0)
    try:
        stage.show(25)
        assert (stage.verdict(stage.id), stage.is_pick(stage.id)) == ("uncertain", False)
    finally:
        stage.link.set(confirm_score=0.6)


@pytest.mark.parametrize("level", [0, 120, 255])
def test_a_covered_lens_ends_every_pick(stage, level):
    stage.spoil = lambda frame: replace(frame, rgb=np.full_like(frame.rgb, level) ^ frame.rgb & 3)
    plan = stage.show()
    assert (plan.status, "covered" in plan.status_text) == (Status.BLIND, True)
    assert not stage.is_pick(stage.id)
    stage.spoil = lambda frame: frame
    stage.show()
    assert stage.is_pick(stage.id)


def test_a_frozen_picture_ends_every_pick_until_it_thaws(stage):
    stage.is_frozen = True
    stage.move([0.06, 0, 0], 3)
    plan = stage.show(3)  # the robot has stopped to pick
    assert (plan.status, "frozen" in plan.status_text) == (Status.BLIND, True)
    assert not stage.is_pick(stage.id)
    stage.is_frozen = False
    stage.move([0, 0, 0], 3)
    stage.show(3)
    assert stage.is_pick(stage.target("ripe"))
    assert len(stage.plan.targets) == 2


@pytest.mark.parametrize("jump", [0.08, 0.15, 0.25])
@pytest.mark.parametrize("count", [2, 20])
def test_no_pick_stays_where_it_was_before_odometry_jumped(stage, count, jump):
    stage.hang("left behind", (-0.45, 0.5, 0))
    if stage.is_mapped:
        for x, frames in ((-0.24, 3), (0, 1)):
            stage.camera = np.array([x, 0, 0])
            stage.show(frames)
    if count == 20:  # a lattice, on which a jump of 8 cm lands each fruit on its neighbour
        for index in range(18):
            place = 0.08 * (index % 6) - 0.2, 0.6, (-0.19, -0.11, 0.18)[index // 6]
            stage.hang(index, place)
    before = stage.show(4).targets
    stage.odometry_error = np.array([jump, 0, 0])
    for _ in range(4):
        targets = stage.show().targets
        truth = np.array([stage.in_plan_frame(name) for name in stage.fruit])
        errors = np.linalg.norm(targets.positions[:, None] - truth, axis=2).min(axis=1)
        assert (errors < 0.012).all()
        assert sorted(targets.ids) == sorted(before.ids)
    assert stage.is_pick(stage.id)
    assert not stage.is_mapped or stage.verdict(stage.target("left behind")) == "unverified"


@pytest.mark.parametrize("jump", [0.08, 0.15])
def test_no_pick_is_left_behind_by_a_jump_in_a_frame_with_no_depth(stage, jump):
    for index in range(6):  # each box lands on its neighbour's
        stage.hang(index, (0.08 * index - 0.2, 0.6, -0.11), (RIPE, GREEN)[index % 2])
    before = stage.show(4).targets
    stage.odometry_error = np.array([jump, 0, 0])
    truth = np.array([stage.in_plan_frame(name) for name in stage.fruit])
    for spoil in (with_depth(np.zeros_like), stage.spoil):
        stage.spoil = spoil
        picks = (targets := stage.show().targets)[targets.picks]
        assert (cdist(picks.positions, truth).min(axis=1) < 0.012).all()
    assert sorted(picks.ids) == sorted(before.ids[before.picks])


@pytest.mark.parametrize(("place", "radius"), [((-0.3, 1.0, 0), 0.15), ((-0.03, 0.1, 0.02), 0.002)])
def test_only_what_has_the_crops_size_is_picked(stage, place, radius):
    stage.hang("odd", place, radius=radius)
    targets = stage.show(5).targets
    assert sorted(targets.ids[targets.picks]) == sorted([stage.id, stage.other])
    assert set(targets.verdicts) <= {"PICK", "wrong_size"}


@pytest.mark.parametrize("unit", [0.1, 4])
def test_depth_in_another_unit_is_suspected(new_link, unit):
    stage = Stage(new_link())
    stage.hang("ripe", AHEAD)
    stage.hang("other", ASIDE)
    stage.spoil = with_depth(lambda depth: depth * unit)
    plan = stage.show(4)
    assert (plan.targets.verdicts, "depth unit" in plan.status_text) == (["wrong_size"] * 2, True)


@pytest.mark.parametrize("how", ["stops", "is all holes"])
def test_missing_depth_ends_every_pick(stage, how):
    stage.spoil = (
        (lambda f: replace(f, depth=None)) if how == "stops" else with_depth(np.zeros_like)
    )
    plan = stage.show(5)
    assert (plan.status, "no depth" in plan.status_text) == (Status.NO_DEPTH, True)
    assert (stage.verdict(stage.id), stage.is_pick(stage.id)) == ("no_position", False)


@pytest.mark.parametrize(
    ("held_at", "least_depth", "step"), [(0.16, 0, 0.04), (0.16, 0.2, 0.04), (0.32, 0, 0.006)]
)
def test_fruit_in_the_gripper_of_a_wrist_camera_is_no_target(stage, held_at, least_depth, step):
    stage.spoil = with_depth(lambda depth: depth * (depth > least_depth))
    pick(stage)
    for index in range(24):  # it draws back, and then rests over the crate
        stage.camera = min(index, 8) * step * np.array([0.3, -0.9, -0.3])
        stage.hang("ripe", stage.camera + np.array([-0.03, held_at, -0.02]))
        assert set(stage.show().targets.ids) <= {stage.other}


@pytest.mark.parametrize("step", [0.008, 0.05])
def test_fruit_that_is_carried_past_a_fixed_camera_is_no_target(stage, step):
    pick(stage)
    for travel in [*np.arange(step, 0.21, step), *[0.21] * 12]:
        stage.hang("ripe", AHEAD + travel * np.array([-0.7, -0.4, -0.5]))
        assert stage.show().targets.ids.tolist() == [stage.other]


@pytest.mark.parametrize("how", ["behind", "swings in", "grows tomorrow"])
def test_the_next_fruit_in_a_picked_ones_place_is_offered(stage, how):
    if how == "swings in":
        stage.hang("next", AHEAD - (2.1 * RADIUS, 0, 0))
        stage.show(4)
    pick(stage)
    del stage.fruit["ripe"]
    if how == "behind":
        stage.hang("next", AHEAD + np.array([0, 2.1 * RADIUS, 0]))
    elif how == "grows tomorrow":
        stage.wait(86_400)
        stage.hang("next", AHEAD)
    else:
        for share in (1, 0.5, 0.15):
            stage.hang("next", AHEAD - (2.1 * RADIUS * share, 0, 0))
            stage.show()
    stage.show(10)
    assert stage.is_pick(stage.target("next"))
    assert stage.target("next") != stage.id
    assert len(stage.plan.targets) == 2


def test_a_fruit_that_still_hangs_after_picked_was_a_failed_try(stage):
    for verdict in ("PICK", "too_many_failures"):
        pick(stage)
        stage.show(3)
        assert stage.verdict(stage.id) is None
        stage.show(3)
        assert stage.verdict(stage.id) == verdict


def test_claims_and_failures_survive_the_arm_and_a_stamp_that_steps_back(stage):
    for verdict in ("PICK", "too_many_failures"):
        assert stage.report(stage.id, Outcome.STARTED)
        stage.leaves = [(0, 0.35, 0, 0.05)]
        stage.show(3)
        stage.wait(-0.3)
        stage.show(4)
        stage.wait(12)
        stage.show(12)
        assert stage.verdict(stage.id) == "in_progress"
        assert stage.report(stage.id, Outcome.FAILED)
        stage.show(3)
        stage.leaves = []
        stage.show(2)
        assert stage.verdict(stage.id) == verdict


@pytest.mark.parametrize("is_claimed", [False, True])
def test_a_target_keeps_its_id_and_position_when_the_camera_is_too_near_for_depth(
    stage, is_claimed
):
    stage.spoil = with_depth(lambda depth: depth * (depth > 0.17))
    assert not is_claimed or stage.report(stage.id, Outcome.STARTED)
    for distance in [*np.geomspace(0.5, 0.08 + RADIUS + 0.001, 14), *[0.108] * 8]:
        stage.camera = AHEAD - (0, distance, 0)
        stage.show()
        if stage.is_mapped or stage.verdict(stage.id):
            assert stage.target("ripe") == stage.id
    assert stage.target("ripe") == stage.id
    assert len(stage.plan.targets) == 1 + stage.is_mapped
