"""COCO, YOLO and VOC to one labelled-image type."""

from fruitprom_ros.datasets.labels import Dataset, LabelledImage, Labels
from fruitprom_ros.datasets.reading import UNSPLIT, read_dataset, read_splits

__all__ = ["UNSPLIT", "Dataset", "LabelledImage", "Labels", "read_dataset", "read_splits"]
