"""A YOLO dataset: which photos are in it, their label files, and whose class names those use."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from fruitprom_ros.camera.photos import is_photo
from fruitprom_ros.datasets.labels import FRACTIONS, AnnotatedImage, LabelSet, label_lines
from fruitprom_ros.datasets.layout import UNSPLIT, Folder, normalised, split_of
from fruitprom_ros.datasets.yolo import ClassNames, read_yolo_file
from fruitprom_ros.datasets.yolo_manifest import Manifest, darknet_splits, is_class_list, is_usual
from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.maturity import plain_name

_UNREAD_PICTURES = (".dng", ".gif", ".jp2", ".pfm", ".ppm")


class YoloDataset:
    """A photo with no label file holds no fruit, as in Ultralytics' layout."""

    def __init__(self, folder: Folder, manifest: Manifest | None) -> None:
        self._given_root = manifest.path.parent if manifest else folder.root
        self._folder = Folder(normalised(self._given_root))
        self._manifest = manifest or Manifest(self._folder.root / "data.yaml")
        self._listing, self._names = cache(_listing), cache(self._names_for)
        self._notes: list[str] = []

    def read(self) -> LabelSet:
        """With no splits if there are no label files, or no class names for them."""
        if not (self._manifest.names or any(map(is_class_list, self._folder.files))):
            return LabelSet("YOLO")
        if not self._manifest.splits:
            self._manifest = replace(self._manifest, splits=self._image_lists())
        splits, folders = {}, set()
        for split, photos in (self._named() if self._manifest.splits else self._found()).items():
            files = {photo: self._label_file(photo) for photo in photos}
            if any(files.values()):
                self._check_pictures(files)
                splits[split] = [self._image(*pair) for pair in files.items()]
                folders |= {photo.parent for photo in photos}
            else:
                self._notes.append(f"the {split} split has no photo with a label file")
        for folder in sorted(folders):
            self._note_unpaired(folder)
        return LabelSet("YOLO", splits, self._notes, is_declared=bool(self._manifest.splits))

    def _named(self) -> dict[str, list[Path]]:
        splits = {}
        for split, entries in self._manifest.splits.items():
            sources = [self._manifest.find(entry) for entry in entries]
            if all(sources):
                splits[split] = [p for s in filter(None, sources) for p in self._manifest.photos(s)]
                continue
            missing = (
                f"{self._manifest.path} names {entries[sources.index(None)]!r}, which is missing"
            )
            if any(sources):
                raise InputError(missing)
            self._notes.append(missing)  # Roboflow names all three, whichever it exports
        return splits

    def _image_lists(self) -> dict[str, list[str]]:
        """Those that Darknet's obj.data names, or else train.txt and the like, at the top."""
        lists, root = defaultdict(list), self._folder.root
        for path in self._listing(root).values():
            if path.suffix.lower() == ".data" and (named := darknet_splits(path)):
                return named
        for path in self._listing(root).values():
            if path.suffix.lower() == ".txt" and (split := split_of(path, root)) != UNSPLIT:
                with suppress(UnicodeError):
                    if is_photo(Path(next(filter(None, label_lines(path)), ""))):
                        lists[split].append(path.name)
        return lists

    def _found(self) -> dict[str, list[Path]]:
        """Where nothing names the photos: those in the folders that have label files."""
        photos = list(filter(is_photo, self._folder.files))
        labelled = {photo.parent for photo in photos if self._label_file(photo)}
        splits = defaultdict(list)
        for photo in photos:
            if photo.parent in labelled:
                splits[split_of(photo.parent, self._folder.root)].append(photo)
        if others := len(photos) - sum(map(len, splits.values())):
            self._notes.append(f"{others} pictures in folders with no label files were left out")
        return splits

    def _label_file(self, photo: Path) -> Path | None:
        for folder in filter(None, (self._labels_folder(photo.parent), photo.parent)):
            if file := self._listing(folder).get(f"{photo.stem}.txt".lower()):
                exact = file.with_stem(photo.stem)  # of 'a.txt' and 'A.txt'
                return exact if exact == file or exact.is_file() else file
        return None

    def _labels_folder(self, photos: Path) -> Path | None:
        """With 'labels' for the last 'images' in its path, in any case."""
        for folder in (photos, *photos.parents):
            if folder.name.lower() in ("images", "jpegimages"):
                place = self._listing(folder.parent).get("labels")
                for part in photos.relative_to(folder).parts:
                    place = place and self._listing(place).get(part.lower())
                return place
        return None

    def _check_pictures(self, files: dict[Path, Path | None]) -> None:
        photo_of: dict[Path, Path] = {}
        for photo, file in files.items():
            if file and photo_of.setdefault(file, photo) != photo:
                raise InputError(f"{file} could label {photo_of[file]} or {photo}; remove one")
        for folder in {photo.parent for photo in files}:
            for path in self._listing(folder).values():
                file = self._label_file(path) if path.suffix.lower() in _UNREAD_PICTURES else None
                if file and file not in photo_of:
                    raise InputError(
                        f"{path}: {path.suffix} is not read; convert it to JPEG or PNG"
                    )

    def _note_unpaired(self, photos: Path) -> None:
        """Photos with no labels, or labels with no photo, may be a slip in one folder."""
        files, labels = self._listing(photos).values(), self._labels_folder(photos)
        if not any(map(self._label_file, filter(is_photo, files))):
            self._notes.append(f"no photo in {photos} has a label file, so all count as fruitless")
        names = {f"{path.stem}.txt".lower() for path in files}
        orphans = [
            path
            for name, path in (self._listing(labels) if labels else {}).items()
            if name.endswith(".txt") and name not in names and not is_class_list(path)
        ]
        if orphans:
            self._notes.append(f"{len(orphans)} label files have no photo, such as {orphans[0]}")

    def _image(self, photo: Path, file: Path | None) -> AnnotatedImage:
        root = self._folder.root
        path = self._given_root / photo.relative_to(root) if root in photo.parents else photo
        if file is None:
            return AnnotatedImage(path, FRACTIONS, [])
        names = self._names(file.parent, photo.parent)
        annotations = read_yolo_file(file, names, self._manifest.keypoint_values)
        return AnnotatedImage(path, FRACTIONS, annotations)

    def _names_for(self, labels: Path, photos: Path) -> ClassNames:
        """data.yaml's, or else those of the class list nearest to the label files."""
        root, declared = self._folder.root, self._manifest.names
        near = [f for f in (labels, photos, *labels.parents) if root in f.parents]
        lists = self._class_lists(
            near if declared and is_usual(self._manifest.path) else [*near, root]
        )
        if not (lists or declared):
            lists = list(filter(is_class_list, self._folder.files))
        choices = {self._manifest.path: declared} if declared else {}
        for path in lists:
            with blaming(path, OSError, UnicodeError):
                choices[path] = dict(enumerate(filter(None, label_lines(path))))
        first, names = next(iter(choices.items()))
        for path, others in choices.items():
            if any(
                plain_name(others[id_]) != plain_name(names[id_]) for id_ in others.keys() & names
            ):
                raise InputError(
                    f"{first} and {path} give different classes for the labels in {labels}; "
                    "correct or remove one"
                )
        return names

    def _class_lists(self, folders: list[Path]) -> list[Path]:
        """Those in the first of `folders` that has any."""
        lists = (list(filter(is_class_list, self._listing(f).values())) for f in folders)
        return next(filter(None, lists), [])


def _listing(folder: Path) -> dict[str, Path]:
    """By the name in lower case."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return {path.name.lower(): path for path in paths if path.name[0] != "."}
