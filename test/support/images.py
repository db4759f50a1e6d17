"""Image messages in each encoding, made without the code under test."""

from types import SimpleNamespace

import cv2
import numpy as np

BAYER = [f"bayer_{pattern}" for pattern in ("rggb", "bggr", "gbrg", "grbg")]
EXACT = [f"{order}{bits}" for order in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)]
LOSSY = [
    *(f"{name}{bits}" for name in BAYER for bits in (8, 16)),
    "yuv422",
    "uyvy",
    "yuv422_yuy2",
    "yuyv",
    "nv12",
    "nv21",
]


def encoded(rgb, encoding, padding=0, big_endian=False):
    height, width, _ = rgb.shape
    rows = _pixels(rgb, encoding.removesuffix("16").removesuffix("8"))
    if encoding.endswith("16"):
        rows = (rows.astype(np.uint16) * 257).astype(">u2" if big_endian else "<u2")
    return raw_message(rows, encoding, width, height, padding, big_endian)


def raw_message(rows, encoding, width, height, padding=0, big_endian=False):
    rows = np.ascontiguousarray(rows).reshape(len(rows), -1).view(np.uint8)
    rows = np.pad(rows, [(0, 0), (0, padding)], constant_values=77)
    return SimpleNamespace(
        width=width,
        height=height,
        encoding=encoding,
        step=rows.shape[1],
        is_bigendian=big_endian,
        data=rows.tobytes(),
    )


def _pixels(rgb, name):
    height, width, _ = rgb.shape
    if name.startswith("bayer"):
        channels = np.array(["rgb".index(letter) for letter in name[-4:]]).reshape(2, 2)
        y, x = np.mgrid[:height, :width]
        return rgb[y, x, channels[y % 2, x % 2]]
    if name in ("rgb", "bgr", "rgba", "bgra"):
        return np.dstack([rgb, np.full((height, width), 200, np.uint8)])[
            ..., ["rgba".index(c) for c in name]
        ]

    # BT.601, in studio range
    matrix = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
    yuv = (rgb / 255 @ matrix.T + [16, 128, 128]).round().astype(np.uint8)
    planar = name.startswith("nv")
    chroma = cv2.resize(
        yuv, (width // 2, height // 2 if planar else height), interpolation=cv2.INTER_AREA
    )[..., 1:]
    if planar:
        return np.vstack(
            [yuv[..., 0], (chroma if name == "nv12" else chroma[..., ::-1]).reshape(-1, width)]
        )
    parts = [yuv[..., 0], chroma.reshape(height, width)]
    return np.dstack(parts if "yuy" in name else parts[::-1])
