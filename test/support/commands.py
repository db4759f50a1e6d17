"""Running `fruitprom` as a user does."""

import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from fruitprom_ros.cli.__main__ import main

ROOT = Path(__file__).parents[2]
FRUITPROM = [sys.executable, "-m", "fruitprom_ros.cli"]


@dataclass
class Result:
    status: int
    out: str
    err: str


def fruitprom(*arguments, status=0):
    """In this process, which saves importing torch each time."""
    out, err, code = StringIO(), StringIO(), 0
    with (
        patch("sys.argv", ["fruitprom", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as exit_:
            code = exit_.code or 0
    if isinstance(code, str):
        err.write(code)
        code = 1
    assert code == status, err.getvalue()
    return Result(code, out.getvalue(), err.getvalue())


def refusal(*arguments):
    """The one line with which a new process fails."""
    result = subprocess.run([*FRUITPROM, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: ")
    return line


def read_json(path):
    return json.loads(path.read_text())


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
