"""COCO JSON, in and out."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fruitprom_ros.datasets.labels import AnnotatedImage, Annotation, label_bytes, measured
from fruitprom_ros.datasets.layout import Folder
from fruitprom_ros.errors import InputError, blaming

_MALFORMED = (OSError, KeyError, TypeError, ValueError, AttributeError, RecursionError)


def read_coco(path: Path, folder: Folder) -> list[AnnotatedImage]:
    """The images of one file, or none if it is JSON of another kind."""
    with blaming(path, *_MALFORMED, OverflowError):
        content = json.loads(label_bytes(path))
        if not isinstance(content, dict) or "images" not in content:
            return []
        names = {str(entry["id"]): str(entry["name"]) for entry in content["categories"]}
        image_ids = {str(image["id"]) for image in content["images"]}
        if len(image_ids) < len(content["images"]):
            raise InputError("two images have the same id")

        annotations = defaultdict(list)
        for entry in content.get("annotations", []):
            category, image_id = str(entry["category_id"]), str(entry["image_id"])
            if category not in names or image_id not in image_ids:
                raise InputError(f"category {category} or image {image_id} is used but not listed")
            if not entry.get("iscrowd") or isinstance(entry.get("segmentation"), dict):
                annotations[image_id].append(_annotation(entry, names[category]))
        return [
            AnnotatedImage(
                folder.photo(image["file_name"], path) or path.parent / image["file_name"],
                (float(image["width"]), float(image["height"])) if image.get("width") else None,
                annotations[str(image["id"])],
            )
            for image in content["images"]
        ]


def write_coco(
    path: Path, images: Sequence[AnnotatedImage], names: Sequence[str], description: str = ""
) -> None:
    """Write labels as CVAT imports them. Each image needs its `size`."""
    content: dict[str, Any] = {
        "info": {"description": description},
        "categories": [{"id": index, "name": name} for index, name in enumerate(names, 1)],
        "images": [],
        "annotations": [],
    }
    for image_id, image in enumerate(images, 1):
        width, height = image.size or (0, 0)
        content["images"].append(
            {"id": image_id, "file_name": image.path.name, "width": width, "height": height}
        )
        for annotation in image.annotations:
            x0, y0, x1, y1 = (round(float(side), 2) for side in annotation.box)
            entry = {
                "id": len(content["annotations"]) + 1,
                "image_id": image_id,
                "category_id": names.index(annotation.name) + 1,
                "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
                "area": round((x1 - x0) * (y1 - y0), 2),
                "segmentation": [],
                "iscrowd": 0,
            }
            if annotation.maturity is not None:
                entry["attributes"] = {"maturity": annotation.maturity}
            content["annotations"].append(entry)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), encoding="utf-8")


def _annotation(entry: dict[str, Any], name: str) -> Annotation:
    x, y, width, height = map(float, entry["bbox"])
    maturity = entry.get("maturity", (entry.get("attributes") or {}).get("maturity"))
    return Annotation((x, y, x + width, y + height), name, measured(maturity))
