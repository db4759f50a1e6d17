import numpy as np
import pytest
from support.datasets import BOXES, INTERVALS, VOC, YOLO, coco, make

from fruitprom_ros.datasets import read_dataset, read_splits
from fruitprom_ros.datasets.classes import map_classes
from fruitprom_ros.errors import InputError
from fruitprom_ros.maturity import TOMATO_SCALE, Scale

LAYOUTS = {
    "COCO, ids from 0": {"a.jpg": None, "labels.json": coco((0, 1))},
    "COCO, ids with gaps": {"a.jpg": None, "labels.json": coco((7, 3))},
    "COCO of CVAT": {"images/default/a.jpg": None, "annotations/instances_default.json": coco()},
    "COCO of Roboflow": {"train/a.jpg": None, "train/_annotations.coco.json": coco()},
    "COCO of a larger copy": {
        "a.jpg": None,
        "l.json": coco(boxes=(2 * np.array(BOXES)).tolist(), size=(400, 200)),
    },
    "YOLO": {
        "images/train/a.jpg": None,
        "labels/train/a.txt": YOLO,
        "data.yaml": "names: {0: ripe, 1: unripe}",
    },
    "YOLO of Roboflow": {
        "train/images/a.jpg": None,
        "train/labels/a.txt": YOLO,
        "data.yaml": "names: [ripe, unripe]",
    },
    "YOLO of CVAT": {
        "obj_train_data/a.jpg": None,
        "obj_train_data/a.txt": YOLO,
        "obj.names": "ripe\nunripe\n",
    },
    "YOLO polygons": {
        "a.jpg": None,
        "a.txt": "0 0.05 0.2 0.25 0.3 0.1 0.6\n\n1 0.5 0.1 0.9 0.1 0.9 0.9 0.5 0.9",
        "classes.txt": "ripe\nunripe",
    },
    "VOC": {"JPEGImages/a.jpg": None, "Annotations/a.xml": VOC, "ImageSets/Main/train.txt": "a\n"},
}


@pytest.mark.parametrize("from_windows", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_labels(tmp_path, layout, from_windows):
    files = {
        name: "\ufeff" + text.replace("\n", "\r\n") if text and from_windows else text
        for name, text in LAYOUTS[layout].items()
    }
    (image,) = read_dataset(make(tmp_path, files | {".DS_Store": "x"}), TOMATO_SCALE).images
    assert (image.width, image.height, image.path.is_file()) == (200, 100, True)
    assert image.labels.boxes == pytest.approx(np.array(BOXES))
    assert image.labels.intervals.tolist() == INTERVALS


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_json_saved_in_another_unicode_encoding_is_read(tmp_path, encoding):
    make(tmp_path, {"a.jpg": None, "labels.json": coco().encode(encoding)})
    assert len(read_dataset(tmp_path, TOMATO_SCALE).images[0].labels) == 2


def test_odd_boxes_are_counted_and_an_empty_image_is_kept(tmp_path):
    text = "0 1.0 0.5 0.2 0.2\n0 0.5 0.5 0 0.2\n"
    files = {"a.jpg": None, "a.txt": text, "b.jpg": None, "classes.txt": "ripe"}
    dataset = read_dataset(make(tmp_path, files), TOMATO_SCALE)
    assert (dataset.clipped, dataset.dropped) == (1, 1)
    assert [image.labels.boxes.tolist() for image in dataset.images] == [[[180, 40, 200, 60]], []]


def test_a_measured_maturity_is_a_narrow_interval(tmp_path):
    make(tmp_path, {"a.jpg": None, "l.json": coco(attributes={"maturity": "0.5"})})
    assert read_dataset(tmp_path, TOMATO_SCALE).images[0].labels.intervals[0] == pytest.approx(
        [0.485, 0.515]
    )


def test_splits_are_kept_apart(tmp_path):
    files = {
        f"{s}/{n}": t
        for s in ("train", "valid", "test")
        for n, t in (("a.jpg", None), ("l.json", coco()))
    }
    splits = read_splits(make(tmp_path, files), TOMATO_SCALE)
    folders = {name: each.images[0].path.parent.name for name, each in splits.items()}
    assert folders == {"train": "train", "val": "valid", "test": "test"}
    with pytest.raises(InputError, match="--split"):
        read_dataset(tmp_path, TOMATO_SCALE)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"l.json": coco()[:50]}, r"l\.json: .*char"),
        ({"l.json": coco(size=(100, 200))}, "EXIF"),
        ({"l.json": "[" * 100_000}, r"l\.json"),
        ({"a.txt": "0 30 40 40 40", "classes.txt": "ripe"}, "line 1: .*not pixels"),
        ({"a.txt": "3 0.5 0.5 0.1 0.1", "classes.txt": "ripe"}, "class 3"),
        ({"a.txt": "0 nan 0.5 0.1 0.1", "classes.txt": "ripe"}, "not a number"),
        ({"a.txt": "0 0.5 0.5 0.1 0.1\n" * 2001, "classes.txt": "ripe"}, "over the limit"),
        ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>'}, "entities"),
        ({"a.xml": VOC.replace("unripe", "stage 2")}, "--map 'stage 2=ripe'"),
        ({}, "found no COCO"),
    ],
)
def test_a_bad_dataset_names_its_fault(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(make(tmp_path, files | {"a.jpg": None}), TOMATO_SCALE)


def test_a_label_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "l.json").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(InputError, match="over the limit of 512 MiB"):
        read_dataset(tmp_path, TOMATO_SCALE)


def test_class_names_are_mapped_by_meaning():
    names = {
        "b_fully_ripened": "ripe",
        "Semi-Ripe": "half_ripe",
        "l_green": "unripe",
        "halfRipened": "half_ripe",
        "IMMATURE": "unripe",
    }
    assert map_classes(names, TOMATO_SCALE) == {
        n: TOMATO_SCALE.interval(s) for n, s in names.items()
    }


def test_red_against_green_is_a_coarse_label():
    assert map_classes(["red", "green"], TOMATO_SCALE) == {"green": (0, 0.3), "red": (0.3, 1)}


def test_rules_serve_any_crop():
    scale = Scale(("white", "pink", "crimson", "dark"), (0.25, 0.5, 0.75))
    classes = map_classes(
        ["Pink", "late", "flower"], scale, ["late=crimson..dark", "flower=ignore"]
    )
    assert classes == {"Pink": (0.25, 0.5), "late": (0.5, 1), "flower": None}


def test_a_rule_finds_a_name_whose_accents_are_stored_apart():
    assert map_classes(["mu\u0302r"], TOMATO_SCALE, ["mûr=ripe"]) == {"mu\u0302r": (0.9, 1)}
