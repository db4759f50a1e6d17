"""The two networks in a model file, as the runtimes need them.

Imports are late, since the CPU runtime must start without torch.
"""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import safe_open

from fruitprom_ros.arrays import Array
from fruitprom_ros.inference.cut_outs import strip_of
from fruitprom_ros.inference.letterbox import Letterbox, letterbox_for
from fruitprom_ros.models.card import SECOND_OPINION, ModelCard

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class StoredNetwork(ABC):
    path: Path

    @property
    @abstractmethod
    def has_int8(self) -> bool: ...

    @property
    @abstractmethod
    def digest(self) -> str:
        """Of this network alone, so that a recalibrated model need not compile again."""

    @abstractmethod
    def letterbox(self, rgb: Array) -> Letterbox:
        """How it takes that picture, at its own input size."""

    @abstractmethod
    def load(self) -> "nn.Module": ...

    @abstractmethod
    def in_int8(self, network: "nn.Module") -> "nn.Module":
        """A copy of what `load` gave."""


class StoredDetector(StoredNetwork):
    @cached_property
    def card(self) -> ModelCard:
        return ModelCard.read(self.path)

    @property
    def has_int8(self) -> bool:
        return bool(self.card.int8_ranges)

    @cached_property
    def digest(self) -> str:
        shape = self.card.architecture, self.card.int8_ranges
        return _digest(self.path, shape, of_second_opinion=False)

    def letterbox(self, rgb: Array) -> Letterbox:
        return letterbox_for(*rgb.shape[1::-1], self.card.architecture.input_size)

    def load(self) -> "nn.Module":
        from fruitprom_ros.models.storage import load_model

        return load_model(self.path)[0]

    def in_int8(self, network: "nn.Module") -> "nn.Module":
        from fruitprom_ros.models.quantisation import quantised

        return quantised(network, self.card.int8_ranges)


class StoredSecondOpinion(StoredNetwork):
    has_int8 = True  # it is tuned for that

    @cached_property
    def digest(self) -> str:
        return _digest(self.path, (), of_second_opinion=True)

    def letterbox(self, rgb: Array) -> Letterbox:
        return strip_of([rgb])[1]

    def load(self) -> "nn.Module":
        from fruitprom_ros.models.storage import load_second_opinion

        return load_second_opinion(self.path)

    def in_int8(self, network: "nn.Module") -> "nn.Module":
        from fruitprom_ros.models.quantisation import quantised

        return quantised(network, network.int8_ranges)  # type: ignore[arg-type]


def _digest(path: Path, shape: tuple[object, ...], of_second_opinion: bool) -> str:
    digest = hashlib.sha256(repr(shape).encode())
    with safe_open(path, "numpy") as file:
        for name in sorted(file.keys()):
            if name.startswith(SECOND_OPINION) == of_second_opinion:
                digest.update(file.get_tensor(name).tobytes())
    return digest.hexdigest()[:16]
