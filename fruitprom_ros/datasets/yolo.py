"""YOLO text labels: a file for each image, with boxes or polygons as fractions of it."""

from pathlib import Path

from fruitprom_ros.camera.photos import is_photo
from fruitprom_ros.datasets.labels import FRACTIONS, AnnotatedImage, Annotation, label_lines
from fruitprom_ros.datasets.layout import Folder
from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.settings import read_yaml


def class_names(folder: Folder) -> dict[int, str]:
    """Names by id from data.yaml, obj.names or classes.txt. Empty if the folder is not YOLO."""
    for path in folder.with_suffix(".yaml", ".yml"):
        if names := read_yaml(path).get("names"):
            with blaming(f"{path}: names", TypeError, ValueError):
                if isinstance(names, str):
                    raise InputError("expected a list")
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(index): str(name) for index, name in pairs}
    for path in folder.files:
        if path.suffix in (".names", ".labels") or path.name == "classes.txt":
            with blaming(path, OSError, UnicodeError):
                return dict(enumerate(filter(None, label_lines(path))))
    return {}


def read_yolo(photos: list[Path], names: dict[int, str]) -> list[AnnotatedImage]:
    """A photo with no label file holds no fruit, as in Ultralytics' layout."""
    files = {photo: _label_file(photo) for photo in filter(is_photo, photos)}
    if not any(files.values()):
        return []
    return [
        AnnotatedImage(photo, FRACTIONS, _read_file(path, names) if path else [])
        for photo, path in files.items()
    ]


def _label_file(photo: Path) -> Path | None:
    before, images, after = photo.absolute().as_posix().rpartition("/images/")
    places = [Path(f"{before}/labels/{after}"), photo] if images else [photo]
    return next(filter(Path.is_file, (place.with_suffix(".txt") for place in places)), None)


def _read_file(path: Path, names: dict[int, str]) -> list[Annotation]:
    annotations = []
    with blaming(path, OSError, UnicodeError):
        for number, line in enumerate(label_lines(path), 1):
            if line and not line.startswith("#"):
                with blaming(f"line {number}", ValueError):
                    annotations.append(_read_line(line, names))
    return annotations


def _read_line(line: str, names: dict[int, str]) -> Annotation:
    index, *values = map(float, line.split())
    if index not in names:
        raise InputError(f"class {index:g} is not among the {len(names)} names")
    if len(values) in (4, 5):  # a fifth is a pre-labelling model's confidence
        x, y, width, height = values[:4]
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    elif len(values) >= 6 and len(values) % 2 == 0:
        box = (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    else:
        raise InputError("expected a class and then a box or a polygon")
    if max(values) > 2:
        raise InputError("coordinates must be fractions of the image, not pixels")
    return Annotation(box, names[int(index)])
