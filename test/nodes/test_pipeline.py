"""Both nodes together, over DDS."""

import signal
from dataclasses import replace

import numpy as np
import pytest
from fruitprom_ros.msg import FruitArray, HarvestPlan
from fruitprom_ros.srv import MapFile, ReportPick
from geometry_msgs.msg import PoseArray
from rosgraph_msgs.msg import Clock
from support.commands import fruitprom, read_json
from support.scenes import STILL, detections_of, fruits_at, wall_frame
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from fruitprom_ros.camera.stamps import stamp_of
from fruitprom_ros.messages.common import time_message
from fruitprom_ros.messages.fruits import fruit_array
from fruitprom_ros.nodes.running import ros_types
from fruitprom_ros.planning import Outcome
from fruitprom_ros.recordings.bag_frames import BagFrames

PLACED = [("odom", "camera", None, STILL)]


def start_both(probe, **parameters):
    processes = probe.start("detector"), probe.start("planner", **{"max_age": 3} | parameters)
    probe.connect(with_depth=True)
    return processes


def show(probe, frames=4, transforms=()):
    for _ in range(frames):
        _, targets = probe.show(replace(wall_frame(), stamp=probe.now()), transforms)
    return targets


def test_settings_change_at_run_time_and_markers_follow(probe):
    drawings = probe.listen(MarkerArray, "markers")
    start_both(probe)
    assert sorted(show(probe).verdicts)[:2] == ["PICK", "PICK"]
    assert sum(marker.type == Marker.SPHERE for marker in drawings[-1].markers) == 6

    assert "neither a number nor a stage" in probe.set("harvest_planner", window="purple").reason
    assert not probe.set("harvest_planner", reach=-1.0).successful
    assert probe.set("harvest_planner", window="unripe").successful
    assert (show(probe, 1).mean[:2] < 0.2).all()
    assert probe.set("harvest_planner", reach=0.2).successful
    assert show(probe, 1).verdicts.count("out_of_reach") == 2


def test_a_missing_transform_or_a_dead_detector_leaves_no_picks(probe):
    plans = probe.listen(HarvestPlan, "harvest_plan")
    detector, _ = start_both(probe, fixed_frame="nowhere", max_age=1)
    probe.diagnosis(
        "harvest_planner",
        "NO_TRANSFORM: no transform joins",
        lambda: probe.publish(replace(wall_frame(), stamp=probe.now())),
    )
    assert show(probe, transforms=[("nowhere", "camera", None, STILL)]).picks.any()
    detector.popen.kill()
    probe.wait(lambda: plans[-1].status == HarvestPlan.STATUS_STALE, "a stale plan")
    assert [target.action for target in plans[-1].targets] == [0] * 6


@pytest.mark.parametrize("parameters", [{"fixed_frame": "odom"}, {}], ids=["map", "camera"])
def test_depth_that_is_named_and_never_published_gives_no_pick_and_a_warning(probe, parameters):
    probe.start("detector", ["depth:=silent"])
    probe.start("planner", max_age=30, **parameters)
    probe.connect(with_depth=False)

    def show_colour():
        frame = replace(wall_frame(), stamp=probe.now(), depth=None, intrinsics=None)
        return probe.show(frame, PLACED)[1]

    shown = [show_colour() for _ in range(6)]
    assert not any(targets.picks.any() for targets in shown)
    assert shown[-1].verdicts.count("no_position") == 2
    probe.diagnosis("fruit_detector", "no depth has arrived", show_colour)
    probe.diagnosis("harvest_planner", "NO_DEPTH", show_colour)


def test_a_planner_that_has_fallen_behind_takes_every_frame_and_answers_the_newest(probe):
    plans = probe.listen(HarvestPlan, "harvest_plan")
    fruits = probe.create_publisher(FruitArray, "fruits", 10)
    planner = probe.start("planner", max_age=60, confirm_frames=8).popen
    probe.wait(lambda: plans and fruits.get_subscription_count(), "the planner", 60)
    probe.pause(0.5)
    planner.send_signal(signal.SIGSTOP)
    stamps = [probe.now() for _ in range(8)]
    for stamp in stamps:
        fruits.publish(fruit_array(ros_types, detections_of(fruits_at([0, 0, 0.5]), stamp)))
    probe.pause(0.2)
    planner.send_signal(signal.SIGCONT)
    probe.wait(lambda: stamp_of(plans[-1].header) == stamps[-1], "the newest plan")
    assert [target.action for target in plans[-1].targets] == [1]
    assert len({stamp_of(plan.header) for plan in plans} & set(stamps)) <= 4


def test_a_restarted_planner_repeats_no_id(probe):
    _, planner = start_both(probe)
    first = show(probe).ids
    planner.stop()
    probe.start("planner")
    probe.diagnosis("harvest_planner", "NO_INPUT")
    probe.pause(0.5)
    assert show(probe).ids.min() > first.max()


