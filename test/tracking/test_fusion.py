import numpy as np
import pytest
from scipy import stats
from support.scenes import GREEN, HALF, RIPE, UNSURE

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.tracking.fusion import VIEWPOINTS, Viewpoints

MEMORY = 60 * SECOND


class Fruit:
    def __init__(self):
        self.viewpoints = Viewpoints.none(1)

    def see(self, shape, degrees=0, frames=1, seconds=0):
        """The fused distribution."""
        alpha, beta = np.array(shape, float)[:, None]
        direction = np.array([[np.sin(np.radians(degrees)), 0, np.cos(np.radians(degrees))]])
        when = int(seconds * SECOND), MEMORY
        for _ in range(frames):
            (self.starts_again,) = self.viewpoints.add(alpha, beta, direction, *when)
        return stats.beta(*np.concatenate(self.viewpoints.fused(alpha, beta, *when)))


def test_frames_from_one_side_are_a_mixture():
    fruit, parts = Fruit(), [stats.beta(30, 10), stats.beta(40, 8), stats.beta(20, 6)]
    for degrees, part in zip((0, 11, -11), parts, strict=True):
        fused = fruit.see(part.args, degrees)
    mean = np.mean([part.mean() for part in parts])
    assert fused.mean() == pytest.approx(mean)
    assert fused.var() == pytest.approx(np.mean([part.moment(2) for part in parts]) - mean**2)


def test_a_hundred_frames_do_not_bury_a_change_on_the_same_side():
    fruit = Fruit()
    fruit.see((45, 5), frames=100)
    assert fruit.see((40, 10), frames=8).mean() == pytest.approx(0.8, abs=0.01)


def test_each_other_side_adds_seven_tenths_of_its_concentration():
    fruit = Fruit()
    for others, degrees in enumerate((0, 45, 90)):
        expected = np.multiply((18, 2), 1 + 0.7 * others)
        assert fruit.see((18, 2), degrees).args == pytest.approx(expected, rel=1e-4)


def test_creeping_round_a_fruit_makes_new_viewpoints():
    fruit = Fruit()
    assert sum([fruit.see((18, 2), degrees) for degrees in range(0, 61, 2)][-1].args) > 40


def test_a_sure_view_outweighs_a_vague_one_and_is_the_last_to_be_replaced():
    fruit = Fruit()
    fruit.see(RIPE)
    assert fruit.see(UNSURE, 60).mean() == pytest.approx((80 + 4) / (81 + 4.8))
    for side in range(2, 3 * VIEWPOINTS):
        fused = fruit.see(UNSURE, 20 * side)
    assert fused.mean() > 0.94


def test_views_that_differ_by_less_than_their_own_error_do_not_widen_it():
    fruit = Fruit()
    fruit.see((8, 2))
    assert fruit.see((7, 3), 60).args == pytest.approx((0.75 * 17, 0.25 * 17))


def test_a_side_that_disagrees_is_not_outvoted_by_looking_longer_at_another():
    fruit = Fruit()
    fruit.see(HALF)
    fused = fruit.see(RIPE, 30, frames=300)
    assert not fruit.starts_again
    assert fused.std() > 0.15


def test_a_green_side_does_not_erase_a_red_one():
    fruit = Fruit()
    for side in range(VIEWPOINTS):  # so that the new side takes the place of a red one
        fruit.see(RIPE, 20 * side)
    assert fruit.see(GREEN, 180).std() > 0.4
    assert not fruit.starts_again


@pytest.mark.parametrize("newest", [(14, 6), HALF, GREEN])
@pytest.mark.parametrize("degrees", [0, 100])
def test_one_view_that_contradicts_five_sure_sides_ends_a_pick(newest, degrees):
    fruit = Fruit()
    for side in range(5):
        assert fruit.see(RIPE, 20 * side, frames=100).sf(0.9) > 0.99
    assert fruit.see(newest, degrees).sf(0.9) < 0.6


def test_a_fruit_that_turns_green_from_the_same_side_is_another_fruit():
    fruit = Fruit()
    fruit.see(RIPE, 30)
    fruit.see(RIPE)
    assert fruit.see(GREEN).args == pytest.approx(GREEN)
    assert fruit.starts_again


def test_old_views_fade_and_then_count_for_nothing():
    concentrations = []
    for seconds in (0, 30, 61):
        fruit = Fruit()
        fruit.see((18, 2))
        concentrations.append(sum(fruit.see((18, 2), 60, seconds=seconds).args))
        assert fruit.starts_again == (seconds > 60)
    assert concentrations == pytest.approx([34, 27, 20])
