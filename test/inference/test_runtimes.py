"""Choosing a runtime, catching a broken one, and the cache."""

import gc
import itertools
import os
import platform
import re
import shutil
import subprocess
import sys
import weakref
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support.scenes import wall_frame

from fruitprom_ros.errors import InputError
from fruitprom_ros.inference import Detector, DetectorSettings
from fruitprom_ros.inference.letterbox import letterbox_for
from fruitprom_ros.inference.runtimes import cache, choice
from fruitprom_ros.inference.runtimes.cpu import CpuRuntime
from fruitprom_ros.inference.runtimes.eager import EagerRuntime
from fruitprom_ros.inference.runtimes.fallback import FallbackRuntime, Option
from fruitprom_ros.inference.runtimes.probe import DetectorProbe
from fruitprom_ros.inference.runtimes.stored import StoredDetector, StoredSecondOpinion
from fruitprom_ros.models.card import BUNDLED, find_model
from fruitprom_ros.models.storage import load_model, save_model
from fruitprom_ros.planning import PlannerSettings

TOMATO = find_model("tomato")
OTHER_MODELS = sorted({file.stem for file in BUNDLED.glob("*")} - {"tomato", "tomato-rtdetr"})
FAULTS = {
    "blind": lambda run, rgb: run(rgb) * [1, 1, 1, 1, 0, 1, 1],
    "fruit everywhere": lambda run, rgb: np.maximum(run(rgb), [-99, -99, 0, 0, 0.9, 0, 0]),
    "shifted boxes": lambda run, rgb: run(rgb) + np.array([16, 0, 16, 0, 0, 0, 0]),
    "ripe for green": lambda run, rgb: run(rgb)[:, [0, 1, 2, 3, 4, 6, 5]],
    "overconfident": lambda run, rgb: run(rgb) * [1, 1, 1, 1, 1, 3, 3],
    "blue for red": lambda run, rgb: run(rgb[..., ::-1]),
    "NaN": lambda run, rgb: run(rgb) * np.nan,
    "no answer": lambda run, rgb: run(rgb)[:0],
}


def firm_fruit(detector):
    return (detector(wall_frame().rgb).scores >= PlannerSettings.confirm_score).sum()


@pytest.fixture
def own_cache(detector, tmp_path, monkeypatch):
    """A copy of the warm cache, to damage."""
    shutil.copytree(cache.folder(), tmp_path / cache.folder().name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return cache.folder()


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        *itertools.product(["tomato", "tomato-rtdetr"], FAULTS),
        *itertools.product(OTHER_MODELS, ["blind", "fruit everywhere", "NaN"]),
    ],
)
def test_a_broken_runtime_is_caught_at_load(name, fault):
    model = find_model(name)
    sound = EagerRuntime(load_model(model)[0])

    def broken(rgb, letterbox):
        return FAULTS[fault](lambda image: sound(image, letterbox), rgb)

    runtime = FallbackRuntime(
        StoredDetector(model), [Option("A", lambda: broken), Option("B", lambda: sound)]
    )
    (warning,) = runtime.warnings
    assert warning.startswith("fell back from A to B: only") and runtime.name == sound.name


@pytest.mark.parametrize("name", ["tomato", "strawberry"])
@pytest.mark.parametrize("fault", [np.negative, np.zeros_like, np.flipud, lambda x: x * np.nan])
def test_a_runtime_that_breaks_the_second_opinion_is_caught_at_load(name, fault):
    stored = StoredSecondOpinion(find_model(name))
    sound = EagerRuntime(stored.load())
    broken = Option("A", lambda: lambda *image: fault(sound(*image)))
    (warning,) = FallbackRuntime(stored, [broken, Option("B", lambda: sound)]).warnings
    assert warning.startswith("fell back from A to B: only")


def test_int8_passes_the_probe_where_the_model_sees_no_fruit(detector):
    """As a model of another crop does."""
    rgb, letterbox = wall_frame(640, 360, count=0).rgb, letterbox_for(640, 360, 640)
    expected = EagerRuntime(load_model(TOMATO)[0])(rgb, letterbox)
    assert DetectorProbe(rgb, letterbox, expected).agreement(detector.runtime) > 0.85


def test_a_cached_graph_with_wrong_weights_gives_way_to_float32(own_cache):
    (graph,) = own_cache.glob(cache.cached_file(StoredDetector(TOMATO), "int8-*.xml").name)
    first_layer = re.search(r'shape="\d+, 3, 3, 3" offset="(\d+)" size="(\d+)"', graph.read_text())
    with graph.with_suffix(".bin").open("r+b") as weights:
        weights.seek(int(first_layer[1]))
        weights.write(bytes(int(first_layer[2])))
    detector = Detector.load(device="cpu")
    (warning,) = detector.warnings
    assert warning.startswith("fell back from OpenVINO int8 to OpenVINO float32")
    assert firm_fruit(detector) == 6


