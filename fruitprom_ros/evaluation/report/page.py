"""One self-contained HTML page, for a replay or an evaluation."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fruitprom_ros import maturity
from fruitprom_ros.arrays import Array
from fruitprom_ros.evaluation.report.html import data_url, write_page
from fruitprom_ros.evaluation.report.rows import ReportRows
from fruitprom_ros.evaluation.report.tables import Table, metric_tables
from fruitprom_ros.evaluation.report.views import View
from fruitprom_ros.evaluation.report.wording import OWN_BOXES, OWN_LABELS, REASONS, spoken
from fruitprom_ros.maturity import Scale, Thresholds
from fruitprom_ros.planning.plan import VERDICTS, Reason
from fruitprom_ros.rendering.drawing import maturity_colours

if TYPE_CHECKING:
    from fruitprom_ros.evaluation.report.plots import Plot


def least_probability(thresholds: Thresholds) -> float:
    """Where the page's slider begins."""
    return min(0.2, thresholds.min_probability)


@dataclass(frozen=True)
class Evidence:
    """What labels say."""

    metrics: dict[str, Any]  # from `all_metrics`
    detections: ReportRows  # in the labelled images
    available: Array  # (images,) labelled fruit that is in the window


@dataclass(frozen=True)
class Report:
    title: str
    scale: Scale
    thresholds: Thresholds
    fruit: ReportRows
    facts: Mapping[str, object]
    warnings: Sequence[str] = ()
    views: Sequence[View] = ()
    tables: Sequence[Table] = ()
    evidence: Evidence | None = None

    @cached_property
    def plots(self) -> list["Plot"]:
        if not self._measured:
            return []
        from fruitprom_ros.evaluation.report.plots import plots  # Matplotlib is slow to import

        return plots(self._measured.metrics, self.scale.stages)

    def write(self, path: Path) -> None:
        warnings, tables = list(self.warnings), list(self.tables)
        if self._measured:
            warnings += [OWN_BOXES] * self._measured.metrics["boxes_are_the_models"]
            tables[:0] = metric_tables(self._measured.metrics, self.scale.stages)
        write_page(
            path,
            "report.html",
            report=self,
            data=self._data(),
            warnings=warnings,
            tables=tables,
            own_labels=OWN_LABELS,
        )

    @property
    def _measured(self) -> Evidence | None:
        """The model's own labels are no evidence."""
        is_own = self.evidence and self.evidence.metrics["labels_are_the_models"]
        return None if is_own else self.evidence

    def _data(self) -> dict[str, Any]:
        fruit, gates, evidence = self.fruit, self.thresholds, self._measured
        window = self.scale.describe(gates.window)
        reasons = sorted({Reason.NONE, Reason.UNCERTAIN, *fruit.if_narrow, *fruit.obstacles})
        data = {
            "stages": self.scale.stages,
            "edges": self.scale.edges,
            "colours": maturity_colours(np.linspace(0, 1, 51)).round().tolist(),
            "window": spoken(window),
            "windowSetting": window,
            "windowEnds": gates.window,
            "maxStd": gates.max_std,
            "minProbability": gates.min_probability,
            "leastProbability": least_probability(gates),
            "certified": gates.certified,
            "verdicts": VERDICTS[reasons].tolist(),
            "reasons": {
                VERDICTS[reason]: {"title": title, "detail": detail}
                for reason, (title, detail) in REASONS.items()
            },
            "views": [
                vars(view) | {"fruit": view.fruit.tolist(), "points": view.points.round(3).tolist()}
                for view in self.views
            ],
        }
        # By this, a page knows its own state in the browser's history from an earlier run's.
        data["id"] = hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]
        data |= {"fruit": self._columns(fruit), "checked": None}
        if evidence:
            is_listed = evidence.detections is fruit
            data["checked"] = "fruit" if is_listed else self._columns(evidence.detections)
            data["available"] = evidence.available.tolist()
        return data

    def _columns(self, fruit: ReportRows) -> dict[str, list[Any]]:
        columns = {
            "name": fruit.names,
            "note": fruit.notes,
            "alpha": fruit.alpha.round(4),
            "beta": fruit.beta.round(4),
            "std": maturity.std(fruit.alpha, fruit.beta),
            "stage": self.scale.probabilities(fruit.alpha, fruit.beta).argmax(axis=1),
            "probability": fruit.window_probabilities,
            "ifNarrow": VERDICTS[fruit.if_narrow],
            "ifLikely": VERDICTS[fruit.obstacles],
            "label": fruit.labels,
            "image": fruit.images,
        }
        lists = {name: column.tolist() for name, column in columns.items()}
        return lists | {"picture": [data_url(each) if each else "" for each in fruit.pictures]}
