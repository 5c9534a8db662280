"""Locks, JSON look-ups and refused bytes differ between the two installs, so these tests run on both."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import programs

pytestmark = pytest.mark.long

APP = Path(__file__).parents[1] / "app"
ON_BOTH = (
    "accounts",
    "api",
    "lifecycle",
    "operations",
    "triage",
    "webhooks",
    "test_access.py",
    "test_migrations.py",
    "runs/test_pages.py",
    "test_query_counts.py",
)


def test_the_storage_queue_triage_and_api_tests_pass_on_postgresql_and_redis():
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        *(APP / name for name in ON_BOTH),
    ]
    with programs.postgresql() as database, programs.redis() as broker:
        environment = {**os.environ, "TEST_DATABASE_URL": database, "TEST_REDIS_URL": broker}
        ended = subprocess.run(
            command, env=environment, capture_output=True, text=True, check=False
        )
    assert ended.returncode == 0, ended.stdout[-8000:]
