"""Pascal VOC: an XML file for each image."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree, EntitiesForbidden

from fruitprom_ros.datasets.labels import AnnotatedImage, Annotation, label_bytes, measured
from fruitprom_ros.datasets.layout import Folder
from fruitprom_ros.errors import InputError, blaming


def read_voc(path: Path, folder: Folder) -> list[AnnotatedImage]:
    """The one image of a file, or none if it is XML of another kind."""
    with blaming(path, OSError, ParseError, ValueError, LookupError):
        try:
            root = ElementTree.fromstring(label_bytes(path))
        except EntitiesForbidden:
            raise InputError("XML entities are not allowed") from None
        if root.tag != "annotation":
            return []
        # Photos get renamed together with their XML file, and <filename> then stays behind.
        name = (root.findtext("filename") or path.stem).strip()
        photo = folder.photo(path.stem, path) or folder.photo(name, path) or path.parent / name
        width, height = (float(root.findtext(f"size/{side}") or 0) for side in ("width", "height"))
        annotations = [_annotation(entry) for entry in root.findall("object")]
        return [AnnotatedImage(photo, (width, height) if width and height else None, annotations)]


def _annotation(entry: Element) -> Annotation:
    x0, y0, x1, y1 = (
        float(_text(entry, f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")
    )
    maturity = entry.findtext("maturity") or entry.findtext("attributes/*[name='maturity']/value")
    return Annotation((x0, y0, x1, y1), _text(entry, "name"), measured(maturity))


def _text(entry: Element, tag: str) -> str:
    if not (text := (entry.findtext(tag) or "").strip()):
        raise InputError(f"an object has no {tag}")
    return text