def test_a_cache_that_was_cut_short_is_rebuilt(own_cache):
    for file in own_cache.iterdir():
        file.chmod(0o644)
        os.truncate(file, file.stat().st_size // 2)
    detector = Detector.load(device="cpu")
    assert not detector.warnings and firm_fruit(detector) == 6


def test_only_a_change_to_the_network_needs_a_new_graph(tmp_path):
    def name_for(network, card):
        save_model(tmp_path / "model.safetensors", network, card)  # with no second opinion
        return cache.cached_file(StoredDetector(tmp_path / "model.safetensors"), "graph")

    network, card = load_model(TOMATO)
    name = cache.cached_file(StoredDetector(TOMATO), "graph")
    assert name_for(network, replace(card, thresholds=())) == name
    assert name_for(network, replace(card, int8_ranges={"conv": (0, 1)})) != name
    network.box.bias.data += 1
    assert name_for(network, card) != name


def test_a_failed_compilation_names_its_first_cause(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import torch\n"
        "def export(*_, **__):\n"
        "    try: raise KeyError('the real cause')\n"
        "    except KeyError: raise RuntimeError('a consequence\\nsee our forum')\n"
        "torch.export.export = export\n"
    )
    monkeypatch.syspath_prepend(tmp_path)  # which the compiling process inherits
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    detector = Detector.load(device="cpu", precision="float32")
    warning, _ = detector.warnings  # the other is the second opinion's
    (log,) = cache.folder().glob(f"{StoredDetector(TOMATO).digest}*.log")
    assert warning.endswith("KeyError: 'the real cause'") and str(log) in warning
    assert "Traceback" in log.read_text()
    assert detector.runtime.name == EagerRuntime.name and firm_fruit(detector) == 6


def test_a_cache_that_cannot_be_written_is_named(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", __file__)
    detector = Detector.load(device="cpu")
    assert "XDG_CACHE_HOME" in detector.warnings[0] and firm_fruit(detector) == 6


def test_a_model_that_no_runtime_could_load_is_an_error(tmp_path):
    network, card = load_model(TOMATO)
    network.box.bias.data[0] = np.nan
    save_model(tmp_path / "model.safetensors", network, card)
    with pytest.raises(InputError, match=r"^\S+model.safetensors: the weights hold NaN"):
        Detector.load(tmp_path / "model.safetensors", device="cpu")


def test_a_runtime_that_fails_later_gives_way_and_loses_no_frame(detector):
    class Cramped(EagerRuntime):
        def __call__(self, rgb, letterbox):
            if len(rgb) > 360:
                raise torch.OutOfMemoryError("out of memory")
            return super().__call__(rgb, letterbox)

    options = [
        Option("A", lambda: Cramped(load_model(TOMATO)[0])),
        Option("B", lambda: detector.runtime),
    ]
    cramped = Detector(
        FallbackRuntime(StoredDetector(TOMATO), options),
        detector.card,
        DetectorSettings(),
        second_opinion=detector.second_opinion,
    )
    assert not cramped.warnings
    assert firm_fruit(cramped) == 6
    assert cramped.warnings == ("fell back from A to B: OutOfMemoryError: out of memory",)
    assert cramped.runtime.name == detector.runtime.name


def test_a_gpu_that_torch_cannot_use_is_never_passed_over_in_silence(detector, monkeypatch):
    def init():
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(choice, "_has_gpu", lambda: True)
    monkeypatch.setattr(torch.cuda, "init", init)
    (warning,) = Detector.load(device="auto").warnings
    assert "from the GPU to the CPU" in warning and "too old" in warning
    with pytest.raises(InputError, match=r"device cuda: .* too old"):
        Detector.load(device="cuda")


def test_arm_runs_in_float32(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    detector = Detector.load(device="cpu")
    assert detector.runtime.name == "OpenVINO CPU float32" and not detector.warnings


def test_a_warm_start_needs_no_torch(detector):
    code = (
        "from fruitprom_ros.inference import Detector; import sys; "
        "Detector.load(device='cpu').warm_up()"
    )
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)


def test_a_dropped_runtime_is_freed_at_once(detector):
    loaded = Detector.load(device="cpu")
    runtime = weakref.ref(loaded.runtime._runtime)
    assert isinstance(runtime(), CpuRuntime)
    gc.disable()
    try:
        del loaded
        assert runtime() is None
    finally:
        gc.enable()


def test_a_runtime_of_ones_own_needs_only_a_name_and_a_call(detector):
    class Engine(SimpleNamespace):
        def __call__(self, rgb, letterbox):
            width, height = letterbox.scaled
            return np.array([[0, 0, width / 2, height / 2, 0.999, 80, 1]], np.float32)

    own = Detector(Engine(name="TensorRT"), detector.card, DetectorSettings())
    assert own(wall_frame(1280, 720).rgb).boxes == pytest.approx(np.array([[0, 0, 640, 360]]))
    assert own.warnings == ()
