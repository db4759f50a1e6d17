"""Installs with no ROS, outside the checkout."""

import subprocess
import sys

import pytest
from support.commands import ROOT, read_json


@pytest.mark.slow
def test_a_wheel_and_a_git_url_install_and_work(tmp_path, slide_bag, monkeypatch):
    def run(*command, check=True):
        return subprocess.run(command, cwd=tmp_path, check=check, capture_output=True, text=True)

    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    pip, fruitprom = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/fruitprom"
    run("git", "clone", ROOT, "clone")
    run(sys.executable, "-m", "venv", "venv")
    run(pip, "wheel", "--no-deps", "./clone")
    run(pip, "install", next(tmp_path.glob("*.whl")))
    run(fruitprom, "simulate", "--rows", "1", "--length", "0.3")
    refused = run(fruitprom, "replay", slide_bag, "--output", "out", check=False)
    assert (
        refused.stderr
        == "error: this needs the replay extra: pip install 'fruitprom_ros[replay]'\n"
    )

    for index, source in enumerate(
        [f"{next(tmp_path.glob('*.whl'))}[replay]", f"git+{ROOT.as_uri()}"]
    ):
        run(pip, "uninstall", "--yes", "fruitprom_ros")
        run(pip, "install", source)
        assert len(run(fruitprom, "detect", slide_bag).stdout.splitlines()) == 12
        run(fruitprom, "replay", slide_bag, "--output", f"out{index}", "--write-bag")
        assert len(read_json(tmp_path / f"out{index}/summary.json")["targets"]) == 6