def test_two_cameras_in_two_namespaces_feed_one_planner(probe, new_probe):
    other, plans = new_probe(), probe.listen(HarvestPlan, "harvest_plan")
    start_both(probe, fixed_frame="odom")
    other.start("detector", [f"fruits:={probe.get_namespace()}/fruits"])
    camera = replace(wall_frame(), frame_id="wrist")
    other.connect_detector(with_depth=True)
    show(probe, transforms=[*PLACED, ("odom", "wrist", None, [1, 0, 0, 0, 0, 0, 1])])
    probe.repeat(
        lambda: other.publish(replace(camera, stamp=probe.now())),
        lambda: len(plans[-1].targets) == 12,
    )
    assert (
        sorted(target.box_frame_id for target in plans[-1].targets)
        == ["camera"] * 6 + ["wrist"] * 6
    )


def test_the_live_nodes_decide_as_replay_does_and_survive_a_looped_bag(probe, slide_bag, tmp_path):
    fruitprom("replay", slide_bag, "--output", tmp_path)
    expected = sorted(read_json(tmp_path / "summary.json")["targets"], key=lambda each: each["id"])
    clock = probe.create_publisher(Clock, "/clock", 10)
    start_both(probe, fixed_frame="odom", use_sim_time="true")
    for _ in range(2):
        for frame, transforms in BagFrames(slide_bag).with_transforms():
            clock.publish(Clock(clock=time_message(ros_types, frame.stamp)))
            probe.pause(0.05)
            _, targets = probe.show(frame, transforms)
        targets = targets[np.argsort(targets.ids)]
        assert targets.verdicts == [each["reason"].replace("none", "PICK") for each in expected]
        assert targets.alpha == pytest.approx([each["alpha"] for each in expected])
        assert targets.positions == pytest.approx(
            np.array([each["position"] for each in expected]), abs=1e-4
        )


def test_the_bag_player_drives_the_nodes_on_simulated_time(probe, slide_bag):
    arrays, plans = probe.listen(FruitArray, "fruits"), probe.listen(HarvestPlan, "harvest_plan")
    for node, parameters in (("detector", {}), ("planner", {"fixed_frame": "odom"})):
        probe.start(node, use_sim_time="true", **parameters)
    player = probe.start("examples.bag_player", bag=slide_bag)
    probe.wait(lambda: player.popen.poll() is not None, "the player", 180)
    assert (player.popen.returncode, plans[-1].status, len(plans[-1].targets)) == (
        0,
        HarvestPlan.STATUS_OK,
        6,
    )
    assert stamp_of(arrays[-1].header) == list(BagFrames(slide_bag))[-1].stamp


def test_the_map_is_saved_and_loaded_and_the_standard_topics_and_totals_follow(probe, tmp_path):
    poses, boxes = (
        probe.listen(PoseArray, "pick_poses"),
        probe.listen(Detection3DArray, "targets_3d"),
    )
    start_both(probe, fixed_frame="odom")
    before = show(probe, transforms=PLACED)
    probe.repeat(lambda: show(probe, 1), lambda: poses and boxes and len(poses[-1].poses) == 2)
    assert sorted(int(each.id) for each in boxes[-1].detections) == sorted(before.ids)
    totals = probe.diagnosis("harvest_planner", "OK", lambda: show(probe, 1))
    assert (totals["ripe fruit"], totals["unripe fruit"], totals["picked"]) == ("2", "2", "0")

    path = str(tmp_path / "row.json")
    assert "saved 6 fruit" in probe.call(MapFile, "save_map", path=path).message
    probe.reset_map()
    refusal = probe.call(MapFile, "load_map", path=f"{path}.missing")
    assert (refusal.success, "No such file" in refusal.message) == (False, True)
    assert probe.call(MapFile, "load_map", path=path).success
    assert not probe.report(int(before.ids[0]), Outcome.STARTED)
    after = show(probe)
    assert (sorted(after.ids), after.picks.sum()) == (sorted(before.ids), 2)


def test_a_planner_that_is_killed_comes_back_with_its_claims_and_failures(probe):
    settings = {"fixed_frame": "odom", "max_age": 3, "max_failures": 1, "hold_time": 600}
    _, planner = start_both(probe, **settings)
    held, failed = show(probe, transforms=PLACED).ids[:2].tolist()
    assert probe.call(ReportPick, "report_pick", id=held, outcome=1, owner="left").accepted
    assert probe.report(failed, Outcome.FAILED)

    def restart(planner, signal_number, answer):
        planner.stop(signal_number)
        planner = probe.start("planner", **settings)
        probe.diagnosis("harvest_planner", "NO_INPUT")
        probe.diagnosis(  # frames are lost until DDS has connected the new planner
            "harvest_planner",
            answer,
            lambda: probe.publish(replace(wall_frame(), stamp=probe.now()), PLACED),
        )
        return planner, show(probe, transforms=PLACED)

    planner, targets = restart(planner, signal.SIGKILL, "2 unripe")
    verdicts = dict(zip(targets.ids, targets.verdicts, strict=True))
    assert (len(targets), verdicts[held], verdicts[failed]) == (
        6,
        "in_progress",
        "too_many_failures",
    )
    assert (
        "'left'" in probe.call(ReportPick, "report_pick", id=held, outcome=1, owner="right").message
    )
    assert probe.call(ReportPick, "report_pick", id=held, outcome=4, owner="left").accepted
    assert (
        restart(planner, signal.SIGTERM, "OK")[1].picks.sum() == 2
    )  # stopped on purpose, it starts afresh
