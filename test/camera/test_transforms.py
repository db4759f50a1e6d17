import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp
from support.scenes import STILL

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.camera.transforms import MAX_SAMPLES, MissingTransform, TransformTree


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
