"""`Detector`, and its CPU and GPU runtimes."""

from fruitprom_ros.inference.detector import Detector, DetectorSettings

__all__ = ["Detector", "DetectorSettings"]
