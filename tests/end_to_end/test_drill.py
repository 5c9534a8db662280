"""Runs the short form of `python -m benchmarks.drill`."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import programs

pytestmark = pytest.mark.long


@pytest.mark.parametrize(("kind", "runs"), [("team", "40"), ("embedded", "15")])
def test_no_fault_loses_or_changes_a_run(kind, runs):
    programs.require_team_services()
    programs.require_own_mounts()
    command = [sys.executable, "-m", "benchmarks.drill", kind, "--runs", runs, "--rounds", "1"]
    ended = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
