"""An image in, its fruit out."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fruitprom_ros import maturity
from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.photos import NEEDS_COLOUR, is_grey
from fruitprom_ros.errors import InputError
from fruitprom_ros.fruits import Fruits
from fruitprom_ros.inference import tiling
from fruitprom_ros.inference.letterbox import letterbox_for
from fruitprom_ros.inference.nms import VOTING_SCORE_SHARE, merge_candidates, select
from fruitprom_ros.inference.runtimes import Runtime
from fruitprom_ros.inference.runtimes.choice import start_runtime
from fruitprom_ros.inference.runtimes.stored import StoredDetector
from fruitprom_ros.inference.second_opinion import SecondOpinion
from fruitprom_ros.limits import MAX_FRUIT_PER_FRAME, check_image_size
from fruitprom_ros.models.card import DEFAULT_MODEL, ModelCard, find_model, fingerprint
from fruitprom_ros.settings import Settings, setting

DEFAULT_MIN_SCORE = 0.25


@dataclass(frozen=True)
class DetectorSettings(Settings):
    model: str = setting(
        DEFAULT_MODEL,
        "A bundled model's name, or a model file's path. Change it for another crop or licence, "
        "or once you have calibrated a model.",
        live=True,
    )
    device: str = setting(
        "auto",
        "Where the network runs: `cuda`, `cuda:N`, `cpu` (compiled) or `eager` (plain torch on the "
        "CPU). `auto` uses CUDA where it can, and otherwise `cpu`. Set `cpu` to keep the GPU free.",
        live=True,
    )
    precision: str = setting(
        "auto",
        "`auto` is fp16 on a GPU, INT8 on x86 if the model passed its INT8 check, and otherwise "
        "float32. Set `float32`, which is slower, to rule out rounding as the cause of a fault.",
        choices=("auto", "float32"),
        live=True,
    )
    min_score: float = setting(
        DEFAULT_MIN_SCORE,
        "Fruit that scores less is left out. Lower it to see fainter fruit, and more false alarms.",
        between=(0.001, 1),
        live=True,
    )
    input_size: int = setting(
        0,
        "The longer side of the network's input. 0 uses the model's own. A smaller one is faster, "
        "and finds less of the small fruit.",
        unit="px",
        between=(0, 4096),
        live=True,
    )
    tile_size: int = setting(
        0,
        "Also search a larger image in tiles of this side. 0 turns that off. Set it if small fruit "
        "is missed in large images; each tile takes as long as a frame.",
        unit="px",
        between=(0, 16384),
        live=True,
    )
    threads: int = setting(
        0,
        "How many threads the compiled CPU runtime uses. 0 uses one for each core. Lower it to "
        "leave cores to other nodes.",
        between=(0, 256),
        live=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"auto|cpu|eager|cuda(:\d+)?", self.device):
            raise InputError(f"device: {self.device!r} is not auto, cpu, eager, cuda or cuda:N")
        for name in ("input_size", "tile_size"):
            if 0 < getattr(self, name) < 64:
                raise InputError(f"{name}: must be 0, or at least 64 px")


class Detector:
    """Finds fruit and their maturity. One thread may use it at a time."""

    def __init__(
        self,
        runtime: Runtime,
        card: ModelCard,
        settings: DetectorSettings,
        model_hash: str = "",
        second_opinion: SecondOpinion | None = None,
    ) -> None:
        self.runtime, self.card, self.settings = runtime, card, settings
        self.model_hash, self.second_opinion = model_hash, second_opinion
        self.input_size = settings.input_size or card.architecture.input_size
        self._min_raw_score = card.score_calibration.inverse(settings.min_score)

    @classmethod
    def load(cls, model: str | Path = DEFAULT_MODEL, **settings: Any) -> "Detector":
        """Load a bundled model by name, or a file. `settings` are those of DetectorSettings."""
        return cls.from_settings(DetectorSettings().updated({"model": str(model), **settings}))

    @classmethod
    def from_settings(cls, settings: DetectorSettings) -> "Detector":
        stored = StoredDetector(path := find_model(settings.model))
        card, device, threads = stored.card, settings.device, settings.threads
        reduced = settings.precision == "auto"
        runtime = start_runtime(stored, device, reduced, threads)
        second_opinion = SecondOpinion.of(path, device, reduced, threads)
        return cls(runtime, card, settings, fingerprint(path), second_opinion)

    @property
    def warnings(self) -> tuple[str, ...]:
        """A line for each faster runtime that failed, at load or since. Show them to the user."""
        runtimes = self.runtime, self.second_opinion and self.second_opinion.runtime
        lines = (line for runtime in runtimes for line in getattr(runtime, "warnings", ()))
        return tuple(dict.fromkeys(lines))

    def __call__(self, rgb: Array) -> Fruits:
        """(H, W, 3) uint8 RGB -> its fruit, highest score first, in its own pixels."""
        return self.decode(rgb, self.infer(rgb))

    def infer(self, rgb: Array) -> list[Array]:
        """The first half of a call: the network's output for the image, and then for each tile.

        It runs outside the interpreter's lock, so another thread may `decode` meanwhile.
        """
        if not isinstance(rgb, np.ndarray) or rgb.shape[2:] != (3,) or rgb.dtype != np.uint8:
            got = f"{rgb.shape} {rgb.dtype}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
            raise InputError(f"expected an (H, W, 3) uint8 RGB array, got {got}")
        height, width, _ = rgb.shape
        check_image_size(width, height)
        tiles = tiling.tiles(width, height, self.settings.tile_size)
        return [
            np.copy(self.runtime(part, letterbox_for(*part.shape[1::-1], self.input_size)))
            for part in (rgb, *(rgb[y0:y1, x0:x1] for x0, y0, x1, y1 in tiles))
        ]

    def decode(self, rgb: Array, outputs: list[Array]) -> Fruits:
        """The second half, on what `infer` gave for this image."""
        height, width, _ = rgb.shape
        candidates = self._candidates(outputs[0], width, height)
        if tiles := tiling.tiles(width, height, self.settings.tile_size):
            pairs = zip(outputs[1:], tiles, strict=True)
            candidates = np.concatenate([candidates, *(self._in_tile(rgb, *p) for p in pairs)])
        merged = merge_candidates(candidates, self._min_raw_score)
        if len(merged) and is_grey(rgb):  # a black or white frame is no error: it has no fruit
            raise InputError(NEEDS_COLOUR)
        return self._fruits(self._scored(rgb, merged))

    def with_min_score(self, min_score: float) -> "Detector":
        """The same model on the same runtime, so only one of the two may work at a time."""
        settings = self.settings.updated({"min_score": min_score})
        return Detector(self.runtime, self.card, settings, self.model_hash, self.second_opinion)

    def warm_up(self, *sizes: tuple[int, int]) -> None:
        """Compile for cameras of these (width, height), so that their first frame is not slow.

        With none, for 16:9 and 4:3 cameras.
        """
        for width, height in sizes or ((1280, 720), (1280, 960)):
            self(np.zeros((height, width, 3), np.uint8))

    def _candidates(self, output: Array, width: int, height: int) -> Array:
        """Those that could vote on a fruit, in the pixels of the image that gave `output`."""
        letterbox = letterbox_for(width, height, self.input_size)
        candidates = select(output, output[:, 4] >= VOTING_SCORE_SHARE * self._min_raw_score)
        xs, ys = candidates.T[0:4:2], candidates.T[1:4:2]
        for ends, side, scaled in zip((xs, ys), (width, height), letterbox.scaled, strict=True):
            ends[:] = np.minimum(np.maximum(ends * (side / scaled), 0), side)
        has_area = np.minimum(xs[1] - xs[0], ys[1] - ys[0]) >= 1
        is_usable = has_area & np.isfinite(candidates.sum(axis=1))
        return candidates if is_usable.all() else select(candidates, is_usable)

    def _in_tile(self, rgb: Array, output: Array, tile: tiling.Tile) -> Array:
        """The candidates that lie whole in the tile, in the pixels of `rgb`."""
        (x0, y0, x1, y1), (height, width, _) = tile, rgb.shape
        candidates = self._candidates(output, x1 - x0, y1 - y0)
        candidates[:, :4] += (x0, y0, x0, y0)
        return select(candidates, tiling.is_whole(candidates[:, :4], tile, width, height))

    def _scored(self, rgb: Array, merged: Array) -> Array:
        """With the scores that are published, and still best first."""
        merged[:, 4] = self.card.score_calibration(merged[:, 4])
        if self.second_opinion is None:
            return merged
        scores = self.second_opinion(rgb, merged[:, :4], merged[:, 4])
        stays = (scores == merged[:, 4]) | (scores >= self.settings.min_score)
        merged[:, 4] = scores
        return merged[np.argsort(-scores, kind="stable")[: stays.sum()]]

    def _fruits(self, merged: Array) -> Fruits:
        # A low `min_score` lets in any number of faint guesses, of which the last may be dropped.
        if (
            len(merged) > MAX_FRUIT_PER_FRAME
            and merged[MAX_FRUIT_PER_FRAME, 4] >= DEFAULT_MIN_SCORE
        ):
            count = (merged[:, 4] >= DEFAULT_MIN_SCORE).sum()
            raise InputError(f"{count} fruit are over the limit of {MAX_FRUIT_PER_FRAME} a frame")
        merged, scale = merged[:MAX_FRUIT_PER_FRAME], self.card.scale
        if self.card.architecture.head == "categorical":
            probabilities = merged[:, 5:] / merged[:, 5:].sum(axis=1, keepdims=True)
            alpha, beta = maturity.from_stage_probabilities(probabilities, scale)
        else:
            alpha, beta = self.card.calibration(merged[:, 5], merged[:, 6])
            probabilities = scale.probabilities(alpha, beta)
        return Fruits.in_image(merged[:, :4], merged[:, 4], alpha, beta, probabilities)
