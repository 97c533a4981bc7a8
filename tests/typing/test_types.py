"""What the package tells type checkers and packaging tools."""

import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import pytest

import streamprf
from streamprf.counters.scores import IntervalMetric
from streamprf.measures.table import INTERVAL_METRICS

ROOT = Path(__file__).parents[2]


def test_mypy_accepts_right_code_and_finds_every_mistake():
    pytest.importorskip("mypy")
    command = [sys.executable, "-m", "mypy", "--strict", "tests/typing/user_code.py"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_literal_types_name_what_works():
    assert get_args(streamprf.Average) == streamprf.MultilabelCounter.AVERAGES
    assert get_args(IntervalMetric) == INTERVAL_METRICS


def test_the_version_is_the_distributions():
    assert streamprf.__version__ == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
