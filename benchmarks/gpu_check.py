"""Checks the GPU runtime and mixed-precision training, with no ROS and no network.

`gpu_check.py` runs every check, each in a process of its own, and `gpu_check.py NAME...` runs some.
"""

import importlib.util
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from fruitprom_ros.evaluation.metrics.matching import match_boxes
from fruitprom_ros.inference import Detector
from fruitprom_ros.inference.letterbox import letterbox_for
from fruitprom_ros.inference.runtimes import MAX_INPUT_SIZES
from fruitprom_ros.inference.runtimes.graph import Graph
from fruitprom_ros.inference.runtimes.probe import probe_of
from fruitprom_ros.inference.runtimes.stored import StoredDetector, StoredSecondOpinion
from fruitprom_ros.models.card import BUNDLED, find_model
from fruitprom_ros.simulation.benchmark import bench_frame, race

SECONDS_A_CHECK = 75
RGB = bench_frame(1280, 720, 50).rgb


def on_gpu(model: str | Path = "tomato", **settings: object) -> Detector:
    detector = Detector.load(model, device="cuda", **settings)
    assert not detector.warnings, detector.warnings
    return detector


def assert_agrees(detector: Detector, rgb: np.ndarray = RGB) -> None:
    model = detector.settings.model
    expected, found = Detector.load(model, device="eager")(rgb), detector(rgb)
    assert detector.second_opinion
    stored = StoredSecondOpinion(find_model(model))
    assert probe_of(stored).agreement(detector.second_opinion.runtime) == 1
    expected = expected[expected.scores > 0.5]
    rows, columns = match_boxes(expected.boxes, found.boxes)
    pixels = np.abs(expected.boxes[rows] - found.boxes[columns]).max(initial=0)
    maturity = np.abs(expected.mean[rows] - found.mean[columns]).max(initial=0)
    probe = probe_of(StoredDetector(find_model(model))).agreement(detector.runtime)
    print(
        f"{model} on {detector.runtime.name}: {len(rows)} of {len(expected)} fruit, within "
        f"{pixels:.2f} px and {maturity:.4f} of maturity; {probe:.0%} of the probe"
    )
    assert len(rows) == len(expected) and pixels < 3 and maturity < 0.02


def agreement(model: str) -> None:
    """The model is captured as a CUDA graph, and answers as float torch does on the CPU."""
    for precision in ("auto", "float32"):
        assert_agrees(detector := on_gpu(model, precision=precision))
        assert not detector.warnings, detector.warnings


def live_swap() -> None:
    """Models load, capture and go while two other threads infer and capture."""
    done = threading.Event()

    def infer(detector: Detector, heights: range) -> int:
        expected, frames = detector(RGB), 0
        while not done.is_set():
            detector(RGB[: heights[frames % len(heights)]])
            assert np.allclose(detector(RGB).boxes, expected.boxes, atol=0.5)
            frames += 1
        assert not detector.warnings, detector.warnings
        return frames

    more_than_are_kept = range(80, 80 + 64 * (MAX_INPUT_SIZES + 1), 64)
    with ThreadPoolExecutor() as pool:
        workers = [
            pool.submit(infer, on_gpu(), heights)
            for heights in (range(720, 721), more_than_are_kept)
        ]
        try:
            for model in ("tomato", "tomato-rtdetr") * 2:
                (detector := on_gpu(model)).warm_up()
                assert not detector.warnings, detector.warnings
        finally:
            done.set()
        frames = [each.result() for each in workers]
    print(f"the threads inferred {frames} times meanwhile")
    assert min(frames) > MAX_INPUT_SIZES
    assert_agrees(detector)


def memory() -> None:
    """A swapped-out model's memory is freed at once, with no help from the garbage collector."""
    held = []
    for _ in range(8):
        (detector := on_gpu()).warm_up()
        held.append(torch.cuda.memory_reserved() / 1e6)
    in_use = torch.cuda.memory_allocated() / 1e6
    del detector
    left, left_in_use = torch.cuda.memory_reserved() / 1e6, torch.cuda.memory_allocated() / 1e6
    print(f"MB reserved after each swap: {np.round(held)}, and with no model: {left:.0f}")
    print(f"MB in use with a model: {in_use:.1f}, and with none: {left_in_use:.1f}")
    assert held[-1] <= 1.1 * max(held[:3]) and left < held[-1] and left_in_use < in_use


