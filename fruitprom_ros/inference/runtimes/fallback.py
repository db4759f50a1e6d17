"""Running on the fastest runtime that works, and saying why the faster ones did not."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from fruitprom_ros.arrays import Array
from fruitprom_ros.errors import InputError
from fruitprom_ros.inference.letterbox import Letterbox
from fruitprom_ros.inference.runtimes import Runtime
from fruitprom_ros.inference.runtimes.probe import Probe, probe_of
from fruitprom_ros.inference.runtimes.stored import StoredNetwork


class Option(NamedTuple):
    label: str
    start: Callable[[], Runtime]


class FallbackRuntime:
    """The first of `options` that starts and passes the model's probe, until that one fails."""

    def __init__(self, model: StoredNetwork, options: Iterable[Option]) -> None:
        self.warnings: list[str] = []
        self._model, self._options = model, list(options)
        self._probe: Probe | None = None
        self._start_next()

    def __call__(self, rgb: Array, letterbox: Letterbox) -> Array:
        while True:
            try:
                return self._runtime(rgb, letterbox)
            except RuntimeError as error:  # such as a GPU with no memory for a new input size
                self._give_up(error)
            del self._runtime  # the next may need its memory
            self._start_next()

    def _start_next(self) -> None:
        while True:
            try:
                self._runtime = self._checked(self._options[0].start())
            except (InputError, ModuleNotFoundError):
                raise  # the model's fault or the installation's, which no runtime can mend
            except Exception as error:  # compilers and drivers raise every kind
                self._give_up(error)
            else:
                self.name = self._runtime.name
                return

    def _checked(self, runtime: Runtime) -> Runtime:
        if len(self._options) > 1:  # the last resort is the probe's own reference
            self._probe = self._probe or probe_of(self._model)
            self._probe.check(runtime)
        return runtime

    def _give_up(self, error: Exception) -> None:
        if len(self._options) == 1:
            raise error
        failed = self._options.pop(0)
        self.warnings.append(
            f"fell back from {failed.label} to {self._options[0].label}: {root_cause(error)}"
        )


def root_cause(error: BaseException) -> str:
    """One line about the first error of a chain, as the later ones are only its consequences."""
    while earlier := error.__cause__ or (not error.__suppress_context__ and error.__context__):
        error = earlier
    text = " ".join(str(error).split())[:400]
    return text if type(error) is RuntimeError else f"{type(error).__name__}: {text}"
