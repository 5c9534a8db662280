import os
import secrets
import subprocess

import pytest

from tests.support.server import PROGRAM

PRODUCTION = {
    "GRAPHTRIAGE_PRODUCTION": "1",
    "GRAPHTRIAGE_URL": "https://graphtriage.example.com",
    "GRAPHTRIAGE_SECRET_KEY": secrets.token_hex(32),
}


def run(tmp_path, settings, *command):
    environment = os.environ | {
        "GRAPHTRIAGE_DATA_DIR": str(tmp_path),
        "DJANGO_SETTINGS_MODULE": "app.settings",
    }
    return subprocess.run(
        [PROGRAM, *command],
        env=environment | settings,
        capture_output=True,
        text=True,
        check=False,
        timeout=60,
    )


def test_production_passes_djangos_deployment_check(tmp_path):
    ended = run(tmp_path, PRODUCTION, "manage", "check", "--deploy", "--fail-level", "WARNING")
    assert ended.stdout == "System check identified no issues (0 silenced).\n", ended.stderr
    assert not (tmp_path / "secret-key").exists()


@pytest.mark.parametrize(
    ("command", "name", "value"),
    [
        ("web", "GRAPHTRIAGE_SECRET_KEY", ""),
        ("worker", "GRAPHTRIAGE_SECRET_KEY", "a" * 60),
        ("sweeper", "GRAPHTRIAGE_URL", "http://graphtriage.example.com"),
        ("web", "GRAPHTRIAGE_KEEP_DAYS", "a month"),
        ("web", "GRAPHTRIAGE_PRODUCTION", "yes please"),
        ("web", "GRAPHTRIAGE_BLOBS", "gs://bucket"),
        ("worker", "REDIS_URL", "redis://host:port/0"),
        ("sweeper", "GRAPHTRIAGE_KEEP_DAYS", "999999"),
        ("worker", "GRAPHTRIAGE_WARM_ENGINES", "jax"),
        ("web", "DATABASE_URL", "mysql://host/name"),
    ],
)
def test_a_bad_setting_stops_the_start_and_is_named(tmp_path, command, name, value):
    ended = run(tmp_path, PRODUCTION | {name: value}, command)
    assert (ended.returncode, name in ended.stderr, "Traceback" in ended.stderr) == (1, True, False)
