"""FruitProm beside Ultralytics' nano models, in one run: `make bench-peers`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import onnxruntime
import torch
import typer
from torch.optim.swa_utils import update_bn
from yolo import MODELS, VERSION, yolo

from fruitprom_ros.cli.options import Model, load_detector, out, print_table
from fruitprom_ros.inference.letterbox import letterbox_for
from fruitprom_ros.inference.runtimes import cache
from fruitprom_ros.inference.runtimes.openvino_import import openvino
from fruitprom_ros.simulation.benchmark import bench_frame, race

CAMERA = (1280, 720)
FRUIT_COUNTS = (10, 50)
DOUBTS = 4  # a real photograph often has more
ISA_CAP = os.environ.get("ONEDNN_MAX_CPU_ISA")


def export_peer(network: torch.nn.Module, pixels: np.ndarray, onnx: Path) -> None:
    """Write the ONNX file, and beside it an OpenVINO graph in INT8."""
    import nncf  # only once OpenVINO's usage reporting is off

    example = (torch.from_numpy(pixels),)
    torch.onnx.export(network, example, onnx, dynamo=True, external_data=False, verbose=False)
    int8 = nncf.quantize(
        openvino.Core().read_model(onnx),
        nncf.Dataset([pixels]),
        subset_size=1,
        preset=nncf.QuantizationPreset.MIXED,
    )
    openvino.save_model(int8, onnx.with_suffix(".xml"))


def peer_networks(name: str, pixels: np.ndarray) -> dict[str, Callable[[], object]]:
    """Each runtime at its own default precision. None includes resizing or decoding."""
    network = yolo(name).model
    update_bn([torch.from_numpy(pixels)], network)  # or random layers fade to slow, tiny numbers
    network.fuse(verbose=False)
    network.model[-1].export, network.model[-1].format = True, "onnx"
    onnx = cache.folder() / f"{name}-{VERSION}.onnx"
    if not onnx.exists():
        with cache.writing(onnx) as draft:
            export_peer(network, pixels, draft)

    jobs = {f"{name} torch": partial(network, torch.from_numpy(pixels))}
    if not ISA_CAP:  # which ONNX Runtime would not obey
        session = onnxruntime.InferenceSession(onnx)
        feed = {session.get_inputs()[0].name: pixels}
        jobs[f"{name} ONNX Runtime"] = partial(session.run, None, feed)
    options = {"INFERENCE_PRECISION_HINT": "f32"} if ISA_CAP else {}  # as it would with no bf16
    for label, file in (("OpenVINO", onnx), ("OpenVINO INT8", onnx.with_suffix(".xml"))):
        request = openvino.Core().compile_model(file, "CPU", options).create_infer_request()
        request.get_input_tensor().data[:] = pixels
        jobs[f"{name} {label}"] = partial(request.infer, share_outputs=True)
    return jobs


@torch.no_grad()
def compare_in_process(model: str, seconds: float) -> None:
    letterbox = letterbox_for(*CAMERA, 640)
    image = letterbox.draw(bench_frame(*CAMERA, 50).rgb, letterbox.blank())
    pixels = np.ascontiguousarray(image.transpose(0, 3, 1, 2), np.float32) / 255
    peers = {label: job for name in MODELS for label, job in peer_networks(name, pixels).items()}
    detector = load_detector(model, device="cpu")
    frames = [bench_frame(*CAMERA, count).rgb for count in FRUIT_COUNTS]
    ours = {
        f"Detector, {count} fruit ({len(detector(rgb))} found)": partial(detector, rgb)
        for count, rgb in zip(FRUIT_COUNTS, frames, strict=True)
    }
    if opinion := detector.second_opinion:  # so few rendered fruit seldom need one
        boxes, scores = detector(frames[0]).boxes[:DOUBTS], np.full(DOUBTS, 0.7)
        ours[f"Detector, {FRUIT_COUNTS[0]} fruit and {DOUBTS} second opinions"] = lambda: (
            detector(frames[0]),
            opinion(frames[0], boxes, scores[: len(boxes)]),
        )
    times = {name: each["median_ms"] for name, each in race(peers | ours, seconds).items()}
    fastest_peer = min(times[name] for name in peers)
    out.print(f"{model} on {detector.runtime.name}" + (f", capped at {ISA_CAP}" if ISA_CAP else ""))
    print_table(
        ["From 1280x720; peers are the network alone", "median ms", "times the fastest peer"],
        *([name, ms, fastest_peer / ms] for name, ms in times.items()),
    )


def main(
    model: Model = "tomato",
    seconds: Annotated[float, typer.Option(help="To time each network for.")] = 3.0,
    nodes: Annotated[bool, typer.Option(help="Also time nodes over DDS, which needs ROS.")] = True,
) -> None:
    compare_in_process(model, seconds)
    if nodes:
        from peer_nodes import compare_nodes

        compare_nodes(model)


if __name__ == "__main__":
    typer.run(main)