def first_frame() -> None:
    """After the warm-up, no common camera's first frame needs a capture."""
    detector = on_gpu()
    detector.warm_up()
    detector.warm_up((1280, 800))
    with mock.patch.object(torch.cuda, "CUDAGraph", side_effect=RuntimeError("captured again")):
        for size in [(1280, 720), (848, 480), (640, 480), (1920, 1080), (1280, 800)]:
            rgb, start = np.resize(RGB, (size[1], size[0], 3)), time.perf_counter()
            detector(rgb)
            print(f"first frame of {size}: {1000 * (time.perf_counter() - start):.1f} ms")
    assert not detector.warnings, detector.warnings


def failed_capture() -> None:
    """A network that CUDA refuses to capture still runs on the GPU, and the next one captures."""
    forward = Graph.forward

    def waiting_for_the_gpu(graph: Graph, image: torch.Tensor) -> torch.Tensor:
        image.sum().item()
        return forward(graph, image)

    with mock.patch.object(Graph, "forward", waiting_for_the_gpu):
        detector = Detector.load(device="cuda")
    print(*detector.warnings, sep="\n")
    assert len(detector.warnings) == 1 and "without CUDA graphs" in detector.runtime.name
    assert_agrees(detector)
    assert_agrees(on_gpu())


def out_of_memory() -> None:
    """With the GPU full, a new input size and a new model both end up on the CPU."""
    running = on_gpu()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    running.runtime(RGB, letterbox_for(1280, 720, 4096))
    for detector in (running, Detector.load(device="auto", input_size=4096)):
        detector.warm_up((1280, 720))
        print(*(line[:150] for line in detector.warnings), sep="\n")
        assert "out of memory" in detector.warnings[0]
        assert torch.cuda.get_device_name() not in detector.runtime.name
    assert len(running(RGB)) >= 45


def training(network: str) -> None:
    """The loss falls, in mixed precision."""
    from fruitprom_ros.training.augment.crops import Crops
    from fruitprom_ros.training.augment.sources import Sources
    from fruitprom_ros.training.recipe import Recipe
    from fruitprom_ros.training.rendered import rendered_dataset
    from fruitprom_ros.training.starting import starting_point
    from fruitprom_ros.training.trainer import Trainer, make_accelerator

    recipe = Recipe(network, start_from="random", steps=60, batch_size=8)
    trainer = Trainer(starting_point(recipe)[0], recipe, make_accelerator("auto"))
    with tempfile.TemporaryDirectory() as folder:
        crops = Crops(recipe, Sources(recipe, [rendered_dataset(Path(folder), 16, recipe.scale)]))
        losses = [float(sum(each)) for each in trainer.steps(crops)]
    print(f"in {trainer.accelerator.mixed_precision}, from {losses[0]:.2f} to {losses[-1]:.2f}")
    assert np.mean(losses[-5:]) < np.mean(losses[:5])


def finishing() -> None:
    """The end of a run: calibration, the INT8 check and the second opinion's training."""
    from fruitprom_ros.calibration.finishing import finish
    from fruitprom_ros.models.storage import load_model, load_second_opinion
    from fruitprom_ros.training.rendered import rendered_dataset
    from fruitprom_ros.training.second_opinion_fitting import fit_head, tune

    network, card = load_model(model := find_model("tomato"))
    with tempfile.TemporaryDirectory() as folder:
        rows = [rendered_dataset(Path(folder), 8, card.scale)]
        assert finish(network.cuda(), card, rows, rows, 0.1, print).thresholds
    opinion = load_second_opinion(model).cuda()
    pictures = torch.randint(128, (64, opinion.side, opinion.side, 3), dtype=torch.uint8)
    pictures[::2] += 127  # the bright ones are the fruit
    fit_head(opinion, [pictures] * 4)
    tune(opinion, [pictures] * 60, 60)  # enough for its batch norm to catch up
    log_odds = Graph(opinion)(pictures.cuda().flatten(0, 1)[None])
    assert log_odds[::2].min() > 0 > log_odds[1::2].max()


