"""A dataset that names its own files, splits or classes is read exactly so."""

import json
import re

import pytest
from support.datasets import BOXES, INTERVALS, VOC, YOLO, coco, make

from fruitprom_ros.datasets import read_dataset, read_splits
from fruitprom_ros.errors import InputError
from fruitprom_ros.maturity import TOMATO_SCALE

NAMES = "names: [ripe, unripe]\n"
SWAPPED = "1 0.15 0.4 0.2 0.4\n0 0.7 0.5 0.4 0.8\n"
POSE = "".join(f"{line} 0.1 0.1 2 0.9 0.9 2\n" for line in YOLO.splitlines())
BARE_POSE = "0 0.7 0.5 0.1 0.2 0.7 0.42 0.68 0.58\n"  # keypoints with no visibility
RLE = {"size": [100, 200], "counts": [0, 20000]}
LABELME_XML = "<annotation><object><polygon><pt/></polygon></object></annotation>"
HEIC = b"\0\0\0\x18ftypheic" + bytes(32)


def yolo(photo, labels=None, text=YOLO):
    labels = labels or photo.replace("images", "labels").replace(".jpg", ".txt")
    return {photo: None, labels: text}


def voc(stem, folder=""):
    xml = VOC.replace("a.jpg", f"{stem}.jpg")
    return {f"{folder}JPEGImages/{stem}.jpg": None, f"{folder}Annotations/{stem}.xml": xml}


def coco_of(name, **extra):
    return coco(**extra).replace('"a.jpg"', json.dumps(name))


FLAT = yolo("images/a.jpg") | yolo("images/b.jpg") | yolo("images/unlisted.jpg")
NESTED = yolo("train/images/a.jpg") | yolo("valid/images/b.jpg")
IN_FLAT = {"train": ["images/a.jpg"], "val": ["images/b.jpg"]}
IN_NESTED = {"train": ["train/images/a.jpg"], "val": ["valid/images/b.jpg"]}
IN_VOC = {"train": ["JPEGImages/a.jpg"], "val": ["JPEGImages/b.jpg"]}

