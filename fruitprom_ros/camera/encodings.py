"""The pixels of Image and CompressedImage messages, from rclpy or from a bag alike."""

import io
import struct
from typing import Any

import cv2
import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import Depth
from fruitprom_ros.camera.photos import NEEDS_COLOUR, decode_photo, open_image
from fruitprom_ros.errors import InputError
from fruitprom_ros.limits import check_image_size

# Channels, and the conversion to RGB. Each comes with 8 or 16 bits.
_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGRBG2RGB),
}
_RGB = {f"{name}{bits}": (*layout, bits) for name, layout in _LAYOUTS.items() for bits in (8, 16)}
_PACKED_YUV = {
    "uyvy": cv2.COLOR_YUV2RGB_UYVY,
    "yuv422": cv2.COLOR_YUV2RGB_UYVY,
    "yuyv": cv2.COLOR_YUV2RGB_YUY2,
    "yuv422_yuy2": cv2.COLOR_YUV2RGB_YUY2,
}
_PLANAR_YUV = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
_GREY = {"mono8", "mono16", "8uc1", "16uc1", "32fc1"}
_DEPTHS = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}
_FAR_IN_METRES = 20  # and too near to measure in millimetres
_UNIT_SAMPLES = 32  # along the longer side
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth: a format, and two quantisation terms


def decode_colour(message: Any) -> Array:
    """An Image or CompressedImage -> (H, W, 3) uint8 RGB, which may share the message's memory."""
    if hasattr(message, "format"):
        return _decode_compressed_colour(message.format.lower(), bytes(message.data))

    encoding = message.encoding.lower()
    if encoding in _RGB:
        channels, conversion, bits = _RGB[encoding]
        return _to_rgb(_pixels(message, f"u{bits // 8}", channels), conversion)
    if encoding in _PACKED_YUV or encoding in _PLANAR_YUV:
        return _decode_yuv(message, encoding)
    if encoding in _GREY:
        raise InputError(f"{NEEDS_COLOUR} ({message.encoding})")
    if encoding in ("8uc3", "8uc4"):
        raise InputError(f"encoding {message.encoding} does not say whether red or blue is first")
    raise InputError(f"unknown encoding {message.encoding!r}")


def decode_depth(message: Any) -> Depth:
    """An Image, or a CompressedImage from the compressedDepth transport."""
    if hasattr(message, "format"):
        depth = _decode_compressed_depth(message.format.lower(), bytes(message.data))
    elif message.encoding.lower() in _DEPTHS:
        kind, unit = _DEPTHS[message.encoding.lower()]
        depth = Depth(_pixels(message, kind, 1)[..., 0], unit)
    else:
        raise InputError(f"depth must be 16UC1 or 32FC1, not {message.encoding!r}")
    if stated_unit := getattr(message, "depth_units", 0):  # only RealSense's recordings have one
        return Depth(depth.values, stated_unit)
    _check_unit(depth)
    return depth


def content_of(message: Any) -> str:
    """'colour', 'depth' or 'other', by the encoding alone."""
    name = message.format if hasattr(message, "format") else message.encoding
    encoding = name.lower().split(";")[0].strip()
    if encoding in ("16uc1", "32fc1") or "compresseddepth" in name.lower():
        return "depth"
    return "other" if encoding in _GREY else "colour"


def _check_unit(depth: Depth) -> None:
    """REP 118 has floats in metres and integers in millimetres. Some drivers swap the two."""
    step = 1 + max(depth.values.shape) // _UNIT_SAMPLES
    sample = depth.values[::step, ::step]
    seen = np.sort(sample[np.isfinite(sample) & (sample > 0)])
    if not len(seen):
        return
    near, far = seen[len(seen) // 20], seen[-1]
    if depth.unit == 1 and near > _FAR_IN_METRES:
        raise InputError(
            f"32FC1 must be in metres, but nearly all of it is over {near:.0f}, "
            "so it seems to be in millimetres"
        )
    if depth.unit != 1 and far < _FAR_IN_METRES:
        raise InputError(
            f"16UC1 must be in millimetres, but none of it is over {far}, "
            "so it seems to be in metres"
        )


def _to_rgb(pixels: Array, conversion: int | None) -> Array:
    if pixels.itemsize > 1:
        pixels = cv2.convertScaleAbs(np.require(pixels, np.uint16, "A"), alpha=1 / 257)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _decode_compressed_colour(format_: str, data: bytes) -> Array:
    """image_transport's `format` is 'ENCODING; CODEC compressed WHAT_IT_GAVE_THE_CODEC'."""
    encoding = format_.partition(";")[0].strip()
    if encoding.startswith("bayer") and encoding in _RGB:
        if format_.endswith("mono8"):
            raise InputError(
                f"{NEEDS_COLOUR}: the transport turned {encoding} grey for JPEG; use its png format"
            )
        with open_image(io.BytesIO(data)) as image:
            if len(image.getbands()) == 1:
                return _to_rgb(np.asarray(image), _RGB[encoding][1])
    rgb = decode_photo(data)
    return cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB) if "compressed rgb" in format_ else rgb


def _pixels(message: Any, kind: str, channels: int) -> Array:
    """(H, W, channels) without a copy, whatever the padding and byte order."""
    check_image_size(message.width, message.height)
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    return _strided(message.data, (message.height, message.width, channels), message.step, dtype)


def _strided(data: Any, shape: tuple[int, int, int], step: int, dtype: np.dtype[Any]) -> Array:
    rows, columns, channels = shape
    pixel = channels * dtype.itemsize
    if step < columns * pixel:
        raise InputError(f"a step of {step} bytes is too short for {columns} pixels")
    if len(data) < (needed := step * (rows - 1) + columns * pixel):
        raise InputError(f"the buffer is short: {len(data)} bytes of {needed}")
    return np.ndarray(shape, dtype, data, strides=(step, pixel, dtype.itemsize))


def _decode_yuv(message: Any, encoding: str) -> Array:
    width, height = message.width, message.height
    check_image_size(width, height)
    if width % 2 or (encoding in _PLANAR_YUV and height % 2):
        raise InputError(f"{encoding} cannot have an odd size ({width}x{height})")
    if encoding in _PACKED_YUV:
        return cv2.cvtColor(_pixels(message, "u1", 2), _PACKED_YUV[encoding])
    # Some drivers count both planes into the step, so that step x height is the buffer's length.
    step = message.step * 2 // 3 if len(message.data) == message.step * height else message.step
    if step < width <= message.step:
        step = message.step
    planes = _strided(message.data, (height * 3 // 2, width, 1), step, np.dtype("u1"))
    return cv2.cvtColor(planes, _PLANAR_YUV[encoding])


def _decode_compressed_depth(format_: str, data: bytes) -> Depth:
    if "rvl" in format_:
        raise InputError("RVL depth is not supported; set the transport's format to png")
    start = _DEPTH_HEADER.size if "compresseddepth" in format_ else 0
    with open_image(io.BytesIO(data[start:])) as image:
        if not image.mode.startswith("I"):
            raise InputError("compressed depth must be a 16-bit PNG")
        values = np.asarray(image)
    if not format_.startswith("32fc1"):
        return Depth(values, 0.001)
    if not start:
        raise InputError("32FC1 depth must come from the compressedDepth transport")
    _, gain, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return Depth(np.where(values > 0, gain / (values - np.float32(offset)), 0))
