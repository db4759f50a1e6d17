"""Each bundled model on real photographs, through the default runtime, as users run it."""

import subprocess

import pytest
from support.commands import FRUITPROM, ROOT, read_json

from fruitprom_ros.models.card import BUNDLED

DATA = ROOT.parent / "shared" / "data"
# A little under what each reaches: the dataset's options, fruit AP50, and stage accuracy.
FLOORS = {
    "tomato": (["laboro"], 0.90, 0.87),
    "tomato-dense": (["laboro"], 0.91, 0.87),
    "tomato-open": (["laboro"], 0.75, 0.85),
    "tomato-rtdetr": (["laboro"], 0.87, 0.85),
    "strawberry": (["strawberry", "--map", "peduncle=ignore"], 0.78, 0.95),
}


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the photographs in ../shared/data")
@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
@pytest.mark.parametrize("model", sorted(file.stem for file in BUNDLED.glob("*.safetensors")))
def test_a_bundled_model_keeps_its_accuracy(model, instructions, tmp_path, monkeypatch):
    (dataset, *options), least_ap50, least_accuracy = FLOORS[model]
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", instructions)  # which a process reads only once
    options += ["--model", model, "--data", DATA / dataset, "--split", "test"]
    command = [*FRUITPROM, "evaluate", *options, "--json", tmp_path / "metrics.json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "fell back" not in result.stderr, result.stderr
    metrics = read_json(tmp_path / "metrics.json")
    assert metrics["fruit"]["AP50"] >= least_ap50
    assert metrics["uncertainty"]["accuracy"] >= least_accuracy
