"""Each loss and cost, against values worked out with SciPy and torchvision."""

import itertools
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from scipy import special, stats
from torchvision.ops import box_convert, generalized_box_iou

from fruitprom_ros.maturity import TOMATO_SCALE
from fruitprom_ros.models.heads import Predictions
from fruitprom_ros.training.losses.beta import log_mass
from fruitprom_ros.training.losses.dense import DenseCriterion, assign_cells
from fruitprom_ros.training.losses.detection import Batch, Losses, iou_and_giou, varifocal_loss
from fruitprom_ros.training.losses.matcher import match, matching_costs, with_duplicates
from fruitprom_ros.training.losses.maturity import make_maturity_loss
from fruitprom_ros.training.losses.rtdetr import RtDetrCriterion, denoising_queries

SHAPES = np.array([[0.7, 3], [6, 4], [30, 0.8], [5, 2], [9, 9]])
INTERVALS = np.array([[0, 0.3], [0.3, 0.9], [0.9, 1], [0.3, 1], [0.485, 0.515]])
BETAS = stats.beta(*SHAPES.T)
MASSES = BETAS.cdf(INTERVALS[:, 1]) - BETAS.cdf(INTERVALS[:, 0])
BOXES = torch.tensor([[10.0, 10, 50, 40], [30, 20, 90, 95], [60, 60, 80, 70]])


def tensor(values):
    return torch.tensor(np.array(values), dtype=torch.float32)


def loss_of(head):
    loss = make_maturity_loss(head, TOMATO_SCALE)
    return loss(tensor(SHAPES), tensor(INTERVALS), torch.zeros(5, dtype=int)).detach().numpy()


def batch_of(boxes, intervals, side=100):
    present = torch.ones(1, len(boxes), dtype=bool)
    pixels = torch.zeros(1, side, side, 3)
    return Batch(pixels, boxes[None], tensor([intervals]), present, 0 * present)


def reference_log_mass(alpha, beta, low, high):
    beta = stats.beta(alpha, beta)
    return np.log(
        beta.cdf(high) - beta.cdf(low) if beta.cdf(low) < 0.5 else beta.sf(low) - beta.sf(high)
    )


@pytest.mark.parametrize("interval", INTERVALS.tolist())
def test_the_interval_probability_and_its_gradient(interval):
    grid = np.array(list(itertools.product([0.01, 0.1, 0.9, 4, 30, 200, 1000], repeat=2)), float)
    shapes = tensor(grid).requires_grad_()
    values = log_mass(shapes, tensor(interval))
    values.sum().backward()
    assert torch.isfinite(shapes.grad).all()
    for (alpha, beta), value, gradient in zip(
        grid, values.tolist(), shapes.grad.numpy(), strict=True
    ):
        if value > -600:  # below that, SciPy's own numbers run out
            assert value == pytest.approx(
                reference_log_mass(alpha, beta, *interval), rel=1e-3, abs=3e-3
            )
            slopes = [
                reference_log_mass(alpha * np.exp(a), beta * np.exp(b), *interval)
                - reference_log_mass(alpha * np.exp(-a), beta * np.exp(-b), *interval)
                for a, b in 1e-4 * np.eye(2)
            ]
            assert gradient * [alpha, beta] == pytest.approx(
                np.array(slopes) / 2e-4, rel=0.02, abs=0.02
            )


def test_v1_is_the_nll_at_the_middle_with_a_penalty():
    expected = -BETAS.logpdf(INTERVALS.mean(axis=1)) + 1e-3 * SHAPES.sum(axis=1)
    assert loss_of("v1") == pytest.approx(expected, abs=1e-4)


def test_v2_is_the_focal_loss_of_the_stages_mass():
    assert loss_of("v2") == pytest.approx(-((1 - MASSES) ** 2) * np.log(MASSES), abs=1e-4)


