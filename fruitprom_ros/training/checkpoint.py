"""The file from which a training run resumes."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from safetensors.torch import load_file
from torch import Tensor

from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.models.card import read_metadata
from fruitprom_ros.models.storage import save_tensors

FORMAT_VERSION = 2
METADATA_KEY = "fruitprom_checkpoint"
_RENAMED_SINCE_VERSION_1 = {
    r"^objective\.": "criterion.",
    r"^average\.": "ema.",
    r"\.slip_logits$": ".noise_logits",
}


class Checkpoint(NamedTuple):
    step: int
    best: float  # the best validation result so far
    settings: dict[str, Any]  # the recipe, and a hash of the labels
    tensors: dict[str, Tensor]

    def write(self, path: Path) -> None:
        notes = {"step": self.step, "best": self.best, "settings": self.settings}
        content = json.dumps({"format_version": FORMAT_VERSION, **notes})
        save_tensors(path, self.tensors, {METADATA_KEY: content})

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        with blaming(path):
            notes = json.loads(read_metadata(path, METADATA_KEY))
            if notes["format_version"] > FORMAT_VERSION:
                raise InputError("it was written by a newer release; upgrade fruitprom_ros")
        tensors = load_file(path)
        if notes["format_version"] == 1:
            for old, new in _RENAMED_SINCE_VERSION_1.items():
                tensors = {re.sub(old, new, name): value for name, value in tensors.items()}
        return cls(notes["step"], notes["best"], notes["settings"], tensors)
