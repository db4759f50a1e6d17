"""fruitprom evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fruitprom_ros.cli.options import (
    ClassMap,
    Data,
    Device,
    Json,
    Model,
    Overwrite,
    Split,
    TileSize,
    Window,
    load_detector,
    out,
    print_table,
    progress_bar,
    safe_outputs,
    write_json,
)

if TYPE_CHECKING:
    from fruitprom_ros.evaluation.evaluator import Evaluator

_CARDS = 5000  # fruit that the report lists, at about 4 kB each


def evaluate(
    data: Data,
    split: Split = None,
    output: Annotated[Path | None, typer.Option(help="A folder for the report and plots.")] = None,
    json_file: Json = None,
    window: Window = "",
    model: Model = "tomato",
    device: Device = "auto",
    tile_size: TileSize = 0,
    class_map: ClassMap = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure wrong picks, calibration and AP on labelled images."""
    from fruitprom_ros.camera.photos import read_photo
    from fruitprom_ros.camera.prefetch import map_ahead
    from fruitprom_ros.datasets import read_dataset
    from fruitprom_ros.evaluation.evaluator import Evaluator
    from fruitprom_ros.evaluation.metrics.average_precision import average_precisions
    from fruitprom_ros.planning import PlannerSettings

    detector = load_detector(model, device=device, tile_size=tile_size)
    scale = detector.card.scale
    evaluator = Evaluator(detector, PlannerSettings(window=window), _CARDS if output else None)
    datasets = [read_dataset(path, scale, split, class_map or []) for path in data]
    photos = [image.path for dataset in datasets for image in dataset.images]
    with safe_outputs(overwrite, *data, *photos, model=model) as outputs:
        json_draft = outputs.file(json_file, ".json")
        folder = outputs.folder(output, *_report_files(evaluator.windows))
        by_dataset = []
        with progress_bar() as progress:
            for dataset in datasets:
                out.print(dataset.describe())
                decoded = map_ahead(read_photo, [image.path for image in dataset.images])
                images = progress.track(dataset.images, description="evaluating")
                by_dataset.append(list(map(evaluator.add, images, decoded)))

        overall = evaluator.metrics()
        parts = [
            {"name": dataset.name}
            | (average_precisions(results, scale) if len(datasets) > 1 else _precisions(overall))
            for dataset, results in zip(datasets, by_dataset, strict=True)
        ]
        metrics = {"model": model, "stages": scale.stages, "datasets": parts, **overall}
        if json_draft:
            write_json(json_draft, metrics)
        if folder:
            _write_report(folder, evaluator, metrics)
    print_metrics(metrics, scale.stages)  # last, so that a closed pipe loses no file
    if output:
        out.print(f"Wrote {output / 'report.html'}")


def print_metrics(metrics: dict[str, Any], stages: tuple[str, ...]) -> None:
    from fruitprom_ros.evaluation.report import wording
    from fruitprom_ros.evaluation.report.tables import metric_tables, precision_table

    if metrics["labels_are_the_models"]:
        out.print(wording.OWN_LABELS, wording.ROUND_TRIP, sep="\n")
        print_table(*precision_table(metrics).rows)
        if metrics["uncertainty"]["matched"]:
            out.print(f"stage accuracy {metrics['uncertainty']['accuracy']:.3f}, against itself")
        return
    out.print(*wording.safety_lines(metrics["picking"][0]), sep="\n")
    if metrics["boxes_are_the_models"]:
        out.print(wording.OWN_BOXES)
    for table in metric_tables(metrics, stages):
        print_table(*table.rows)


def _precisions(metrics: dict[str, Any]) -> dict[str, Any]:
    return {kind: metrics[kind] for kind in ("fruit", "stage")}


def _report_files(windows: int) -> list[str]:
    plots = ["reliability", "confusion", *(f"wrong-picks-{n + 1}" for n in range(windows))]
    return ["report.html", "metrics.json", *(f"{name}.png" for name in plots)]


def _write_report(folder: Path, evaluator: "Evaluator", metrics: dict[str, Any]) -> None:
    from fruitprom_ros.evaluation.report.page import Report

    evidence = evaluator.evidence(metrics)
    report = Report(
        "Evaluation on " + ", ".join(part["name"] for part in metrics["datasets"]),
        evaluator.scale,
        evaluator.thresholds,
        evidence.detections,
        {"model": metrics["model"], "images": metrics["images"], "labels": metrics["labels"]},
        evidence=evidence,
    )
    report.write(folder / "report.html")
    write_json(folder / "metrics.json", metrics)
    for plot in report.plots:
        (folder / f"{plot.name}.png").write_bytes(plot.png)
