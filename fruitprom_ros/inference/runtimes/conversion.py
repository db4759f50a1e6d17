"""A stored network to an OpenVINO graph.

`cpu` runs this as a program: StoredDetector|StoredSecondOpinion MODEL PRECISION GRAPH.xml.
"""

import operator
import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from fruitprom_ros.errors import one_line_errors
from fruitprom_ros.inference.runtimes import cache, stored
from fruitprom_ros.inference.runtimes.cpu import BAD_MODEL
from fruitprom_ros.inference.runtimes.fallback import root_cause
from fruitprom_ros.inference.runtimes.graph import Graph
from fruitprom_ros.inference.runtimes.openvino_import import openvino
from fruitprom_ros.inference.runtimes.probe import probe_of
from fruitprom_ros.models.card import STRIDE
from fruitprom_ros.models.second_opinion import SecondOpinionNetwork

# Arithmetic on free sizes, which OpenVINO knows only by its name for tensors.
_TENSOR_OPERATIONS = {
    torch.sym_min: torch.ops.aten.minimum.default,
    torch.sym_float: torch.ops.aten.clone.default,
    operator.truediv: torch.ops.aten.div.Tensor,
}


# torch cannot export these two with free shapes unless it is told what they return.
@torch.library.register_fake("aten::fake_quantize_per_tensor_affine_cachemask")
@torch.library.register_fake("aten::fake_quantize_per_channel_affine_cachemask")
def _same_shape(inputs: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    return torch.empty_like(inputs), torch.empty_like(inputs, dtype=torch.bool)


class _SplitsAsGathers(TorchFunctionMode):
    """OpenVINO cannot read a split into free sizes, which deformable attention makes."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not Tensor.split or not isinstance(args[1], list):
            return func(*args, **kwargs or {})
        (whole, sizes), axis = args, kwargs["dim"]
        return [
            whole.index_select(axis, torch.arange(size) + sum(sizes[:index]))
            for index, size in enumerate(sizes)
        ]


def convert(network: nn.Module, destination: Path) -> None:
    """Write a graph that takes any number of pictures, or sides that are multiples of STRIDE."""
    rows, columns = (torch.export.Dim(name, min=2, max=128) for name in ("y", "x"))
    if isinstance(network, SecondOpinionNetwork):
        size, free = (4 * network.side, network.side), {1: network.side * rows}
    else:
        size, free = (384, 640), {1: STRIDE * rows, 2: STRIDE * columns}
    example = torch.zeros(1, *size, 3, dtype=torch.uint8)
    with torch.no_grad(), _SplitsAsGathers():
        program = torch.export.export(
            Graph(network), (example,), dynamic_shapes=[free], strict=False
        )
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            node.target = _TENSOR_OPERATIONS.get(node.target, node.target)
    with cache.writing(destination) as file:
        openvino.save_model(openvino.convert_model(program), file, compress_to_fp16=False)


def main(model: stored.StoredNetwork, precision: str, destination: Path) -> None:
    """A failure's cause is the last line of standard output."""
    try:
        with one_line_errors():
            network = model.load()
    except SystemExit as refusal:
        print(str(refusal).removeprefix("error: "))
        sys.exit(BAD_MODEL)
    try:
        probe_of(model)  # into the cache, while torch is loaded
        convert(model.in_int8(network) if precision == "int8" else network, destination)
    except Exception as error:
        print(root_cause(error))
        raise


if __name__ == "__main__":
    kind, path, precision, destination = sys.argv[1:]
    main(getattr(stored, kind)(Path(path)), precision, Path(destination))
