"""Finding images and splits in a dataset's folder, however it was exported."""

import os
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from fruitprom_ros.camera.photos import is_photo
from fruitprom_ros.errors import InputError

_SPLIT_WORDS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


def split_of(path: Path, root: Path) -> str | None:
    """The split that a path names below `root`: 'valid/x.json', 'instances_val2017.json'."""
    words = re.findall(r"[a-z]+", os.path.relpath(path, root).lower())
    return next((_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS), None)


class Folder:
    """Every file below `root`, listed once."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: list[Path] = []
        for parent, folders, names in os.walk(root, followlinks=True):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            self.files += [Path(parent, name) for name in sorted(names) if name[0] != "."]
        self._photos: dict[str, list[Path]] = defaultdict(list)
        for path in filter(is_photo, self.files):
            self._photos[path.stem].append(path)

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def photo(self, name: str, near: Path) -> Path | None:
        """The photo that the label file `near` calls `name`: of several, the most alike in path."""
        stated = PureWindowsPath(name)  # reads both kinds of slash
        if (beside := near.parent.joinpath(*stated.parts)).is_file() and is_photo(beside):
            return beside
        stem = stated.stem if is_photo(Path(stated.name)) else stated.name
        split = split_of(near, self.root)

        def likeness(path: Path) -> tuple[bool, bool, int, bool]:
            return (
                path.parts[-len(stated.parts) :] == stated.parts,
                split_of(path.parent, self.root) == split,
                len(set(path.parent.parts) & set(near.parent.parts)),
                path.parent == near.parent,
            )

        photos = sorted(self._photos.get(stem, []), key=likeness, reverse=True)
        if len(photos) > 1 and likeness(photos[0]) == likeness(photos[1]):
            raise InputError(f"{name!r} could be {photos[0]} or {photos[1]}")
        return photos[0] if photos else None
