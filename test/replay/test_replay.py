import html
import json
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from types import SimpleNamespace as Stub

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support.bags import write_bag
from support.commands import FRUITPROM, fruitprom, read_json
from support.scenes import PERIOD, RIPE, START, STILL, UNSURE, fruits_at, slide, wall, wall_frame

from fruitprom_ros.camera.frame import Depth
from fruitprom_ros.errors import InputError
from fruitprom_ros.replay.active_learning import FrameSelector
from fruitprom_ros.replay.parameters import read_parameters


@pytest.fixture(scope="module")
def output(slide_bag, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    fruitprom(
        "replay", slide_bag, "--output", folder, "--write-bag", "--video", "--export-frames", 4
    )
    return folder


def replay(bag, folder, *options, status=0):
    result = fruitprom("replay", bag, "--output", folder, *options, status=status)
    return read_json(folder / "summary.json"), result


def test_each_fruit_is_listed_once_in_the_root_frame(output):
    summary = read_json(output / "summary.json")
    targets = sorted(
        summary["targets"], key=lambda each: (each["position"][1] > 0, each["position"][0])
    )
    assert summary["frame"] == "odom"
    assert np.array([each["position"] for each in targets]) == pytest.approx(
        wall(800, 480, 6)[2], abs=0.01
    )
    assert [each["action"] for each in targets] == ["pick", "skip", "skip"] * 2
    assert [each["reason"] for each in targets[:2]] == ["none", "unripe"]


def test_fruit_that_scores_too_low_for_a_pick_is_listed_as_uncertain(slide_bag, tmp_path):
    (tmp_path / "robot.yaml").write_text("/**:\n  ros__parameters:\n    confirm_score: 1.0\n")
    summary, _ = replay(slide_bag, tmp_path / "out", "--params-file", tmp_path / "robot.yaml")
    assert len(summary["targets"]) == 6
    assert {each["action"] for each in summary["targets"]} == {"skip"}


def test_a_second_run_is_the_same(output, slide_bag, tmp_path):
    summary, _ = replay(
        slide_bag, tmp_path, "--baseline", output / "summary.json", "--tolerance", 0
    )
    assert summary["targets"] == read_json(output / "summary.json")["targets"]


def test_the_robots_parameters_change_decisions_and_the_baseline_shows_it(
    output, slide_bag, tmp_path
):
    (tmp_path / "robot.yaml").write_text(
        "/arm/harvest_planner:\n  ros__parameters:\n    reach: 0.3\n"
    )
    options = ["--params-file", tmp_path / "robot.yaml", "--baseline", output / "summary.json"]
    summary, result = replay(slide_bag, tmp_path / "out", *options, status=3)
    assert summary["by_decision"]["out_of_reach"] == 2
    assert "pick to out_of_reach" in result.out


def test_a_fruit_that_was_once_in_reach_is_a_pick(tmp_path):
    steps = list(slide())
    away = [("odom", "base", START + 12 * PERIOD, [2.2, 0, 0, 0, 0, 0, 1])]
    empty = replace(
        wall_frame(count=0, stamp=START + 12 * PERIOD), intrinsics=steps[0][0].intrinsics
    )
    summary, _ = replay(write_bag(tmp_path / "bag", [*steps, (empty, away)]), tmp_path / "out")
    assert (summary["by_decision"]["pick"], len(summary["targets"])) == (2, 6)


def test_a_slower_computer_drops_frames(slide_bag, tmp_path):
    stream = replay(slide_bag, tmp_path, "--rate", 5)[0]["stream"]
    assert (stream["processed"], stream["dropped_by_rate"]) == (6, 6)


def test_gaps_missing_depth_and_missing_transforms_are_reported(tmp_path):
    steps = [step for index, step in enumerate(slide(16)) if not 4 <= index < 9]
    steps[1] = (replace(steps[1][0], depth=None), steps[1][1])
    steps[-1] = (steps[-1][0], [])
    summary, result = replay(write_bag(tmp_path / "bag", steps), tmp_path / "out")
    assert summary["stream"]["gaps"] == [{"at": pytest.approx(0.3), "length": pytest.approx(0.6)}]
    assert "In 1 of 11 frames, no 3D: no depth stamp matches" in result.err
    assert "In 1 of 11 frames, no picks: the transform" in result.err


def test_a_grey_frame_is_counted_as_unreadable_and_the_rest_are_used(tmp_path):
    steps = list(slide())
    frame, transforms = steps[3]
    steps[3] = replace(frame, rgb=np.dstack([frame.rgb[..., 0]] * 3)), transforms
    summary, result = replay(write_bag(tmp_path / "bag", steps), tmp_path / "out")
    assert (summary["stream"]["processed"], summary["stream"]["unreadable"]) == (11, 1)
    assert "needs colour" in result.err


def test_a_body_frame_gives_the_true_positions(output, tmp_path):
    to_body, to_optical = [0, 0, 0, 0.5, -0.5, 0.5, 0.5], [0, 0, 0, -0.5, 0.5, -0.5, 0.5]
    mounts = [("base", "body", None, to_body), ("body", "camera", None, to_optical)]
    steps = [(replace(frame, frame_id="body"), [*mounts, moves[1]]) for frame, moves in slide()]
    summary, _ = replay(write_bag(tmp_path / "bag", steps), tmp_path / "out")
    assert summary["targets"] == read_json(output / "summary.json")["targets"]


def in_quarter_millimetres(frame, transforms):
    return replace(frame, depth=Depth(4 * frame.depth.values)), transforms


def with_two_parents(frame, transforms):
    return frame, [*transforms, ("visual", "base", frame.stamp, STILL)]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (with_two_parents, "'base' has two parents, 'odom' and 'visual'"),
        (in_quarter_millimetres, "depth"),
        (lambda frame, tf: (replace(frame, rgb=frame.rgb[..., ::-1]), tf), "is BGR sent as RGB?"),
    ],
)
def test_misleading_input_gives_no_pick_and_one_cause(tmp_path, spoil, cause):
    bag = write_bag(tmp_path / "bag", [spoil(*step) for step in slide()])
    summary, result = replay(bag, tmp_path / "out")
    assert "pick" not in summary["by_decision"]
    (warning,) = summary["warnings"]
    assert cause in warning
    assert warning in result.err
    assert warning in html.unescape((tmp_path / "out/report.html").read_text())