def test_interval_allows_for_label_noise_and_rewards_density():
    rate = np.exp(-3.5)
    noise = np.array([[1, rate, 0], [rate, 1, rate], [0, rate, 1]])
    labelled = np.diff(BETAS.cdf(np.array([[0], [0.3], [0.9], [1]])), axis=0).T @ (
        noise / noise.sum(1, keepdims=True)
    )
    likelihoods = [labelled[0, 0], labelled[1, 1], labelled[2, 2], labelled[3, 1:].sum(), MASSES[4]]
    points = INTERVALS[:, 0] + np.outer(np.arange(0.5, 8) / 8, INTERVALS[:, 1] - INTERVALS[:, 0])
    density = BETAS.logpdf(points).mean(axis=0) * [0, 1, 0, 0, 1]
    assert loss_of("interval") == pytest.approx(-np.log(likelihoods) - 0.02 * density, abs=1e-4)


def test_interval_learns_lopsided_label_noise():
    loss = make_maturity_loss("interval", TOMATO_SCALE)
    labels = tensor([[0, 0.3]] + [[0.3, 0.9]] * 5 + [[0.9, 1]] * 4)
    optimiser = torch.optim.Adam(loss.parameters(), 0.2)
    for _ in range(150):
        optimiser.zero_grad()
        loss(tensor([[300, 200]] * 10), labels, torch.zeros(10, dtype=int)).mean().backward()
        optimiser.step()
    assert loss.label_noise()[1].tolist() == pytest.approx([0.1, 0.5, 0.4], abs=0.01)


def test_a_second_dataset_learns_where_it_cuts_and_the_first_keeps_the_scale():
    """Both see the same Betas. The second calls fruit ripe from 0.7."""
    rng = np.random.default_rng(0)
    means = rng.uniform(0.05, 0.99, 600)
    shapes, datasets = 40 * np.column_stack([means, 1 - means]), np.arange(600) % 2
    maturity = rng.beta(*shapes.T)
    stages = (maturity > 0.3).astype(int) + (maturity > np.where(datasets, 0.7, 0.9))
    labels = TOMATO_SCALE.bounds[stages[:, None] + [0, 1]]
    loss = make_maturity_loss("interval", TOMATO_SCALE, own_cuts=1)
    optimiser = torch.optim.Adam(loss.parameters(), 0.05)
    for _ in range(80):
        optimiser.zero_grad()
        loss(tensor(shapes), tensor(labels), torch.tensor(datasets)).mean().backward()
        optimiser.step()
    first, second = loss.on_first_scale(loss.bounds.expand(2, -1), torch.arange(2)).tolist()
    assert first == pytest.approx([0, 0.3, 0.9, 1])
    assert second == pytest.approx([0, 0.3, 0.7, 1], abs=0.03)


def test_the_categorical_target_is_shared_by_a_coarse_label():
    targets = make_maturity_loss("categorical", TOMATO_SCALE).score_targets(tensor(INTERVALS[2:4]))
    assert targets.tolist() == [[0, 0, 1], [0, 0.5, 0.5]]


def test_varifocal_loss():
    p, q = special.expit([1.0, -0.5]), 0.8
    expected = -q * (q * np.log(p[0]) + (1 - q) * np.log(1 - p[0])) - 0.75 * p[1] ** 2 * np.log(
        1 - p[1]
    )
    assert varifocal_loss(tensor([1, -0.5]), tensor([q, 0])).item() == pytest.approx(expected)


def test_giou():
    assert iou_and_giou(BOXES[:, None], BOXES)[1].numpy() == pytest.approx(
        generalized_box_iou(BOXES, BOXES).numpy()
    )


@pytest.mark.parametrize("head", ["v1", "v2"])
def test_the_matching_cost_has_a_maturity_term_only_in_v1(head):
    logits, true = np.array([[0.5], [-1], [2]]), BOXES[:2] + 3
    p = special.expit(logits)
    expected = 2 * (0.25 * (1 - p) ** 2 * -np.log(p) - 0.75 * p**2 * -np.log(1 - p))
    l1 = torch.cdist(*(box_convert(each, "xyxy", "cxcywh") / 100 for each in (BOXES, true)), p=1)
    expected = expected + (5 * l1 + 2 * (1 - generalized_box_iou(BOXES, true))).numpy()
    if head == "v1":
        expected -= stats.beta(SHAPES[:3, :1], SHAPES[:3, 1:]).logpdf([0.15, 0.6])
    one = Predictions(BOXES, tensor(logits), tensor(SHAPES[:3]))
    costs = matching_costs(
        one, true, tensor(INTERVALS[:2]), make_maturity_loss(head, TOMATO_SCALE), 100
    )
    assert costs.numpy() == pytest.approx(expected, abs=1e-3)


