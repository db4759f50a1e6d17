"""The one exception that the shells show to users as a line, with no traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_EXTRA_OF = {
    **dict.fromkeys(
        ["faster_coco_eval", "jinja2", "matplotlib", "mcap", "rosbags", "zstandard"], "replay"
    ),
    **dict.fromkeys(["accelerate", "tensorboard"], "train"),
    "transformers": "rtdetr",
    "onnx": "export",
}


class InputError(ValueError):
    """A file, message or setting cannot be used. The text names the cause."""


@contextmanager
def blaming(subject: object, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's `errors` into a one-line InputError about `subject`, usually a path."""
    caught: tuple[type[Exception], ...] = (InputError, *errors)
    try:
        yield
    except caught as error:
        cause = f"missing {error}" if isinstance(error, KeyError) else str(error)
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        raise InputError(f"{subject}: {' '.join(cause.split())}") from error


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Exit with a line, and no traceback, for what the user can put right."""
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except ModuleNotFoundError as error:
        if not (extra := _EXTRA_OF.get(str(error.name).partition(".")[0])):
            raise
        sys.exit(f"error: this needs the {extra} extra: pip install 'fruitprom_ros[{extra}]'")
