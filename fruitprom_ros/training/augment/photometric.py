"""Changes of light and camera. Colour is the label, so hue is never shifted on its own."""

import cv2
import numpy as np
from numpy.random import Generator

from fruitprom_ros.arrays import Array
from fruitprom_ros.rendering.textures import clouds
from fruitprom_ros.training.augment.sprites import brightness

SODIUM_LAMP = np.array([1.25, 0.85, 0.3])
_CASTS = np.array([SODIUM_LAMP, [1.15, 0.65, 1.15], [0.75, 0.95, 1.3], [1.25, 0.95, 0.7]])
_LUMA = np.array([0.299, 0.587, 0.114])


def photometric_jitter(rgb: Array, rng: Generator, cast_share: float) -> Array:
    """(H, W, 3) uint8 under another exposure, white balance, sun, focus and sensor."""
    exposure = np.exp(rng.normal(0, 0.22)) * (rng.uniform(0.25, 0.7) if rng.random() < 0.08 else 1)
    if rng.random() < 0.4:  # as a camera's automatic exposure would
        exposure *= np.clip(105 / brightness(rgb), 0.6, 3.5)
    gains = exposure * np.exp(rng.normal(0, 0.035, 3))
    if rng.random() < cast_share:
        gains *= rng.choice(_CASTS) ** rng.uniform(0.4, 1.1)
    rgb = tinted(rgb, gains, saturation=np.exp(rng.normal(0, 0.13)))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.12))
    if rng.random() < 0.3:  # a phone's contrast, or a hazy lens
        curve -= rng.normal(0, 12) * np.sin(2 * np.pi * curve / 255)
        curve += rng.uniform(0, 0.08) * (255 - curve)
    rgb = cv2.LUT(rgb, curve.clip(0, 255).round().astype(np.uint8))

    if rng.random() < 0.15:
        rgb = _dapple(rgb, rng)
    if rng.random() < 0.15:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.4), sigmaY=rng.uniform(0.4, 1.4))
    elif rng.random() < 0.15:  # a phone's sharpening
        amount = rng.uniform(0.3, 1.5)
        rgb = cv2.addWeighted(rgb, 1 + amount, cv2.blur(rgb, (3, 3)), -amount, 0)
    if rng.random() < 0.15:
        strength = int(rng.integers(3, 14))
        noise = rng.integers(-strength, strength + 1, rgb.shape, dtype=np.int8)
        rgb = cv2.add(rgb, noise, dtype=cv2.CV_8U)
    return rgb


def tinted(rgb: Array, gains: Array, saturation: float) -> Array:
    """With a gain (3,) for each channel. A saturation of 0 is grey, and 1 is unchanged."""
    mixing = saturation * np.eye(3) + (1 - saturation) * _LUMA
    return cv2.transform(rgb, gains[:, None] * mixing)


def _dapple(rgb: Array, rng: Generator) -> Array:
    """Hard sun through leaves."""
    patches = clouds(rng, rgb.shape[0], rgb.shape[1], int(rng.integers(4, 16)))
    sun = (patches * rng.uniform(3, 12)).clip(-1, 1)
    gain = (100 + rng.uniform(20, 50) * sun).astype(np.uint8)
    return cv2.multiply(rgb, cv2.merge([gain] * 3), scale=0.01)