def test_each_fruit_is_matched_to_one_query_and_padding_to_none():
    predictions = Predictions(BOXES[None], torch.zeros(1, 3, 1), torch.ones(1, 3, 2))
    present = torch.tensor([[True, True, False]])
    batch = batch_of(BOXES[[2, 0, 1]], INTERVALS[:3])._replace(present=present)
    _, queries, fruits = match(predictions, batch, make_maturity_loss("v2", TOMATO_SCALE))
    assert (queries.tolist(), fruits.tolist()) == ([0, 2], [1, 0])


def test_spare_queries_join_a_large_fruit_that_they_lie_on_but_never_a_small_one():
    large, small, beside = [0, 0, 200, 200], [300, 0, 340, 40], [100, 0, 300, 200]
    boxes = tensor([[large, small, [5, 5, 200, 200], [301, 0, 340, 40], beside]])
    predictions = Predictions(boxes, torch.zeros(1, 5, 1), torch.ones(1, 5, 2))
    batch = batch_of(tensor([small, large]), INTERVALS[:2], side=400)
    pairs = match(predictions, batch, make_maturity_loss("v2", TOMATO_SCALE))
    _, queries, fruits = with_duplicates(pairs, predictions, batch)
    assert (queries.tolist(), fruits.tolist()) == ([0, 1, 2], [1, 0, 1])


def four_cells(boxes, logits=(0, 0, 0, 0)):
    """Of a 16 px picture, whose cells are centred on 4 and 12."""
    return Predictions(tensor([boxes]), tensor([logits])[..., None], tensor([[[6, 4]] * 4]))


def test_a_fruit_gets_the_cells_inside_it_and_a_shared_cell_goes_to_the_better_box():
    top, left = [0, 0, 16, 8], [0, 0, 8, 16]
    predictions = four_cells([[0, 0, 8, 12], [0, 0, 16, 6], left, top])
    _, cells, fruits, quality = assign_cells(
        predictions, batch_of(tensor([top, left]), INTERVALS[:2], side=16)
    )
    pairs = dict(
        zip(cells.tolist(), zip(fruits.tolist(), quality.tolist(), strict=True), strict=True)
    )
    assert pairs == {
        0: (1, pytest.approx(0.75**2, abs=0.01)),  # the root of its IoU to the fourth
        1: (0, pytest.approx(0.75)),  # a fruit's best cell should score its IoU
        2: (1, pytest.approx(1)),
    }


def test_a_cell_that_two_fruit_want_counts_for_one():
    predictions = four_cells([[0, 0, 8, 8]] * 4)
    batch = batch_of(tensor([[0, 0, 8, 10], [0, 0, 9, 8]]), INTERVALS[:2], side=16)
    _, cells, fruits, _ = assign_cells(predictions, batch)
    assert (cells.tolist(), fruits.tolist()) == ([0], [1])


@pytest.mark.parametrize(("side", "cells"), [(64, 10), (200, 44), (600, 200)])
def test_a_large_fruit_gets_more_cells_and_no_more_say_on_maturity(side, cells):
    box, count = [0, 0, side, side], 80 * 80
    predictions = Predictions(*(tensor([[part] * count]) for part in (box, [0], SHAPES[1])))
    batch = batch_of(tensor([box]), INTERVALS[1:2], side=640)
    assert len(assign_cells(predictions, batch)[0]) == cells
    criterion = DenseCriterion(lambda _: predictions, make_maturity_loss("v2", TOMATO_SCALE))
    assert criterion(batch).maturity.item() == pytest.approx(0.7 * loss_of("v2")[1], rel=1e-4)


