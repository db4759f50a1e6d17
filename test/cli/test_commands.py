import json
import shutil
import subprocess
import sys
from contextlib import closing

import numpy as np
import onnxruntime
import pytest
import torch
from support.commands import FRUITPROM, fruitprom, read_json, read_lines, refusal
from support.scenes import wall_frame

from fruitprom_ros.camera.photos import write_photo
from fruitprom_ros.inference import Detector
from fruitprom_ros.inference.letterbox import letterbox_for
from fruitprom_ros.recordings.writing import VideoWriter


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in ("a.png", "é [b].PNG"):
        write_photo(folder / name, wall_frame().rgb)
    (folder / "notes.txt").write_text("row 4")
    return folder


def test_detect_writes_what_the_library_finds(photos, tmp_path, detector):
    result = fruitprom(
        "detect",
        photos,
        "--output",
        tmp_path / "out.jsonl",
        "--pictures",
        tmp_path / "pictures",
        "--device",
        "cpu",
    )
    first, second = read_lines(tmp_path / "out.jsonl")
    fruits = detector(wall_frame().rgb)
    assert (second["source"], second["width"], second["height"]) == (
        str(photos / "é [b].PNG"),
        640,
        480,
    )
    assert np.array([each["box"] for each in first["fruits"]]) == pytest.approx(
        fruits.boxes, abs=0.01
    )
    assert [each["alpha"] for each in first["fruits"]] == pytest.approx(fruits.alpha)
    assert "Skipped 1 files" in result.err
    assert len(list((tmp_path / "pictures").iterdir())) == 2


def test_detect_reads_a_video_and_a_bag(slide_bag, tmp_path):
    with closing(VideoWriter(tmp_path / "row.mp4", 10)) as video:
        for _ in range(3):
            video.write(wall_frame().rgb)
    for source, stamps in ((tmp_path / "row.mp4", [0, 0.1]), (slide_bag, [1.7e9, 1.7e9 + 0.1])):
        lines = [
            json.loads(line)
            for line in fruitprom("detect", source, "--min-score", 0.6).out.splitlines()
        ]
        assert [line["stamp"] for line in lines[:2]] == pytest.approx(stamps, abs=1e-3)
        assert len(lines[len(lines) // 2]["fruits"]) == 6


def test_one_bad_photo_fails_the_run_but_loses_no_other(photos, tmp_path):
    (photos / "b.jpg").write_text("not a photo")
    assert (
        "b.jpg: not a JPEG"
        in fruitprom("detect", photos, "--output", tmp_path / "out.jsonl", status=1).err
    )
    assert len(read_lines(tmp_path / "out.jsonl")) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("detect missing.jpg", "missing.jpg: no such file"),
        ("detect notes.txt", "notes.txt: not a JPEG"),
        ("detect a.png --model tomatoe", "bundled models are"),
        ("detect a.png --min-score 7", "min_score: 7.0 is outside"),
        ("detect a.png --min-score high", "--min-score"),
        ("detect a.png --output notes.txt", "add --overwrite"),
        ("detect a.png --output notes.txt/out.jsonl", "notes.txt"),
        ("replay a.png --output out", "not an MCAP"),
        ("evaluate --data .", "found no COCO"),
        pytest.param(
            "detect a.png --device cuda",
            "no NVIDIA GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has one"),
        ),
    ],
)
def test_a_mistake_gives_one_line(photos, monkeypatch, detector, arguments, cause):
    monkeypatch.chdir(photos)
    assert cause in refusal(*arguments.split())


def test_a_closed_pipe_loses_no_report(labelled, tmp_path):
    command = [*FRUITPROM, "evaluate", "--data", labelled, "--output", tmp_path / "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()  # as `| head -n 1` does
        process.stdout.close()
    assert read_json(tmp_path / "out/metrics.json")["images"] == 12


def test_help_imports_nothing_heavy():
    code = (
        "import sys, fruitprom_ros.cli.__main__; assert not {'numpy', 'torch', 'cv2'} & "
        "set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_detection_from_a_cold_cache_opens_no_network_connection(photos, tmp_path, monkeypatch):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("HF_HUB_OFFLINE", "CI"):  # either would make a library keep quiet
        monkeypatch.delenv(name, raising=False)
    strace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg,execve",
        "-o",
        tmp_path / "calls",
    ]
    subprocess.run(
        [*strace, *FRUITPROM, "detect", photos, "--device", "cpu"], check=True, capture_output=True
    )
    calls = (tmp_path / "calls").read_text()
    assert "fruitprom_ros.inference." in calls  # the compiling child was traced too
    assert "AF_INET" not in calls


@pytest.mark.parametrize("model", ["tomato", "tomato-rtdetr"])
def test_an_export_runs_in_onnx_runtime_and_carries_its_card(tmp_path, model):
    fruitprom(
        "export",
        "--model",
        model,
        "--output",
        tmp_path / "model.onnx",
        "--width",
        640,
        "--height",
        480,
    )
    session, rgb = onnxruntime.InferenceSession(tmp_path / "model.onnx"), wall_frame().rgb
    eager = Detector.load(model, device="eager")
    (candidates,) = session.run(None, {"image": rgb[None].astype(np.float32)})
    expected = eager.runtime(rgb, letterbox_for(640, 480, 640))
    assert candidates[candidates[:, 4].argmax()] == pytest.approx(
        expected[expected[:, 4].argmax()], rel=1e-3
    )
    card = json.loads(session.get_modelmeta().custom_metadata_map["fruitprom"])
    assert (card["scale"]["edges"], card["calibration"]) == (
        [0.3, 0.9],
        vars(eager.card.calibration),
    )


def test_agreement_counts_disputes_and_unmatched_fruit(labelled, tmp_path):
    coco = read_json(labelled / "labels.json")
    half_ripe = [each for each in coco["annotations"] if each["category_id"] == 2]
    for each in half_ripe[:5]:
        each["category_id"] = 3
    for each in coco["annotations"]:
        del each["attributes"]
    coco["annotations"].remove(half_ripe[-1])
    (tmp_path / "b.json").write_text(json.dumps(coco))

    fruitprom(
        "agreement",
        labelled,
        tmp_path / "b.json",
        "--json",
        tmp_path / "out.json",
        "--sheet",
        tmp_path / "sheet.html",
    )
    figures, slipped = read_json(tmp_path / "out.json"), 5 / (len(half_ripe) - 1)
    assert figures["stages"] == ["unripe", "half_ripe", "ripe"]
    assert np.array(figures["confusion"]) == pytest.approx(
        np.array([[1, 0, 0], [0, 1 - slipped, slipped], [0, 0, 1]])
    )
    assert (figures["unmatched_in_a"], figures["unmatched_in_b"]) == (1, 0)
    assert (tmp_path / "sheet.html").read_text().count("data:image/jpeg") == 5


def test_bench_times_each_stage(tmp_path):
    fruitprom("bench", "--seconds", 0.01, "--fruit", 6, "--json", tmp_path / "out.json")
    figures = read_json(tmp_path / "out.json")
    assert figures["network_input"] == [640, 384]
    assert len(figures["stages"]) == 7
    assert all(each["median_ms"] > 0 for each in figures["stages"].values())