def test_a_spell_of_bad_pictures_from_a_fast_camera_is_counted_to_its_end(tmp_path):
    good = wall_frame()
    pictures = [good.rgb] * 6 + [good.rgb // 20] * 8 + [good.rgb] * 4
    steps = [
        (replace(good, rgb=rgb, stamp=START + index * PERIOD // 3), [])
        for index, rgb in enumerate(pictures)
    ]
    _, result = replay(write_bag(tmp_path / "bag", steps), tmp_path / "out")
    assert (
        "In 8 of 18 frames, the model cannot be trusted on the picture: it is black" in result.err
    )


def test_a_bare_camera_gives_targets_with_no_position(tmp_path):
    bag = write_bag(
        tmp_path / "bag",
        [(replace(frame, depth=None, intrinsics=None), []) for frame, _ in slide()],
    )
    summary, _ = replay(bag, tmp_path / "out")
    assert [each["position"] for each in summary["targets"]] == [None] * 6
    replay(bag, tmp_path / "again", "--baseline", tmp_path / "out/summary.json")


def test_the_written_bag_opens_by_its_own_definitions_and_the_video_plays(output):
    with AnyReader([output / "topics"]) as reader:
        plans = [c for c in reader.connections if c.topic == "/harvest_plan"]
        *_, (connection, _, data) = reader.messages(plans)
        plan = reader.deserialize(data, connection.msgtype)
        assert {"/fruits", "/markers", "/tf", "/tf_static"} < reader.topics.keys()
    assert [target.action for target in plan.targets] == [1, 1, 0, 0, 0, 0]
    assert cv2.VideoCapture(str(output / "annotated.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 12


@pytest.mark.parametrize("found_by", ["stamp", "looks"])
def test_exported_frames_come_back_as_labels(output, slide_bag, tmp_path, found_by):
    labels = shutil.copytree(output / "to_label", tmp_path / "labels")
    file = labels / "annotations/instances_default.json"
    coco = read_json(file)
    assert "Model-labelled" in coco["info"]["description"]
    for entry in coco["images"]:
        photo = labels / "images/default" / entry["file_name"]
        if found_by == "looks":
            entry["file_name"] = photo.rename(photo.with_name(f"shot{entry['id']}.jpg")).name
        else:
            photo.unlink()
    file.write_text(json.dumps(coco))
    metrics = replay(slide_bag, tmp_path / "out", "--labels", labels)[0]["labels"]
    assert metrics["images"] == 4
    assert metrics["stage"]["AP"] > 0.95


def test_labels_of_other_images_are_an_error(slide_bag, labelled, tmp_path):
    assert (
        "12 of 12 labelled images"
        in replay(slide_bag, tmp_path, "--labels", labelled, status=1)[1].err
    )


def test_frames_to_label_are_uncertain_and_spread_along_the_row():
    selector = FrameSelector()
    for frame in range(300):  # the robot stands still for the first 200
        fruits = fruits_at([0, 0, 1], UNSURE if frame % 10 == 5 else RIPE)
        plan = Stub(targets=Stub(ids=np.arange(max(frame - 200, 0))))
        selector.add(Stub(frame=Stub(stamp=frame), detections=Stub(fruits=fruits), plan=plan))
    chosen = np.array(sorted(selector.choose(5)))
    assert (chosen % 10 == 5).all()
    assert (chosen > 200).sum() == 4
    assert len(selector.choose(1000)) == 300


def test_an_output_is_not_overwritten_unasked_nor_ever_labels(output, slide_bag):
    assert "--overwrite" in fruitprom("replay", slide_bag, "--output", output, status=1).err
    again = fruitprom(
        "replay", slide_bag, "--output", output, "--overwrite", "--export-frames", 1, status=1
    )
    assert "your corrections" in again.err


def interrupted(bag, folder, number):
    options = ["--output", folder, "--video", "--write-bag", "--overwrite"]
    with subprocess.Popen([*FRUITPROM, "replay", bag, *options]) as process:
        while not any(bag.parent.glob("**/.*/*/annotated.mp4")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
    return process.returncode


def test_an_interrupted_run_leaves_what_it_finished_but_replaces_no_result(tmp_path, detector):
    frame = wall_frame(320, 240)
    bag = write_bag(
        tmp_path / "bag",
        [(replace(frame, stamp=START + i * PERIOD, depth=None), []) for i in range(600)],
    )
    assert interrupted(bag, tmp_path / "out", signal.SIGINT) == 130
    summary = read_json(tmp_path / "out/summary.json")
    assert not summary["complete"]
    earlier = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}
    assert interrupted(bag, tmp_path / "out", signal.SIGINT) == 130
    assert interrupted(bag, tmp_path / "out", signal.SIGKILL) == -signal.SIGKILL
    assert {path: path.read_bytes() for path in earlier} == earlier
    with AnyReader([tmp_path / "out/topics"]) as reader:
        assert reader.topics["/harvest_plan"].msgcount == summary["stream"]["processed"] < 600


@pytest.mark.parametrize(
    "text",
    [
        "/**: {ros__parameters: {reach: 1, min_score: 0.4, use_sim_time: true, wheels: 4}}",
        "/**: {ros__parameters: {reach: 9, min_score: 0.4, reach_x: 2}}\n"
        "arm: {harvest_planner: {ros__parameters: {reach: 1}}}",
        "harvest_planner: {ros__parameters: {reach: 9}}\n"
        "/**: {ros__parameters: {reach: 1, min_score: 0.4}}",
        "/**/harvest_planner: {ros__parameters: {reach: 1}}\nfruit_detector: "
        "{ros__parameters: {min_score: 0.4}}",
    ],
)
def test_a_parameter_file_is_read_as_the_nodes_read_it(tmp_path, text):
    (tmp_path / "robot.yaml").write_text(text)
    detection, planning = read_parameters(tmp_path / "robot.yaml")
    assert (detection.min_score, planning.reach) == (0.4, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("harvest_planner: {ros__parameters: {raech: 1}}", "did you mean 'reach'"),
        ("harvest_planner: {reach: 1}", "not under a node's ros__parameters"),
        ("harvest_planer: {ros__parameters: {reach: 1}}", "no ros__parameters for"),
        (
            "/a/fruit_detector: {ros__parameters: {model: a}}\n/b/fruit_detector: "
            "{ros__parameters: {model: b}}",
            "differ in model",
        ),
    ],
)
def test_a_bad_parameter_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_parameters(tmp_path / "robot.yaml")
