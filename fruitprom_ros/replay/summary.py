"""What a replay found, as summary.json and as the report.

A fruit's maturity is that of all its views. It is a pick if the planner's rule passes that
maturity, and some plan of the run had nothing else against it.
"""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from fruitprom_ros import maturity
from fruitprom_ros.arrays import Array, named_rows, rows
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.errors import InputError
from fruitprom_ros.evaluation.report.page import Report
from fruitprom_ros.evaluation.report.rows import ReportRows
from fruitprom_ros.evaluation.report.tables import Table
from fruitprom_ros.evaluation.report.views import View, row_views, timeline_views
from fruitprom_ros.evaluation.report.wording import REASONS
from fruitprom_ros.planning.plan import REASON_NAMES, VERDICTS, Reason
from fruitprom_ros.replay.run import Replay

SUMMARY_VERSION = 1

_DECISIONS = {VERDICTS[reason]: title.lower() for reason, (title, _) in REASONS.items()}


def summarise(replay: Replay) -> tuple[dict[str, Any], Report]:
    if not replay.stream.latencies:
        raise InputError(
            f"{replay.frames.bag.path}: no frame could be used: {replay.stream.first_problem}"
        )
    scale, thresholds = replay.evaluator.scale, replay.evaluator.thresholds
    fruit = _rows(replay)
    targets, stream, topics = _targets(replay, fruit), replay.stream.summary(), replay.frames.topics
    summary: dict[str, Any] = {
        "format_version": SUMMARY_VERSION,
        "bag": str(replay.frames.bag.path),
        "complete": replay.is_complete,
        "warnings": _warnings(replay, stream),
        "topics": asdict(topics),
        "frame": replay.settings.fixed_frame or topics.frame_id,
        "model_hash": replay.detector.model_hash,
        "settings": asdict(replay.detector.settings) | asdict(replay.settings),
        "thresholds": asdict(thresholds),
        "by_stage": {
            stage: sum(each["stage"] == stage for each in targets) for stage in scale.stages
        },
        "by_decision": dict(Counter(VERDICTS[fruit.reasons].tolist()).most_common()),
        "stream": stream,
        "labels": replay.evaluator.metrics() if replay.evaluator.has_labels else None,
        "targets": targets,
    }
    facts = {
        "model": replay.detector.settings.model,
        "colour": topics.image,
        "depth": topics.depth or "none",
        "map frame": replay.settings.fixed_frame or "none",
        "length": f"{stream['duration']:.1f} s",
    }
    return summary, Report(
        f"Replay of {replay.frames.bag.path.resolve().name}",
        scale,
        thresholds,
        fruit,
        facts,
        summary["warnings"],
        _views(replay),
        [totals_table(summary), *_stream_tables(stream, replay.detector.runtime.name)],
        replay.evaluator.evidence(summary["labels"]) if summary["labels"] else None,
    )


def totals_table(summary: dict[str, Any]) -> Table:
    """Fruit by decision and stage."""
    stages, targets = summary["by_stage"], summary["targets"]
    counts = Counter((verdict_of(target), target["stage"]) for target in targets)
    lines = [
        [_DECISIONS[verdict], *(counts[verdict, stage] for stage in stages), total]
        for verdict, total in summary["by_decision"].items()
    ]
    header = [f"fruit in {summary['stream']['processed']} frames", *stages, "all"]
    return Table("Totals", [header, *lines, ["all", *stages.values(), len(targets)]])


def verdict_of(target: dict[str, Any]) -> str:
    return "pick" if target["action"] == "pick" else str(target["reason"])


def _rows(replay: Replay) -> ReportRows:
    entries, thresholds = replay.records.entries, replay.evaluator.thresholds
    names = [f"id {id_}" for id_ in entries.ids]
    fruit = ReportRows.of(
        entries.alpha, entries.beta, thresholds, names, entries.pictures, entries.obstacles
    )
    return fruit.replace(notes=np.array([f"Seen at {at:.1f} s" for at in _times(replay)], object))