DATASETS = {
    "lists in data.yaml": (
        FLAT
        | {"one.txt": "./images/a.jpg\n", "two.txt": ".\\images\\b.jpg\r\n"}
        | {"data.yaml": NAMES + "train: one.txt\nval: [two.txt]"},
        IN_FLAT,
    ),
    "Darknet's lists": (
        FLAT
        | {"train.txt": "data/images/a.jpg", "valid.txt": "/home/x/set/images/b.jpg"}
        | {"obj.names": "ripe\nunripe"},
        IN_FLAT,
    ),
    "Darknet's obj.data": (
        FLAT
        | {"one.txt": "data/images/a.jpg", "test.txt": "data/images/b.jpg"}
        | {"obj.data": "train = data/one.txt\nvalid=data/test.txt", "obj.names": "ripe\nunripe"},
        IN_FLAT,
    ),
    "folders whose names mislead": (
        NESTED | {"data.yaml": NAMES + "train: valid/images\ntest: train/images"},
        {"train": ["valid/images/b.jpg"], "test": ["train/images/a.jpg"]},
    ),
    "Roboflow's paths": (
        NESTED
        | {
            "data.yaml": NAMES
            + "train: ../train/images\nval: ../valid/images\ntest: ../test/images"
        },
        IN_NESTED,
    ),
    "paths of another computer": (
        NESTED | {"data.yaml": NAMES + "path: /gone\ntrain: train\nval: C:\\set\\valid\\images"},
        IN_NESTED,
    ),
    "a root elsewhere": (
        yolo("../else/images/a.jpg") | {"data.yaml": NAMES + "path: ../else\nval: images"},
        {"val": ["../else/images/a.jpg"]},
    ),
    "a YAML file of any name": (
        NESTED | {"row4.yml": NAMES + "train: train/images\nval: valid/images"},
        IN_NESTED,
    ),
    "a class list for each split": (
        yolo("train/images/a.jpg")
        | yolo("valid/images/b.jpg", text=SWAPPED)
        | {"train/labels/classes.txt": "ripe\nunripe", "valid/classes.txt": "unripe\nripe"},
        IN_NESTED,
    ),
    "capitals": (
        yolo("Images/Val/a.JPG", "Labels/Val/a.TXT") | {"Classes.TXT": "ripe\nunripe"},
        {"val": ["Images/Val/a.JPG"]},
    ),
    "pose labels": (
        yolo("images/a.jpg", text=POSE) | {"data.yaml": NAMES + "val: images\nkpt_shape: [2, 3]"},
        {"val": ["images/a.jpg"]},
    ),
    "VOC's lists": (
        voc("a")
        | voc("b")
        | voc("unlisted")
        | {"ImageSets/Main/train.txt": "a", "ImageSets/Main/val.txt": "b"}
        | {"ImageSets/Main/trainval.txt": "a\nb", "ImageSets/Segmentation/train.txt": "b"},
        IN_VOC,
    ),
    "VOC in a folder for each split": (
        voc("a", "train/") | voc("a", "test/"),
        {"train": ["train/JPEGImages/a.jpg"], "test": ["test/JPEGImages/a.jpg"]},
    ),
    "VOC's <filename>": (
        {"JPEGImages/a.jpg": None, "JPEGImages/b.jpg": None, "Annotations/b.xml": VOC},
        {"all": ["JPEGImages/a.jpg"]},
    ),
    "VOC renamed with its photo": (
        {"JPEGImages/b.jpg": None, "Annotations/b.xml": VOC},
        {"all": ["JPEGImages/b.jpg"]},
    ),
    "COCO with one name in two splits": (
        {f"{split}2017/a.jpg": None for split in ("train", "val")}
        | {f"annotations/instances_{split}2017.json": coco() for split in ("train", "val")}
        | {"annotations/captions_val2017.json": '{"images": [], "annotations": []}'},
        {"train": ["train2017/a.jpg"], "val": ["val2017/a.jpg"]},
    ),
    "COCO with ../ and iscrowd as text": (
        {"shots/a.jpg": None, "annotations/l.json": coco_of("../shots/a.jpg", iscrowd="0")},
        {"all": ["shots/a.jpg"]},
    ),
    "COCO with ids as floats": (
        {"a.jpg": None, "l.json": coco(image_id=0.0)},
        {"all": ["a.jpg"]},
    ),
    "COCO with CVAT's masks": (
        {"a.jpg": None, "l.json": coco(iscrowd=1, segmentation=RLE, attributes={})},
        {"all": ["a.jpg"]},
    ),
    "COCO with paths of another computer": (
        {"row1/a.jpg": None, "row2/a.jpg": None, "l.json": coco_of("D:\\farm\\row2\\a.jpg")},
        {"all": ["row2/a.jpg"]},
    ),
}
STRAYS = {
    "masks and previews": {
        f"{folder}/{stem}{suffix}": None
        for folder, suffix in (("SegmentationClass", ".png"), ("previews", ".jpg"))
        for stem in "ab"
    },
    "YAML files": {
        "args.yaml": "epochs: 3",
        "broken.yaml": "a: [",
        "list.yaml": "- 1",
        "coco.yaml": "names: [unripe, ripe]\ntrain: images/train2014",
    },
    "other files": {
        "predictions.json": "[1]",
        "settings.json": "{// a comment",
        "project.xml": "<project",
        "README.txt": "row 4",
        "labels.cache": b"\x80",
    },
}


@pytest.mark.parametrize("strays", [None, *STRAYS])
@pytest.mark.parametrize("name", DATASETS)
def test_exactly_what_is_named_is_read(tmp_path, name, strays):
    files, expected = DATASETS[name]
    root = make(tmp_path / "set", files | STRAYS.get(strays, {}))
    splits = read_splits(root, TOMATO_SCALE)
    assert {split: [image.path for image in each.images] for split, each in splits.items()} == {
        split: [(root / photo).resolve() for photo in photos] for split, photos in expected.items()
    }
    for image in (image for each in splits.values() for image in each.images):
        assert image.labels.boxes.round(6).tolist() == BOXES
        assert image.labels.intervals.tolist() == INTERVALS


def test_stray_labels_change_nothing_beside_a_data_yaml(tmp_path):
    files = NESTED | yolo("old/images/c.jpg") | voc("d") | {"l.json": coco_of("b.jpg")}
    files |= {"data.yaml": NAMES + "train: train\nval: valid", "classes.txt": "unripe\nripe"}
    for path in (make(tmp_path, files), tmp_path / "data.yaml"):
        (image,) = read_dataset(path, TOMATO_SCALE, "val").images
        assert image.labels.intervals.tolist() == INTERVALS


def test_a_link_that_loops_adds_no_images(tmp_path):
    make(tmp_path, yolo("images/a.jpg") | {"data.yaml": NAMES + "val: images"})
    (tmp_path / "images/again").symlink_to(tmp_path / "images")
    assert len(read_dataset(tmp_path, TOMATO_SCALE).images) == 1


