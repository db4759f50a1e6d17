"""A model as ONNX, for TensorRT and other runtimes."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from fruitprom_ros.errors import InputError
from fruitprom_ros.inference.letterbox import letterbox_for
from fruitprom_ros.inference.runtimes.graph import Graph
from fruitprom_ros.inference.runtimes.openvino_import import openvino
from fruitprom_ros.inference.runtimes.probe import probe_picture
from fruitprom_ros.models.quantisation import fold_batch_norms
from fruitprom_ros.models.storage import load_model

OPSET = 18  # the oldest that torch's exporter writes, for the TensorRT of older JetPacks
SCORE_TOLERANCE = 2e-3


def export_onnx(
    model: Path, destination: Path, camera_size: tuple[int, int]
) -> tuple[tuple[int, int], float]:
    """Write the graph for a camera of (width, height), with the model's card as its metadata.

    Returns the graph's input (width, height), and the largest difference from torch's scores.
    """
    network, card = load_model(model)
    graph = Graph(fold_batch_norms(network))  # torch 2.6 cannot export a batch norm
    letterbox = letterbox_for(*camera_size, card.architecture.input_size)
    image = letterbox.draw(probe_picture(), letterbox.blank()).astype(np.float32)
    with torch.no_grad():
        expected = graph(torch.from_numpy(image)).numpy()
    exported = _to_onnx(graph, torch.from_numpy(image))
    onnx.helper.set_model_props(exported, card.to_metadata())
    content = exported.SerializeToString()

    core = openvino.Core()
    run = core.compile_model(core.read_model(content), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    difference = float(np.abs(np.sort(run(image)[0][:, 4]) - np.sort(expected[:, 4])).max())
    if not difference <= SCORE_TOLERANCE:
        raise InputError(f"the ONNX graph's scores differ from torch's by {difference:.2g}")
    destination.write_bytes(content)
    return letterbox.padded, difference


@torch.no_grad()
def _to_onnx(network: nn.Module, image: Tensor) -> onnx.ModelProto:
    program = torch.onnx.export(
        network,
        (image,),
        input_names=["image"],
        output_names=["candidates"],
        opset_version=OPSET,
        dynamo=True,
        verbose=False,
    )
    assert program
    exported: onnx.ModelProto = program.model_proto
    for node in exported.graph.node:
        node.ClearField("metadata_props")  # stack traces, with this computer's paths
    return exported
