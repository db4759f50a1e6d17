"""Where what is worked out from a model file is kept for the next start."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fruitprom_ros.inference.runtimes.stored import StoredNetwork

VERSION = 4  # raise it when the same model file would give another graph or probe


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fruitprom_ros"


def cached_file(model: StoredNetwork, ending: str) -> Path:
    return folder() / f"{model.digest}-{VERSION}-{ending}"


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
