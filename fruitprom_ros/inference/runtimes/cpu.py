"""The compiled CPU runtime: OpenVINO, built from the model file on first use and cached."""

import os
import subprocess
import sys
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from fruitprom_ros.arrays import Array
from fruitprom_ros.errors import InputError
from fruitprom_ros.inference.letterbox import Letterbox
from fruitprom_ros.inference.runtimes import MAX_INPUT_SIZES, cache
from fruitprom_ros.inference.runtimes.openvino_import import openvino
from fruitprom_ros.inference.runtimes.stored import StoredNetwork

BAD_MODEL = 3  # the exit status of `conversion` when no runtime could load the model


class CpuRuntime:
    def __init__(self, model: StoredNetwork, int8: bool, threads: int = 0) -> None:
        precision, core = "int8" if int8 else "float32", openvino.Core()
        self.name = f"OpenVINO CPU {precision}"
        path = cache.cached_file(model, f"{precision}-{openvino.__version__.split('-')[0]}.xml")
        try:
            graph = core.read_model(path)
        except RuntimeError:  # not there yet, or cut short by a power loss
            graph = None
        if graph is None:
            _convert(model, precision, path)
            graph = core.read_model(path)
        # Not a bound method, whose cycle would keep a swapped-out model in memory.
        self._request = lru_cache(MAX_INPUT_SIZES)(partial(_compile, core, graph, threads))

    def __call__(self, rgb: Array, letterbox: Letterbox) -> Array:
        request, canvas, candidates = self._request(letterbox.padded)
        letterbox.draw(rgb, canvas)
        request.infer(share_outputs=True)
        return candidates.data


def _compile(core: Any, graph: Any, threads: int, size: tuple[int, int]) -> tuple[Any, Array, Any]:
    """Fixed shapes run much faster than free ones, so each input size gets its own."""
    graph = graph.clone()
    graph.reshape([1, size[1], size[0], 3])
    options = {
        "INFERENCE_PRECISION_HINT": "f32",  # bf16 and fp16 would blur the boxes' corners
        "ENABLE_CPU_PINNING": False,  # a robot's cores are shared
        "INFERENCE_NUM_THREADS": threads,
        "CACHE_DIR": str(cache.folder()),  # a restart then takes a quarter of the time
    }
    request = core.compile_model(graph, "CPU", options).create_infer_request()
    return request, request.get_input_tensor().data, request.get_output_tensor()


def _convert(model: StoredNetwork, precision: str, destination: Path) -> None:
    """In a child process, so that torch never weighs on this one."""
    log = destination.with_suffix(".log")
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        log.touch()
    except OSError as error:
        folder = f"the cache folder {log.parent} (set by XDG_CACHE_HOME)"
        raise RuntimeError(f"cannot write to {folder}: {error.strerror}") from None
    module = "fruitprom_ros.inference.runtimes.conversion"
    with log.open("w") as details:
        child = subprocess.run(
            [
                sys.executable,
                "-m",
                module,
                type(model).__name__,
                model.path,
                precision,
                destination,
            ],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdout=subprocess.PIPE,
            stderr=details,
            text=True,
            check=False,
        )
    cause = (child.stdout.strip() or f"exit status {child.returncode}").splitlines()[-1]
    if child.returncode == BAD_MODEL:
        raise InputError(cause)
    if child.returncode:
        raise RuntimeError(f"the model did not compile (details are in {log}): {cause}")