@pytest.mark.parametrize(
    ("files", "note"),
    [
        (DATASETS["Roboflow's paths"][0], "'../test/images', which is missing"),
        (DATASETS["VOC's lists"][0], "1 other XML files were not read"),
        (
            FLAT | {"classes.txt": "ripe\nunripe", "raw/c.jpg": None},
            "1 pictures in folders with no",
        ),
        (FLAT | {"data.yaml": NAMES + "train: images\nval: images"}, "3 of these images are also"),
        ({"a.jpg": None, "l.json": coco(iscrowd="1")}, "2 crowd regions"),
        ({"a.jpg": None, "l.json": coco(iscrowd=1, segmentation=RLE)}, "2 crowd regions"),
        (FLAT | {"data.yaml": NAMES, "labels/gone.txt": YOLO}, "1 label files have no photo"),
        (FLAT | {"data.yaml": NAMES + "val: images", "images/more/c.jpg": None}, "as fruitless"),
        (voc("a") | {"JPEGImages/b.jpg": None}, "1 pictures with no XML file"),
        (voc("a") | {"b.json": '{"shapes": []}'}, "not read: LabelMe"),
    ],
)
def test_nothing_is_left_out_in_silence(tmp_path, files, note):
    splits = read_splits(make(tmp_path, files), TOMATO_SCALE)
    assert note in "".join(each.describe() for each in splits.values())


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.jpg": None, "a.json": '{"shapes": []}', "classes.txt": "ripe"}, "LabelMe JSON is not"),
        ({"a.jpg": None, "annotations.xml": "<annotations></annotations>"}, "CVAT XML is not read"),
        ({"a.jpg": None, "labels.csv": "a.jpg,1,2,3,4,ripe"}, "CSV is not read"),
        ({"image_2/a.jpg": None, "label_2/a.txt": "ripe 0 0 0 1 2 3 4"}, "KITTI is not read"),
        ({"a.jpg": None, "a.xml": LABELME_XML}, "LabelMe XML is not read"),
        ({"a.jpg": None, "a.xml": re.sub(r"\d+(</[xy]m)", r"0.5\1", VOC)}, "not fractions"),
        ({"a.jpg": None, "l.json": coco(bbox_mode=0)}, "no bbox of x, y, width and height"),
        ({"a.heic": HEIC, "a.txt": YOLO, "classes.txt": "ripe\nunripe"}, "HEIC .* convert"),
        (FLAT | {"images/c.dng": "", "labels/c.txt": YOLO, "data.yaml": NAMES}, r"\.dng is not"),
        (yolo("images/a.jpg", text=POSE) | {"data.yaml": NAMES}, "pose labels.*kpt_shape"),
        (yolo("images/a.jpg", text=BARE_POSE) | {"data.yaml": NAMES}, "pose labels.*kpt_shape"),
        (FLAT | {"images/a.png": None, "data.yaml": NAMES}, "could label .*a.jpg or .*a.png"),
        (FLAT | {"data.yaml": NAMES, "labels/classes.txt": "unripe\nripe"}, "different classes"),
        (FLAT | {"data.yaml": NAMES + "nc: 3"}, "nc is 3, but there are 2 names"),
        (FLAT | {"data.yaml": NAMES + "val: l.txt", "l.txt": "c.jpg"}, "'c.jpg', which is missing"),
        (
            FLAT | {"a.yaml": NAMES + "val: images", "b.yaml": NAMES + "val: images"},
            "several files",
        ),
        (voc("a") | {"ImageSets/Main/val.txt": "a\nb"}, "'b', which has no XML file"),
        (voc("a") | {"ImageSets/Main/val.txt": ""}, r"nothing in .*val\.txt"),
        (voc("a") | {"Annotations/a copy.xml": VOC}, "both label a.jpg"),
        ({"a.jpg": None, "l.json": coco(), "old.json": coco((2, 1), BOXES[::-1])}, "name one"),
        ({"a.jpg": None, "l.json": coco(boxes=[[0, 0, 0.5, 0.5]] * 2)}, "not fractions"),
        ({"a.jpg": None, "train.json": coco(), "val.json": ""}, r"val\.json"),
        (voc("b") | {"a.jpg": None, "l.json": coco()}, "VOC and COCO labels of different images"),
    ],
)
def test_what_cannot_be_read_for_certain_is_refused_by_name(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_splits(make(tmp_path, files), TOMATO_SCALE)
