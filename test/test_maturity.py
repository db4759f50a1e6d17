import numpy as np
import pytest
from scipy import stats

from fruitprom_ros import maturity
from fruitprom_ros.errors import InputError
from fruitprom_ros.maturity import TOMATO_SCALE, Calibration, Scale, Thresholds

ALPHA, BETA = np.array([0.3, 2, 40, 900.0]), np.array([0.2, 5, 1.5, 700.0])


def test_moments_and_stage_probabilities_agree_with_scipy():
    reference = stats.beta(ALPHA, BETA)
    assert maturity.mean(ALPHA, BETA) == pytest.approx(reference.mean())
    assert maturity.std(ALPHA, BETA) == pytest.approx(reference.std())
    expected = np.diff(reference.cdf(np.array([[0], [0.3], [0.9], [1]])), axis=0).T
    assert TOMATO_SCALE.probabilities(ALPHA, BETA) == pytest.approx(expected)
    assert np.array(maturity.from_moments(*reference.stats())) == pytest.approx(
        np.array([ALPHA, BETA])
    )


@pytest.mark.parametrize(
    ("text", "interval"),
    [
        ("ripe", (0.9, 1)),
        ("Half-Ripe", (0.3, 0.9)),
        ("half_ripe..ripe", (0.3, 1)),
        ("0.5..0.8", (0.5, 0.8)),
        ("[0.3, 0.9]", (0.3, 0.9)),
    ],
)
def test_a_window_is_read_from_names_or_numbers(text, interval):
    assert TOMATO_SCALE.interval(text) == interval
    assert TOMATO_SCALE.interval(TOMATO_SCALE.describe(interval)) == interval


@pytest.mark.parametrize("text", ["rip", "0.9..0.3", "0.5", "0..2", "nan..1", "0,0.5,1"])
def test_a_bad_window_is_refused(text):
    with pytest.raises(InputError):
        TOMATO_SCALE.interval(text)


@pytest.mark.parametrize(
    ("stages", "edges"), [("a", ()), ("aa", (0.5,)), ("abc", (0.5,)), ("abc", (0.6, 0.4))]
)
def test_a_bad_scale_is_refused(stages, edges):
    with pytest.raises(InputError):
        Scale(tuple(stages), edges)


def test_the_two_gates_are_separate_and_nan_passes_neither():
    alpha, beta = np.array([80, 1, 0.5, np.nan]), np.array([1, 80, 0.02, 1])
    narrow, likely = Thresholds((0.9, 1), 0.1, 0.9).gates(alpha, beta)
    assert narrow.tolist() == [True, True, False, False]
    assert likely.tolist() == [True, False, True, False]


def test_calibration_can_widen_without_moving_the_mean():
    alpha, beta = Calibration(concentration_shift=-np.log(2))(ALPHA, BETA)
    assert alpha == pytest.approx(ALPHA / 2)
    assert beta == pytest.approx(BETA / 2)
