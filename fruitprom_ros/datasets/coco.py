"""COCO JSON, in and out."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fruitprom_ros.datasets.labels import (
    AnnotatedImage,
    Annotation,
    LabelSet,
    label_bytes,
    measured,
)
from fruitprom_ros.datasets.layout import UNSPLIT, Folder, split_of, stated_path
from fruitprom_ros.errors import InputError, blaming

_MALFORMED = (OSError, KeyError, TypeError, ValueError, AttributeError, RecursionError)
_LABEL_SUFFIXES = (".json", ".xml", ".txt")


def read_coco(files: list[Path], folder: Folder) -> LabelSet:
    """Those of `files` that are COCO, each in the split that its path names."""
    contents = {path: content for path in files if (content := _content(path, folder))}
    usual = [path for path in contents if path.parent.name.lower() == "annotations"]
    notes = [
        f"{path} is outside the annotations folder, and was not read"
        for path in contents
        if usual and path not in usual
    ]
    splits: dict[str, dict[Path, tuple[Path, AnnotatedImage]]] = defaultdict(dict)
    for path in usual or contents:
        with blaming(path, *_MALFORMED, OverflowError):
            images, crowds = _images(contents[path], path, folder)
        if crowds:
            notes.append(f"{crowds} crowd regions in {path.name} were left out")
        split = splits[split_of(path, folder.root)]
        for image in images:
            other_file, other = split.setdefault(image.path, (path, image))
            if other != image:
                where = "twice" if other_file == path else f"and so does {other_file}; name one"
                raise InputError(f"{path} labels {image.path.name} {where}")
    found = {
        name: [image for _, image in split.values()] for name, split in splits.items() if split
    }
    return LabelSet("COCO", found, notes)


def _content(path: Path, folder: Folder) -> dict[str, Any] | None:
    """None for JSON of another kind, even if it is broken."""
    with blaming(path, *_MALFORMED):
        text = label_bytes(path)
        try:
            content = json.loads(text)
        except _MALFORMED:
            is_named_so = split_of(Path(path.name), Path()) != UNSPLIT
            if is_named_so or b'"images"' in text or len(folder.with_suffix(*_LABEL_SUFFIXES)) == 1:
                raise
            return None
    is_coco = isinstance(content, dict) and {"images", "annotations"} <= content.keys()
    is_coco = is_coco and not path.name.startswith("captions_")
    return content if is_coco else None


def _images(
    content: dict[str, Any], path: Path, folder: Folder
) -> tuple[list[AnnotatedImage], int]:
    """With the number of crowd regions, which are no single fruit."""
    categories = {(_id(entry["id"]), str(entry["name"])) for entry in content["categories"]}
    names, image_ids = dict(categories), {_id(image["id"]) for image in content["images"]}
    if len(names) < len(categories) or len(image_ids) < len(content["images"]):
        raise InputError("two categories or two images have the same id")

    annotations, crowds = defaultdict(list), 0
    for entry in content["annotations"]:
        category, image_id = _id(entry["category_id"]), _id(entry["image_id"])
        if category not in names or image_id not in image_ids:
            raise InputError(f"category {category} or image {image_id} is used but not listed")
        # CVAT, which alone writes attributes, marks each mask of one object as a crowd.
        is_mask = isinstance(entry.get("segmentation"), dict) and "attributes" in entry
        if str(entry.get("iscrowd")).lower() in ("1", "1.0", "true") and not is_mask:
            crowds += 1
        else:
            annotations[image_id].append(_annotation(entry, names[category]))
    return [
        AnnotatedImage(
            folder.photo(image["file_name"], path) or path.parent / stated_path(image["file_name"]),
            (float(image["width"]), float(image["height"])) if image.get("width") else None,
            annotations[_id(image["id"])],
        )
        for image in content["images"]
    ], crowds


def _id(value: object) -> str:
    """1, "1" and the 1.0 that pandas writes are one id."""
    return str(value).removesuffix(".0")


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
    if len(entry.get("bbox") or ()) != 4 or entry.get("bbox_mode", 1) != 1:  # Detectron2's XYWH
        raise InputError(f"annotation {entry.get('id')} has no bbox of x, y, width and height")
    x, y, width, height = map(float, entry["bbox"])
    maturity = entry.get("maturity", (entry.get("attributes") or {}).get("maturity"))
    return Annotation((x, y, x + width, y + height), name, measured(maturity))
