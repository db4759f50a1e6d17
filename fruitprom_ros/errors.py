"""The one exception that the shells show to users as a line, with no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, message or setting cannot be used. The text names the cause."""


@contextmanager
def blaming(subject: object, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's `errors` into a one-line InputError about `subject`, usually a path."""
    try:
        yield
    except (InputError, *errors) as error:
        cause = f"missing {error}" if isinstance(error, KeyError) else str(error)
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        raise InputError(f"{subject}: {' '.join(cause.split())}") from error