def test_the_dense_criterion_blends_in_its_teachers_and_judges_a_label_by_its_datasets_cuts():
    predictions = four_cells([[0, 0, 8, 8], *[[8, 8, 16, 16]] * 3])
    batch = batch_of(tensor([[0, 0, 8, 8]]), INTERVALS[4:], side=16)
    loss = make_maturity_loss("interval", TOMATO_SCALE, own_cuts=1)
    loss.log_stretch.data[0] = torch.tensor([0.5 / 0.3, 0.4 / 0.6, 1]).log()
    first, second = (
        DenseCriterion(lambda _: predictions, loss)(batch._replace(datasets=batch.datasets + n))
        for n in (0, 1)
    )
    moved = tensor(0.5 + (INTERVALS[4:] - 0.3) * 0.4 / 0.6)
    expected = loss(predictions.shapes[0, :1], moved, torch.tensor([0]))
    assert second.maturity.item() == pytest.approx(0.7 * expected.item(), rel=1e-3)

    teachers = Mock(**{"losses.return_value": Losses(*tensor([10, 20, 30]))})
    taught = DenseCriterion(lambda _: predictions, loss, teachers)(batch)
    assert [each.item() for each in taught] == pytest.approx(
        [first.score.item() / 2 + 5, 4 * 10, first.maturity.item() / 10 + 0.7 * 27], rel=1e-4
    )


def test_the_dense_criterion_weights_each_loss_by_the_quality_of_the_box():
    predictions = four_cells([[0, 0, 8, 6], *[[8, 8, 16, 16]] * 3], logits=(1, -1, -1, -1))
    criterion = DenseCriterion(lambda _: predictions, make_maturity_loss("v2", TOMATO_SCALE))
    losses = criterion(batch_of(tensor([[0, 0, 8, 8]]), INTERVALS[1:2], side=16))
    score = varifocal_loss(tensor([1, -1, -1, -1]), tensor([0.75, 0, 0, 0]))
    assert [loss.item() for loss in losses] == pytest.approx(
        [score.item(), 4 * 0.75 * 0.25, 0.7 * 0.75 * loss_of("v2")[1]], rel=1e-4
    )


@pytest.mark.parametrize(("head", "maturity_layers"), [("v1", 3), ("v2", 2)])
def test_the_rtdetr_criterion_scores_proposals_answers_and_denoised_queries(head, maturity_layers):
    """Every box is the same one, a little too wide. Only V1 has maturity on the encoder."""

    def same(count):
        parts = [10, 10, 60, 40], [0.5], SHAPES[1]
        return Predictions(*(tensor([[part] * count]) for part in parts))

    network = SimpleNamespace(every_layer=lambda *_: [same(1), same(4 + 1)], is_published=False)
    criterion = RtDetrCriterion(network, make_maturity_loss(head, TOMATO_SCALE))
    losses = criterion(batch_of(BOXES[:1], INTERVALS[1:2]))
    found, refused = (varifocal_loss(tensor([0.5]), tensor([iou])).item() for iou in (0.8, 0))
    box = 5 * (0.05 + 0.1) + 2 * (1 - 0.8)
    assert [loss.item() for loss in losses] == pytest.approx(
        [3 * found + refused, 3 * box, maturity_layers * loss_of(head)[1]], rel=1e-4
    )


def test_denoising_pairs_a_fruit_with_its_near_copies_and_not_its_far_ones():
    torch.manual_seed(0)
    boxes = tensor([[40, 40, 60, 60]] * 12)
    queries, (_, paired, fruits) = denoising_queries(batch_of(boxes, [[0, 1]] * 12))
    corners = 100 * box_convert(queries.boxes[0], "cxcywh", "xyxy")
    is_near = ((corners - boxes[0]).abs() < 10).all(dim=1)
    assert is_near[paired].all()
    assert is_near.sum() < 24 + 6  # a far copy can fold back onto the fruit
    assert (fruits.tolist(), queries.groups[paired].tolist()) == (
        [*range(12)] * 2,
        [0] * 12 + [1] * 12,
    )
