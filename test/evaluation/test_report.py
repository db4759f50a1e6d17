"""The report, in a real browser."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support.commands import fruitprom, read_json
from support.pages import MARKUP, PHONE, browser, cut_off, page, unnamed  # noqa: F401
from support.results import honest_results
from support.scenes import wall_frame

from fruitprom_ros.evaluation.evaluator import evidence_of
from fruitprom_ros.evaluation.metrics.matching import Matches
from fruitprom_ros.evaluation.metrics.picking import picking_metrics
from fruitprom_ros.evaluation.metrics.summary import all_metrics
from fruitprom_ros.evaluation.report.page import Report
from fruitprom_ros.evaluation.report.rows import ReportRows
from fruitprom_ros.evaluation.report.tables import Table
from fruitprom_ros.evaluation.report.views import row_views
from fruitprom_ros.evaluation.report.wording import REASONS, ROUND_TRIP, safety_lines
from fruitprom_ros.maturity import TOMATO_SCALE, Scale, Thresholds
from fruitprom_ros.models.card import find_model
from fruitprom_ros.models.storage import load_model, save_model
from fruitprom_ros.planning.plan import Reason
from fruitprom_ros.planning.policy import decide
from fruitprom_ros.rendering.drawing import thumbnail
from fruitprom_ros.replay.parameters import read_parameters

# ruff: noqa: F811
GATES = Thresholds((0.9, 1), 0.1, 0.85, certified=True)
RESULTS = honest_results(60, jitter=0.04, overconfidence=4)


def pictures(count):
    return [thumbnail(wall_frame().rgb, np.array([60, 70, 160, 170]))] * count


def two_rows(count, name=None, obstacles=Reason.NONE):
    """Fruit, and their views. Every fourth hangs in a row behind."""
    rng = np.random.default_rng(0)
    shapes = rng.uniform(1, 60, count), rng.uniform(0.3, 5, count)
    names = [name or f"id {index}" for index in range(count)]
    positions = rng.uniform([0, 0.5, 0.7], [count / 40, 0.7, 1.5], (count, 3))
    positions[3::4, 1] += 1.2
    fruit = ReportRows.of(*shapes, GATES, names, pictures(count), obstacles)
    return fruit, row_views(positions, np.tile([0, 1, 0], (count, 1)))


def show(page, report, folder):
    report.write(folder / "report.html")
    page.goto((folder / "report.html").as_uri())


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    path, (fruit, views) = tmp_path_factory.mktemp("mapped") / "report.html", two_rows(200)
    Report("row", TOMATO_SCALE, GATES, fruit, {}, views=views).write(path)
    return path.as_uri()


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """An overconfident model against labels."""
    path = tmp_path_factory.mktemp("measured") / "report.html"
    metrics = all_metrics(RESULTS, TOMATO_SCALE, [GATES])
    evidence = evidence_of(RESULTS, pictures(8 * 60), TOMATO_SCALE, GATES, metrics)
    Report("set", TOMATO_SCALE, GATES, evidence.detections, {}, evidence=evidence).write(path)
    return path.as_uri()


def numbers(text):
    return [int(each) for each in re.findall(r"\d+", text)]


def test_a_replays_report_shows_its_summary_upright(page, slide_bag, tmp_path):
    fruitprom("replay", slide_bag, "--output", tmp_path)
    targets = read_json(tmp_path / "summary.json")["targets"]
    picks = sum(target["action"] == "pick" for target in targets)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text("#headline") == f"{picks} of 6 fruit would be picked."
    assert "Not measured yet" in page.inner_text("#safety")
    decisions = page.get_by_role("table", name="Totals").get_by_role("rowheader").all_inner_texts()
    assert "too early" in decisions and "unripe" not in decisions  # which is a stage
    widths = page.eval_on_selector_all("#fruit img", "all => all.map(each => each.naturalWidth)")
    assert widths == [80] * 6
    page.select_option("#verdict", "pick")
    assert page.locator("#fruit figure").count() == picks > 0

    # This bag's fixed frame is an optical one, so the page should look as the camera saw it.
    dots = [
        page.locator(f'.dot[aria-label^="id {each["id"]},"]').bounding_box() for each in targets
    ]
    for axis, side in enumerate("xy"):
        places = [each["position"][axis] for each in targets]
        assert np.corrcoef([dot[side] for dot in dots], places)[0, 1] > 0.99


def test_a_dot_leads_to_its_card_by_mouse_and_by_keyboard(page, mapped):
    page.goto(mapped)

    def focused():
        return page.evaluate("document.activeElement.getAttribute('aria-label')").split(",")[0]

    page.focus("#view")
    page.keyboard.press("Tab")
    first = focused()
    assert page.inner_text("#chosen .name") == first
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#chosen .name") == focused() != first
    (top := page.locator("#map .dot").last).click()
    assert top.get_attribute("aria-label").startswith(page.inner_text("#chosen .name") + ",")


def test_a_card_leads_to_its_dot_in_whichever_row(page, mapped):
    page.goto(mapped)
    page.get_by_role("button", name="Show on the map: id 3", exact=True).click()
    assert page.locator(".dot:focus").get_attribute("aria-label").startswith("id 3,")
    assert "behind" in page.inner_text("#view option:checked")
    assert page.is_visible("#map .halo")


def test_the_map_has_metres_a_key_one_row_and_its_picks_on_top(page, mapped):
    page.goto(mapped)
    words = page.locator("#map text").all_text_contents()
    assert {"along the row (m)", "height (m)", "0", "5", "1.2"} <= set(words)
    assert page.inner_text("#key").split("\n") == [
        "unripe",
        "half ripe",
        "ripe",
        "a ring is a pick",
    ]
    classes = page.eval_on_selector_all(".dot", "all => all.map(each => each.classList.length)")
    assert len(classes) == 150
    assert classes == sorted(classes) and set(classes) == {1, 2}


@pytest.mark.parametrize(("probability", "std"), [(0.85, 0.1), (0.5, 0.2), (0.999, 0.02)])
def test_the_first_lines_and_the_mistakes_follow_the_sliders(page, measured, probability, std):
    page.goto(measured)
    page.fill("#probability", str(probability))
    page.fill("#std", str(std))
    gates = replace(GATES, min_probability=probability, max_std=std)
    picking = picking_metrics(Matches.of(RESULTS, TOMATO_SCALE), gates)
    for id_, line in zip(("#wrong", "#left"), safety_lines(picking), strict=True):
        count, _, _, low, high = numbers(line)
        assert numbers(page.inner_text(id_)) == [count, 100]
        assert numbers(page.inner_text(f"{id_}-range"))[:2] == [low, high]
    wrong = picking["pick_rule"]["wrong"]
    assert page.locator("#mistakes figure.wrong").count() == min(wrong, 24)
    page.select_option("#verdict", label="Wrong picks")
    assert page.inner_text("#shown") == f"{wrong} fruit"
    assert ("uncertified" in page.inner_text("#certified")) == (gates != GATES)


def test_the_answer_comes_first_and_what_is_fixed_says_so(page, measured):
    page.goto(measured)
    first_lines = [line for line in page.inner_text("main").splitlines() if line][:6]
    assert first_lines[1] == "Is it safe to pick with?"
    assert re.fullmatch(r"\d+ in 100 picks are wrong\.", first_lines[2])
    assert re.fullmatch(r"\d+ in 100 ripe fruit are left on the plant\.", first_lines[4])
    assert "90% interval" in first_lines[3] and "90% interval" in first_lines[5]
    assert "do not follow the sliders" in page.inner_text("#fixed")
    assert page.locator("table, .plot").count() == page.locator("#fixed :is(table, .plot)").count()
    untitled = page.locator(":is(.bars, .chart):not(h3 + *)")
    assert untitled.count() == 0


def test_the_lines_to_copy_are_a_parameter_file(page, measured, tmp_path):
    page.goto(measured)
    page.fill("#probability", "1")
    page.fill("#std", "0.07")
    (tmp_path / "robot.yaml").write_text(text := page.inner_text("#parameters"))
    _, planning = read_parameters(tmp_path / "robot.yaml")
    assert (planning.window, planning.min_probability, planning.max_std) == ("ripe", 1, 0.07)
    assert "min_probability: 1.0\n" in text


def test_after_going_back_the_controls_agree_with_the_page(page, mapped, measured):
    def looks():
        controls = ("#probability", "#std", "#verdict", "#order", "#view")
        return [*map(page.input_value, controls), page.inner_text("main")]

    page.goto(mapped)
    page.fill("#probability", "0.6")
    page.select_option("#verdict", "pick")
    page.select_option("#view", index=1)
    before = looks()
    page.goto(measured)
    page.go_back()
    assert looks() == before
    assert page.inner_text("#probability-value") == "60%"


def test_the_models_own_labels_claim_nothing_until_they_are_corrected(page, slide_bag, tmp_path):
    fruitprom("replay", slide_bag, "--output", tmp_path / "run", "--export-frames", 3)
    labels = shutil.move(tmp_path / "run/to_label", tmp_path / "labels")
    result = fruitprom("evaluate", "--data", labels, "--output", tmp_path / "own")
    page.goto((tmp_path / "own/report.html").as_uri())
    printed, round_trip = result.out.split(ROUND_TRIP)
    for text in (printed, page.inner_text("main")):
        assert "the model's own" in text
        assert not re.search("in 100|AP|Worst mistakes|accuracy", text)
    assert "stage accuracy 1.000, against itself" in round_trip
    assert not re.search("pick|yield|ECE", round_trip)

    coco = read_json(file := labels / "annotations/instances_default.json")
    for label in coco["annotations"][:4]:
        label["category_id"] = label["category_id"] % 3 + 1
    file.write_text(json.dumps(coco))
    fruitprom("replay", slide_bag, "--labels", labels, "--output", tmp_path / "corrected")
    page.goto((tmp_path / "corrected/report.html").as_uri())
    assert "picks are wrong" in page.inner_text("#safety")
    assert "boxes are the model's own" in page.inner_text("#safety")


def test_a_card_says_why_its_fruit_is_skipped(page, tmp_path):
    obstacles = np.array([0, 0, 0, *Reason])
    alpha, beta = np.tile([80.0, 1.0], (len(obstacles), 1)).T
    alpha[:3], beta[:3] = [30, 4, 1], [2.4, 0.8, 80]
    names = [""] * len(alpha)
    fruit = ReportRows.of(alpha, beta, GATES, names, pictures(len(alpha)), obstacles)
    show(page, Report("row", TOMATO_SCALE, GATES, fruit, {}), tmp_path)
    cards = page.locator("#fruit figure")

    def failing(index):
        return [
            each.replace("\xa0", " ")
            for each in cards.nth(index).locator(".fails").all_inner_texts()
        ]

    assert failing(0) == [f"{stats.beta.sf(0.9, 30, 2.4) - 0.0005:.1%} chance of ripe (needs 85%)"]
    assert failing(1)[1] == "Standard deviation 0.155 (limit 0.1)"
    titles = cards.locator(".verdict").all_inner_texts()
    assert titles[:4] == ["Skip: not sure enough"] * 2 + ["Skip: too early", "Pick"]
    assert len(set(titles[3:])) == len(Reason)
    for reason in set(Reason) - {Reason.NONE, Reason.UNRIPE, Reason.OVERRIPE}:
        assert failing(3 + reason) == [REASONS[reason][1]] != [""]


@pytest.mark.parametrize("report", ["mapped", "measured"])
def test_on_a_phone_nothing_is_cut_off_or_unnamed(page, report, request):
    page.set_viewport_size(PHONE)
    page.goto(request.getfixturevalue(report))
    assert cut_off(page) == []
    assert unnamed(page) == []


def test_on_a_phone_the_answer_stands_under_the_sliders(page, measured):
    page.set_viewport_size(PHONE)
    page.goto(measured)
    page.fill("#probability", "0.3")
    assert page.is_visible("#gates #outcome")
    assert page.inner_text("#wrong") in page.inner_text("#outcome")


def test_the_sliders_follow_the_pick_rule_with_ten_thousand_fruit(page, tmp_path):
    obstacles = np.resize([Reason.NONE, Reason.NONE, Reason.BLOCKED], 10_000)
    fruit, views = two_rows(10_000, obstacles=obstacles)
    show(page, Report("row", TOMATO_SCALE, GATES, fruit, {}, views=views), tmp_path)
    assert page.inner_text("#headline").startswith(f"{(fruit.reasons == 0).sum()} of 10000 ")
    page.fill("#probability", "0.6")
    page.fill("#std", "0.04")
    expected = decide(fruit.alpha, fruit.beta, Thresholds((0.9, 1), 0.04, 0.6), obstacles).reasons
    counts = np.bincount(expected)[[Reason.NONE, Reason.UNCERTAIN, Reason.UNRIPE, Reason.BLOCKED]]
    assert numbers(page.inner_text("#by-verdict")) == counts.tolist()
    page.select_option("#stretch", index=2)
    assert 100 < page.locator("#map .dot").count() < 400
    assert page.locator("#fruit figure").count() == 48
    page.click("#more")
    assert page.locator("#fruit figure").count() == 96


def test_names_stay_text(page, tmp_path):
    scale, (fruit, views) = Scale(("a", MARKUP), (0.9,)), two_rows(2, MARKUP)
    tables = [Table(MARKUP, [[MARKUP]])]
    report = Report(MARKUP, scale, GATES, fruit, {"colour": MARKUP}, [MARKUP], views, tables)
    show(page, report, tmp_path)
    for selector in (
        "h1",
        "dd",
        ".warning",
        "th",
        "caption",
        "#by-stage",
        "#stage",
        "#key",
        ".name",
    ):
        assert MARKUP in page.locator(selector).first.text_content()
    (tmp_path / "robot.yaml").write_text(page.inner_text("#parameters"))
    assert read_parameters(tmp_path / "robot.yaml")[1].window == MARKUP


def test_an_evaluations_report_has_plots_and_labels(page, labelled, tmp_path):
    result = fruitprom("evaluate", "--data", labelled, "--output", tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    widths = page.eval_on_selector_all(".plot", "all => all.map(each => each.naturalWidth)")
    assert len(widths) == 4 and all(widths)
    assert page.inner_text("#wrong").rstrip(".") in result.out
    assert page.locator("#fruit .note").first.inner_text().startswith("Labelled")
    assert page.is_hidden("#map")
    assert (tmp_path / "reliability.png").stat().st_size > 1000
    assert read_json(tmp_path / "metrics.json")["fruit"]["AP50"] > 0.7
    fruitprom("evaluate", "--data", labelled, "--output", tmp_path, "--overwrite")


def test_a_model_with_two_stages_has_reports(page, slide_bag, labelled, tmp_path):
    network, card = load_model(find_model("tomato"))
    card = replace(card, scale=Scale(("white", "red"), (0.5,)), thresholds=())
    save_model(tmp_path / "two.safetensors", network, card)
    options = ["--model", tmp_path / "two.safetensors", "--device", "eager"]
    fruitprom("replay", slide_bag, "--output", tmp_path / "run", *options)
    page.goto((tmp_path / "run/report.html").as_uri())
    assert page.inner_text("#key").split("\n") == ["white", "red", "a ring is a pick"]
    assert "chance of red" in page.inner_text("#fruit")

    stages = ["--map=unripe=white", "--map=half_ripe=white..red", "--map=ripe=red"]
    fruitprom("evaluate", "--data", labelled, "--output", tmp_path / "set", *options, *stages)
    page.set_viewport_size(PHONE)
    page.goto((tmp_path / "set/report.html").as_uri())
    assert "in 100 red fruit are left" in page.inner_text("#left")
    assert np.shape(read_json(tmp_path / "set/metrics.json")["uncertainty"]["confusion"]) == (2, 2)
    assert cut_off(page) == []