def speed() -> None:
    """Each side gets a 1280x720 frame and gives boxes. The R50 networks have random weights."""
    from transformers import RTDetrImageProcessor, RTDetrV2Config, RTDetrV2ForObjectDetection

    from fruitprom_ros.inference import DetectorSettings
    from fruitprom_ros.inference.runtimes.cuda import CudaRuntime
    from fruitprom_ros.training.recipe import Recipe
    from fruitprom_ros.training.starting import starting_point

    network, card = starting_point(Recipe("rtdetr-r50", "v2", start_from="random"))
    ours = Detector(CudaRuntime(network, "cuda", True, True), card, DetectorSettings())
    processor = RTDetrImageProcessor(size={"height": 384, "width": 640})
    stock = RTDetrV2ForObjectDetection(RTDetrV2Config(num_labels=3)).cuda().half().eval()

    @torch.inference_mode()
    def run_stock() -> object:
        pixels = processor(RGB, return_tensors="pt", device="cuda").pixel_values.cuda().half()
        found = processor.post_process_object_detection(stock(pixels), target_sizes=[RGB.shape[:2]])
        return found[0]["boxes"].cpu()

    jobs = {model: partial(on_gpu(model), RGB) for model in ("tomato", "tomato-rtdetr")}
    jobs |= {"our RT-DETRv2-R50": partial(ours, RGB), "transformers' RT-DETRv2-R50": run_stock}
    if importlib.util.find_spec("ultralytics"):
        from yolo import MODELS, yolo

        jobs |= {
            name: partial(yolo(name).predict, RGB, half=True, device="cuda", verbose=False)
            for name in MODELS
        }
    else:
        print("Ultralytics was not timed: `make bench-peers` installs it.")
    for name, times in race(jobs, seconds=1).items():
        print(f"{name}: median {times['median_ms']:.2f} ms, p99 {times['p99_ms']:.2f} ms")


CHECKS = {
    **{
        f"agreement:{file.stem}": partial(agreement, file.stem)
        for file in sorted(BUNDLED.glob("*"))
    },
    **{
        check.__name__: check
        for check in (live_swap, memory, first_frame, failed_capture, out_of_memory, finishing)
    },
    **{f"training:{network}": partial(training, network) for network in ("dense", "rtdetr-small")},
    "speed": speed,
}


def passes(name: str) -> bool:
    """A CUDA error spoils its whole process, so each check has its own."""
    start, command = time.monotonic(), ["timeout", str(SECONDS_A_CHECK), sys.executable, "-u"]
    child = subprocess.run(
        [*command, __file__, name], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    verdict = f"FAILED with status {child.returncode}" if child.returncode else "passed"
    print(f"== {name}: {verdict} in {time.monotonic() - start:.0f} s\n{child.stdout}", flush=True)
    return not child.returncode


def main(names: list[str]) -> None:
    if unknown := set(names) - set(CHECKS):
        sys.exit(f"error: no check {', '.join(unknown)}; there are {', '.join(CHECKS)}")
    if not torch.cuda.is_available():
        sys.exit(f"error: torch {torch.__version__} finds no NVIDIA GPU that it can use")
    if len(names) == 1:
        torch.set_num_threads(2)  # since several checks run at once
        return CHECKS[names[0]]()
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}", flush=True)
    names = names or list(CHECKS)
    with ThreadPoolExecutor(max(1, torch.get_num_threads() * 3 // 4)) as pool:
        passed = list(pool.map(passes, [name for name in names if name != "speed"]))
    if "speed" in names:  # with the GPU to itself
        passed.append(passes("speed"))
    sys.exit(0 if all(passed) else f"{passed.count(False)} of {len(passed)} checks failed.")


if __name__ == "__main__":
    main(sys.argv[1:])
