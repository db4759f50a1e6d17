"""Which runtimes to try on this computer, fastest first.

Imports are late, since the CPU runtime must start without torch.
"""

import ctypes
import platform
from collections.abc import Iterator
from functools import partial

from fruitprom_ros.errors import InputError
from fruitprom_ros.inference.runtimes import Runtime
from fruitprom_ros.inference.runtimes.fallback import FallbackRuntime, Option, root_cause
from fruitprom_ros.inference.runtimes.stored import StoredNetwork

_NO_GPU = (34, 100)  # CUDA_ERROR_STUB_LIBRARY, CUDA_ERROR_NO_DEVICE


def start_runtime(
    model: StoredNetwork, device: str, reduced: bool, threads: int
) -> FallbackRuntime:
    """`reduced` allows fp16 and INT8. The rest are as in DetectorSettings."""
    options: list[Option] = []
    warnings = []
    if device not in ("cpu", "eager"):
        gpu = "cuda" if device == "auto" else device
        problem = _gpu_problem(gpu) if _has_gpu() else None
        if problem == "":
            options += _gpu_options(model, gpu, reduced)
        elif device != "auto":
            raise InputError(f"device {device}: {problem or 'found no NVIDIA GPU'}")
        elif problem:
            warnings.append(f"fell back from the GPU to the CPU: {problem}")
    if device != "eager":
        options += _cpu_options(model, reduced, threads)
    runtime = FallbackRuntime(model, [*options, Option("eager torch", partial(_eager, model))])
    runtime.warnings[:0] = warnings
    return runtime


def _gpu_options(model: StoredNetwork, device: str, half: bool) -> Iterator[Option]:
    from fruitprom_ros.inference.runtimes.cuda import CudaRuntime

    def start(half: bool, captured: bool) -> Runtime:
        return CudaRuntime(model.load(), device, half, captured)

    yield Option("CUDA graphs", partial(start, half, captured=True))
    if half:
        yield Option("plain CUDA fp16", partial(start, half=True, captured=False))
    yield Option("plain CUDA float32", partial(start, half=False, captured=False))


def _cpu_options(model: StoredNetwork, int8: bool, threads: int) -> Iterator[Option]:
    def start(int8: bool) -> Runtime:
        try:
            from fruitprom_ros.inference.runtimes.cpu import CpuRuntime
        except ImportError as error:
            raise RuntimeError("OpenVINO does not import") from error
        return CpuRuntime(model, int8, threads)

    # On ARM, OpenVINO emulates most INT8 convolutions in float, which is slower than float alone.
    if int8 and model.has_int8 and platform.machine() in ("x86_64", "AMD64"):
        yield Option("OpenVINO int8", partial(start, int8=True))
    yield Option("OpenVINO float32", partial(start, int8=False))


def _eager(model: StoredNetwork) -> Runtime:
    from fruitprom_ros.inference.runtimes.eager import EagerRuntime

    return EagerRuntime(model.load())


def _has_gpu() -> bool:
    """Ask the driver first: importing torch to hear "no" costs seconds, and much memory."""
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) not in _NO_GPU
    except OSError:
        return False


def _gpu_problem(device: str) -> str:
    """Why torch cannot use that GPU, such as a driver too old for it. Empty if it can."""
    import torch

    try:
        torch.cuda.init()
    except (RuntimeError, AssertionError) as error:  # the second is from a torch with no CUDA
        return f"torch {torch.__version__} cannot use the GPU: {root_cause(error)}"
    count = torch.cuda.device_count()
    return "" if (torch.device(device).index or 0) < count else f"there are {count} GPUs"
