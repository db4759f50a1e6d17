"""Figures as tables, for the terminal and the report alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Sequence[object]]  # the first is the header


_MEASURES = {
    "accuracy": "stage accuracy",
    "ece": "calibration error (ECE)",
    "ece_if_perfect": "ECE of a perfect model, at this size",
    "nll": "NLL",
    "auroc_probability": "AUROC of the probability",
    "auroc_std": "AUROC of the standard deviation",
}
_RULES = {"pick_rule": "pick rule", "most_probable_stage": "most probable stage"}
_COUNTS = ("right", "wrong", "unmatched", "wrong_pick_rate", "yield")


def metric_tables(metrics: dict[str, Any], stages: Sequence[str]) -> list[Table]:
    """Of the result of `all_metrics`."""
    tables, uncertainty = [_picking(metrics), precision_table(metrics)], metrics["uncertainty"]
    if not uncertainty["matched"]:
        return tables
    confusion = _confusion("label", "model", stages, uncertainty["confusion"])
    return [*tables, _honesty(uncertainty), confusion]


def agreement_tables(figures: dict[str, Any]) -> list[Table]:
    """Of the figures from `compare`."""
    numbers = [
        [name.replace("_", " "), value]
        for name, value in figures.items()
        if not isinstance(value, list | tuple)
    ]
    return [
        _confusion("A", "B", figures["stages"], figures["confusion"]),
        _confusion("B", "A", figures["stages"], figures["confusion_from_b"]),
        Table("Agreement", [["", ""], *numbers]),
    ]


def _confusion(
    first: str, second: str, stages: Sequence[str], shares: Sequence[Sequence[float]]
) -> Table:
    rows = ([stage, *row] for stage, row in zip(stages, shares, strict=True))
    return Table(f"Stages: {first} against {second}", [[f"{first} \\ {second}", *stages], *rows])


def _picking(metrics: dict[str, Any]) -> Table:
    rows = [
        [f"{window['window']}: {rule}", *(window[key][name] for name in _COUNTS)]
        for window in metrics["picking"]
        for key, rule in _RULES.items()
    ]
    header = ["window: rule", "right", "wrong", "no label", "wrong-pick rate", "yield"]
    return Table("Picks from single frames", [header, *rows])


def precision_table(metrics: dict[str, Any]) -> Table:
    datasets = metrics.get("datasets", [])
    parts = [*(datasets if len(datasets) > 1 else []), {**metrics, "name": "all"}]
    rows = [
        [f"{part['name']}: {kind}", *part[kind].values()]
        for part in parts
        for kind in ("fruit", "stage")
    ]
    return Table("Finding fruit (COCO average precision)", [["", *metrics["fruit"]], *rows])


def _honesty(uncertainty: dict[str, Any]) -> Table:
    rows: list[Sequence[object]] = [[f"{uncertainty['matched']} fruit", "value", "90% interval"]]
    for key, name in _MEASURES.items():
        ends = uncertainty["intervals"].get(key)
        rows.append([name, uncertainty[key], "{:.3f} to {:.3f}".format(*ends) if ends else ""])
    by_stage = uncertainty["auroc_std_by_stage"].items()
    rows += [[f"the same, among fruit called {stage}", value, ""] for stage, value in by_stage]
    return Table("How honest the probabilities are", rows)
