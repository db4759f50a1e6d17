"""Where what is worked out from a model file is kept for the next start."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import safe_open

from fruitprom_ros.models.card import SECOND_OPINION, ModelCard

VERSION = 3  # raise it when the same model file would give another graph or probe


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fruitprom_ros"


def cached_file(model: Path, ending: str) -> Path:
    """Named for the network alone, so that a recalibrated model need not compile again."""
    card = ModelCard.read(model)
    digest = hashlib.sha256(repr((card.architecture, card.int8_ranges)).encode())
    with safe_open(model, "numpy") as file:
        for name in sorted(set(file.keys()) - {SECOND_OPINION}):
            digest.update(file.get_tensor(name).tobytes())
    return folder() / f"{digest.hexdigest()[:16]}-{VERSION}-{ending}"


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a path to write in its place. Files that are written beside that one come along.

    Two nodes may start at once, and neither must see the other's half-written files.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        yield Path(scratch, path.name)
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == path.name):
            with file.open("rb") as written:  # robots are switched off at the wall
                os.fsync(written.fileno())
            file.replace(path.with_name(file.name))