def _times(replay: Replay) -> Array:
    """(N,) s from the first frame to when each fruit was confirmed."""
    return (replay.records.entries.first_stamps - replay.stream.stamps[0]) / SECOND


def _views(replay: Replay) -> list[View]:
    entries = replay.records.entries
    mapped = row_views(entries.positions, entries.approaches) if replay.settings.fixed_frame else []
    return mapped or timeline_views(_times(replay), entries.first_heights)


def _targets(replay: Replay, fruit: ReportRows) -> list[dict[str, Any]]:
    entries, scale = replay.records.entries, replay.evaluator.scale
    located, picked = np.isfinite(entries.positions[:, 0]), fruit.reasons == Reason.NONE
    columns: dict[str, Any] = {
        "id": entries.ids,
        "position": [
            p if known else None for p, known in rows(entries.positions.round(4), located)
        ],
        "action": np.where(picked, "pick", "skip"),
        "reason": np.array(REASON_NAMES)[fruit.reasons],
        "diameter": [
            d if known else None for d, known in rows(entries.diameters.round(4), located)
        ],
        "stage": np.array(scale.stages)[
            scale.probabilities(fruit.alpha, fruit.beta).argmax(axis=1)
        ],
        "alpha": fruit.alpha,
        "beta": fruit.beta,
        "mean": maturity.mean(fruit.alpha, fruit.beta),
        "std": maturity.std(fruit.alpha, fruit.beta),
        "window_probability": fruit.window_probabilities,
        "first_stamp": entries.first_stamps / SECOND,
        "first_box": entries.first_boxes.round(1),
    }
    return named_rows(columns)


def _warnings(replay: Replay, stream: dict[str, Any]) -> list[str]:
    warnings = [*replay.frames.notes, *replay.detector.warnings]
    warnings += [
        f"In {each['frames']} of {stream['frames']} frames, {each['what']}."
        for each in stream["problems"]
    ]
    if not replay.is_complete:
        warnings.append(f"The run was interrupted after {stream['frames']} frames.")
    if not (replay.settings.fixed_frame and replay.frames.topics.depth):
        warnings.append(
            "A map needs depth and transforms. Without one, a fruit that comes back counts again."
        )
    if stream["jumps_back"]:
        warnings.append(
            f"Time jumps back {stream['jumps_back']} times, and the map starts again each time."
        )
    is_explained = any(each["what"].startswith("no ") for each in stream["problems"])
    if not replay.records and replay.stream.detections and not is_explained:
        warnings.append(
            f"None of {replay.stream.detections} detections became a target. That takes "
            f"{replay.settings.confirm_frames} frames of one fruit, so the frames must overlap."
        )
    if missing := replay.labelled.count - len(replay.evaluator):
        warnings.append(
            f"{missing} of {replay.labelled.count} labelled images are none of these frames, "
            "by the stamp in their name or by their looks."
        )
    return warnings


def _stream_tables(stream: dict[str, Any], runtime: str) -> list[Table]:
    counts = ("frames", "processed", "unreadable", "dropped_by_rate")
    frames = [[name.replace("_", " "), stream[name]] for name in counts]
    frames.append(["rate (Hz)", f"{stream['rate']:.1f}"])
    latency = [[name, f"{value:.1f}"] for name, value in stream["latency_ms"].items()]
    gaps = [[f"{gap['at']:.2f}", f"{gap['length']:.2f}"] for gap in stream["gaps"]]
    problems = [[p["what"], f"{p['first_at']:.2f}", p["frames"]] for p in stream["problems"]]
    tables = [
        Table("The camera's stream", [["", "value"], *frames]),
        Table(f"From image to plan, on {runtime}", [["", "ms"], *latency]),
        Table(f"{stream['gap_count']} gaps in the stream", [["from (s)", "for (s)"], *gaps]),
        Table("Problems", [["problem", "first at (s)", "frames"], *problems]),
    ]
    return [table for table in tables if len(table.rows) > 1]
