import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp
from support.scenes import STILL

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.camera.transforms import MAX_SAMPLES, MissingTransform, TransformTree, matrix_of


@pytest.fixture
def tree():
    tree = TransformTree()
    tree.add("base", "/camera", None, [0, 0, 1, 0, 0, 0, 1])
    tree.add("odom", "base", 10 * SECOND, STILL)
    tree.add("odom", "base", 11 * SECOND, [1, 0, 0, *-Rotation.from_euler("z", 0.2).as_quat()])
    return tree


def test_a_pose_is_interpolated_at_the_stamp(tree):
    pose = tree.lookup("odom", "camera", 10 * SECOND + SECOND // 4)
    expected = Slerp([0, 1], Rotation.from_euler("z", [[0], [0.2]]))(0.25)
    assert pose[:3, 3] == pytest.approx([0.25, 0, 1])
    assert pose[:3, :3] == pytest.approx(expected.as_matrix(), abs=1e-3)
    assert tree.lookup("camera", "odom", 10 * SECOND + SECOND // 4) @ pose == pytest.approx(
        np.eye(4)
    )


@pytest.mark.parametrize(
    ("frame", "seconds", "cause"),
    [
        ("odom", 12, "ends 1.000 s before"),
        ("odom", 9, "starts after"),
        ("map", 10, "no transform joins"),
    ],
)
def test_a_pose_is_never_guessed(tree, frame, seconds, cause):
    with pytest.raises(MissingTransform, match=cause):
        tree.lookup(frame, "camera", seconds * SECOND)


def test_a_jump_back_in_time_forgets_the_future(tree):
    tree.add("odom", "base", SECOND, STILL)
    with pytest.raises(MissingTransform):
        tree.lookup("odom", "camera", 5 * SECOND)


def test_nan_is_ignored_and_loops_end(tree):
    tree.add("base", "camera", None, [np.nan, *STILL[1:]])
    assert tree.lookup("base", "camera", 10 * SECOND)[2, 3] == 1
    tree.add("camera", "odom", None, STILL)
    assert tree.root("camera") == "odom"


def test_the_history_is_bounded():
    tree = TransformTree()
    for stamp in range(1, MAX_SAMPLES + 2):
        tree.add("odom", "base", stamp, STILL)
    assert tree.lookup("odom", "base", 2)[0, 0] == 1
    with pytest.raises(MissingTransform):
        tree.lookup("odom", "base", 1)


def moving(parent, seconds, tree=None, y=0):
    tree = tree or TransformTree()
    for second in seconds:
        tree.add(parent, "base", round(second * SECOND), [second, y, *STILL[2:]])
    return tree


def test_one_late_transform_is_inserted_and_loses_no_other():
    tree = moving("odom", [10.5], moving("odom", [10, 11, 12]), y=1)
    assert tree.lookup("odom", "base", 10 * SECOND + SECOND // 4)[:2, 3].tolist() == [10.25, 0.5]
    assert tree.lookup("odom", "base", 11 * SECOND + SECOND // 2)[0, 3] == 11.5


def test_a_restart_replaces_the_poses_of_the_run_before():
    tree = moving("odom", [1.05, 1.15, 1.25], moving("odom", np.arange(1, 9, 0.1)), y=1)
    assert tree.lookup("odom", "base", SECOND + SECOND // 10)[1, 3] == 1
    with pytest.raises(MissingTransform, match="ends"):
        tree.lookup("odom", "base", 5 * SECOND)


def test_no_pose_is_interpolated_over_a_long_gap():
    with pytest.raises(MissingTransform, match=r"gap of 120\.0 s"):
        moving("odom", [10, 130]).lookup("odom", "base", 11 * SECOND)


@pytest.mark.parametrize(("second", "cause"), [(0, "are zero"), (5, "do not advance")])
def test_stamps_that_tell_no_time_are_named(second, cause):
    with pytest.raises(MissingTransform, match=f"stamps that {cause}"):
        moving("odom", [second] * 3).lookup("odom", "base", 10 * SECOND)


@pytest.mark.parametrize("target", ["odom", "visual"])
@pytest.mark.parametrize("is_static", [False, True])
def test_two_parents_are_both_named(tree, target, is_static):
    if is_static:
        tree.add("visual", "base", None, STILL)
    else:
        moving("visual", [10.1, 10.4], tree)
    with pytest.raises(MissingTransform, match="'base' has two parents, 'odom' and 'visual'"):
        tree.lookup(target, "camera", 10 * SECOND + SECOND // 2)
    assert tree.lookup("base", "camera", 10 * SECOND)[2, 3] == 1


def test_a_frame_may_pass_from_one_parent_to_another(tree):
    moving("map", [11.1, 12], tree)
    assert tree.lookup("odom", "base", 11 * SECOND)[0, 3] == 1
    assert tree.lookup("map", "base", 12 * SECOND)[0, 3] == 12


def test_a_poses_matrix_agrees_with_scipy():
    for pose in np.random.default_rng(0).normal(size=(20, 7)):
        expected = np.eye(4)
        expected[:3] = np.column_stack([Rotation.from_quat(pose[3:]).as_matrix(), pose[:3]])
        assert matrix_of(pose) == pytest.approx(expected)
