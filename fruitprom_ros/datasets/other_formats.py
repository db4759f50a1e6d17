"""Label formats that we do not read, so that they can be refused by name."""

import fnmatch
import re
from collections.abc import Iterator
from pathlib import Path

_BY_PATH = {
    "label_2/*.txt": "KITTI",
    "labeltxt/*.txt": "DOTA",
    "_annotations.txt": "Keras YOLO text",
    "*.csv": "CSV",
    "*.tfrecord": "TFRecord",
    "*.record": "TFRecord",
    "*.jsonl": "JSON Lines",
    "*.ndjson": "JSON Lines",
    "*.zip": "a zip archive",
}
_BY_CONTENT = {
    ".xml": {b"<annotations": "CVAT XML"},
    ".json": {
        b'"shapes"': "LabelMe JSON",
        b'"rectanglelabels"': "Label Studio JSON",
        b'"shape_attributes"': "VIA JSON",
        b'"coordinates"': "Create ML JSON",
        b'"classTitle"': "Supervisely JSON",
        b'"label_id"': "Datumaro JSON",
    },
}
_HEAD = 2**16  # bytes


def other_formats(files: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each of `files` that is in such a format, and its name. The surest come first."""
    for path in files:
        if marks := _BY_CONTENT.get(path.suffix.lower()):
            with path.open("rb") as file:
                head = file.read(_HEAD)
            if name := next((name for mark, name in marks.items() if mark in head), None):
                yield path, name
    for pattern, name in _BY_PATH.items():
        rule = re.compile(fnmatch.translate(f"*/{pattern}"), re.IGNORECASE)
        yield from ((path, name) for path in files if rule.match(f"/{path.as_posix()}"))
