"""What a YOLO dataset says of itself: data.yaml, and lists of images."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

from fruitprom_ros.camera.photos import is_photo
from fruitprom_ros.datasets.labels import label_lines
from fruitprom_ros.datasets.layout import SPLIT_WORDS, Folder, normalised, stated_path
from fruitprom_ros.datasets.yolo import ClassNames
from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.settings import read_yaml

YAML_SUFFIXES = (".yaml", ".yml")
_USUAL_STEMS = ("data", "dataset")


@dataclass(frozen=True)
class Manifest:
    path: Path
    names: ClassNames = field(default_factory=dict)
    splits: dict[str, list[str]] = field(default_factory=dict)  # folders, lists or photos
    root: str = ""  # that they are relative to
    keypoint_values: int = 0

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        content = {str(key).strip().lower(): value for key, value in read_yaml(path).items()}
        splits: dict[str, list[str]] = {}
        with blaming(path, TypeError, ValueError):
            for key, value in content.items():
                if key in SPLIT_WORDS and value:
                    entries = value if isinstance(value, list) else [value]
                    splits.setdefault(SPLIT_WORDS[key], []).extend(map(str, entries))
            keypoint_values = prod(map(int, content.get("kpt_shape") or [0]))
            return cls(
                path, _names(content), splits, str(content.get("path") or ""), keypoint_values
            )

    @property
    def sources(self) -> list[Path]:
        """The folders and lists of its splits that exist."""
        entries = (entry for split in self.splits.values() for entry in split)
        return list(filter(None, map(self.find, entries)))

    def find(self, entry: str, beside: Sequence[Path] = ()) -> Path | None:
        """Where Ultralytics would look, and then as if the dataset had been moved here.

        The second also covers Roboflow, whose '../train/images' lies beside its data.yaml.
        """
        here, stated = self.path.parent, stated_path(entry)
        bases = [*beside, here / stated_path(self.root), here]
        places = (base / tail for tail in _tails(stated) for base in bases)
        return next((place for place in map(normalised, places) if place.exists()), None)

    def photos(self, source: Path) -> list[Path]:
        """Of one entry of a split, once it has been found."""
        if source.is_dir():
            return list(filter(is_photo, Folder(source).files))
        if is_photo(source):
            return [source]
        photos = []
        with blaming(source, OSError, UnicodeError):
            for line in label_lines(source):
                if line and not line.startswith("#"):
                    if not ((photo := self.find(line, [source.parent])) and photo.is_file()):
                        raise InputError(f"it lists {line!r}, which is missing")
                    photos.append(photo)
        return photos


def darknet_splits(path: Path) -> dict[str, list[str]]:
    """The lists that lines such as 'valid = data/b.txt' name, in a file such as obj.data."""
    with suppress(UnicodeError, OSError):
        lines = (line.partition("=") for line in label_lines(path))
        entries = {key.strip(): value.strip() for key, _, value in lines}
        return {split: [entries[word]] for word, split in SPLIT_WORDS.items() if entries.get(word)}
    return {}


def is_usual(path: Path) -> bool:
    return path.stem.lower() in _USUAL_STEMS and path.suffix.lower() in YAML_SUFFIXES


def is_class_list(path: Path) -> bool:
    return path.suffix.lower() in (".names", ".labels") or path.name.lower() == "classes.txt"


def find_manifest(files: list[Path]) -> Manifest | None:
    """The YAML file nearest the top that is about this dataset."""
    yamls = [path for path in files if path.suffix.lower() in YAML_SUFFIXES]
    has_class_list = any(map(is_class_list, files))
    for depth in sorted({len(path.parts) for path in yamls}):
        level = [path for path in yamls if len(path.parts) == depth]
        usual = [Manifest.read(path) for path in level if is_usual(path)]
        found = [each for each in usual if each.names or each.splits][:1]
        for path in [] if found else level:
            with suppress(InputError):
                other = Manifest.read(path)
                if other.names and (other.sources or not (other.splits or has_class_list)):
                    found.append(other)
        found = [each for each in found if each.splits] or found
        if len(found) > 1:
            choices = " or ".join(str(each.path) for each in found)
            raise InputError(f"several files describe a dataset; name {choices}")
        if found:
            return found[0]
    return None


def named_sources(path: Path) -> list[Path]:
    """The folders and lists that a data.yaml names, wherever they are. They are inputs too."""
    with suppress(InputError):  # reading the dataset will say so
        if manifest := find_manifest(sorted(path.iterdir()) if path.is_dir() else [path]):
            return manifest.sources
    return []


def _names(content: dict[str, Any]) -> ClassNames:
    names = content.get("names") or []
    if not isinstance(names, list | dict):
        raise InputError("names: expected a list")
    if names and int(content.get("nc") or len(names)) != len(names):
        raise InputError(f"nc is {content['nc']}, but there are {len(names)} names")
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    return {int(index): str(name) for index, name in pairs}


def _tails(path: Path) -> Iterator[Path]:
    """'/old/set/val/images', 'old/set/val/images', ... 'val/images', but not another split's."""
    for start, part in enumerate(path.parts or ["."]):
        yield Path(*path.parts[start:])
        if part.lower() in SPLIT_WORDS:
            return
