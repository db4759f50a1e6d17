"""Pascal VOC: an XML file for each image, and lists that put them in splits."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree, EntitiesForbidden

from fruitprom_ros.camera.photos import is_photo
from fruitprom_ros.datasets.labels import (
    AnnotatedImage,
    Annotation,
    LabelSet,
    label_bytes,
    label_lines,
    measured,
)
from fruitprom_ros.datasets.layout import SPLIT_WORDS, UNSPLIT, Folder, split_of, stated_path
from fruitprom_ros.errors import InputError, blaming


def read_voc(files: list[Path], folder: Folder) -> LabelSet:
    """Those of `files` that the lists name, or with no lists all that are VOC."""
    usual = [p for p in files if "annotations" in map(str.lower, p.relative_to(folder.root).parts)]
    lists = _lists(folder) if files else []
    chosen: dict[str, list[Path]] = defaultdict(list)
    notes: list[str] = []
    for split, path in lists:
        if listed := _listed(path, usual or files):
            chosen[split] += listed
        else:
            notes.append(f"nothing in {path} has an XML file, so it was left out")
    if not (is_declared := bool(lists)):
        chosen[UNSPLIT] = usual or files

    splits: dict[str, list[AnnotatedImage]] = defaultdict(list)
    file_of: dict[Path, Path] = {}
    for split, paths in chosen.items():
        for path in sorted(set(paths)):
            if image := _image(path, folder):
                if file_of.setdefault(image.path, path) != path:
                    raise InputError(
                        f"{file_of[image.path]} and {path} both label {image.path.name}; "
                        "remove one, or correct its <filename>"
                    )
                splits[split if is_declared else split_of(image.path.parent, folder.root)].append(
                    image
                )
    if others := len(files) - len(file_of):
        notes.append(f"{others} other XML files were not read")
    folders = set() if is_declared else {photo.parent for photo in file_of}
    if bare := sum(is_photo(p) and p.parent in folders and p not in file_of for p in folder.files):
        notes.append(f"{bare} pictures with no XML file were left out")
    return LabelSet("VOC", splits, notes, is_declared)


def _lists(folder: Folder) -> list[tuple[str, Path]]:
    """ImageSets/Main/train.txt and the like, with the split of each."""
    texts = folder.with_suffix(".txt")
    main = [p for p in texts if p.parent.as_posix().lower().endswith("imagesets/main")]
    texts = main or [
        p for p in texts if p.parent == folder.root or p.parent.name.lower() == "imagesets"
    ]
    lists = [(SPLIT_WORDS[p.stem.lower()], p) for p in texts if p.stem.lower() in SPLIT_WORDS]
    if not any(split == "train" for split, _ in lists):
        fallbacks = {"trainval": "train", "default": UNSPLIT}
        lists += [(fallbacks[p.stem], p) for p in texts if p.stem in fallbacks]
    return lists


def _listed(path: Path, files: list[Path]) -> list[Path]:
    """The XML file of each name in a list, from the part of the dataset that holds the list."""
    home = next((p.parent for p in path.parents if p.name.lower() == "imagesets"), path.parent)
    by_stem = defaultdict(list)
    for file in files:
        if home in file.parents:
            by_stem[file.stem].append(file)
    with blaming(path, OSError, UnicodeError):
        found = {}
        for name in map(stated_path, filter(None, label_lines(path))):
            name = name.with_suffix("") if is_photo(name) or name.suffix == ".xml" else name
            choices = by_stem[name.name]
            found[name] = [
                f for f in choices if f.with_suffix("").match(name.as_posix())
            ] or choices
        if not any(found.values()):
            return []
        if missing := [name for name, choices in found.items() if not choices]:
            raise InputError(f"it lists {str(missing[0])!r}, which has no XML file")
        return [min(choices, key=lambda file: len(file.parts)) for choices in found.values()]


def _image(path: Path, folder: Folder) -> AnnotatedImage | None:
    """None for XML of another kind, even if it is broken."""
    with blaming(path, OSError, ParseError, ValueError, LookupError):
        text = label_bytes(path)
        try:
            root = ElementTree.fromstring(text)
        except EntitiesForbidden:
            raise InputError("XML entities are not allowed") from None
        except ParseError:
            if b"<annotation" in text or folder.photo(path.stem, path):
                raise
            return None
        if root.tag != "annotation":
            return None
        # Photos get renamed together with their XML file, and <filename> then stays behind.
        name = (root.findtext("filename") or "").strip() or path.stem
        suffix = Path(name).suffix * is_photo(Path(name))
        photo = folder.photo(name, path) or folder.photo(f"{path.stem}{suffix}", path)
        width, height = (float(root.findtext(f"size/{side}") or 0) for side in ("width", "height"))
        return AnnotatedImage(
            photo or path.parent / stated_path(name),
            (width, height) if width and height else None,
            [_annotation(entry) for entry in root.findall("object")],
        )


def _annotation(entry: Element) -> Annotation:
    if entry.find("bndbox") is None and entry.find("polygon/pt") is not None:
        raise InputError("LabelMe XML is not read; export the labels as COCO, YOLO or VOC")
    x0, y0, x1, y1 = (
        float(_text(entry, f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")
    )
    maturity = entry.findtext("maturity") or entry.findtext("attributes/*[name='maturity']/value")
    return Annotation((x0, y0, x1, y1), _text(entry, "name"), measured(maturity))


def _text(entry: Element, tag: str) -> str:
    if not (text := (entry.findtext(tag) or "").strip()):
        raise InputError(f"an object has no {tag}")
    return text
