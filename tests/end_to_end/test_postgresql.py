"""Locks, JSON look-ups and refused bytes differ between databases, so these tests run on both."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support import programs

APP = Path(__file__).parents[1] / "app"
ON_BOTH = (
    *("accounts", "api", "triage", "webhooks", "test_access.py", "test_migrations.py"),
    *("runs/test_lease.py", "runs/test_pages.py", "runs/test_run_list.py"),
)


def test_the_storage_triage_and_api_tests_pass_on_postgresql():
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        *(APP / name for name in ON_BOTH),
    ]
    with programs.postgresql() as database:
        environment = {**os.environ, "TEST_DATABASE_URL": database}
        ended = subprocess.run(
            command, env=environment, capture_output=True, text=True, check=False
        )
    assert ended.returncode == 0, ended.stdout[-8000:]
