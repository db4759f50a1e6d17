"""One of the two networks in a model file, as the runtimes need it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import safe_open

from fruitprom_ros.models.card import SECOND_OPINION, ModelCard

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class StoredNetwork:
    path: Path
    is_second_opinion: bool = False

    @cached_property
    def card(self) -> ModelCard:
        return ModelCard.read(self.path)

    @property
    def has_int8(self) -> bool:
        """A second opinion follows its detector, as it saves little time beside a float one."""
        return bool(self.card.int8_ranges)

    @cached_property
    def digest(self) -> str:
        """Of this network alone, so that a recalibrated model need not compile again."""
        shape = () if self.is_second_opinion else (self.card.architecture, self.card.int8_ranges)
        digest = hashlib.sha256(repr(shape).encode())
        with safe_open(self.path, "numpy") as file:
            for name in sorted(file.keys()):
                if name.startswith(SECOND_OPINION) == self.is_second_opinion:
                    digest.update(file.get_tensor(name).tobytes())
        return digest.hexdigest()[:16]

    def load(self, int8: bool = False) -> "nn.Module":
        """Imports are late, since the CPU runtime must start without torch."""
        from fruitprom_ros.models.quantisation import quantised
        from fruitprom_ros.models.storage import load_model, load_second_opinion

        if self.is_second_opinion:
            opinion = load_second_opinion(self.path)
            return quantised(opinion, opinion.int8_ranges) if int8 else opinion
        network, card = load_model(self.path)
        return quantised(network, card.int8_ranges) if int8 else network
