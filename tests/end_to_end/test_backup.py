"""Back an embedded install up while it serves, and move it to PostgreSQL, Redis and S3."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import zstandard

from app.runs.examples import EXAMPLES
from benchmarks import installs, services
from benchmarks.installs import PROGRAM
from tests.support import programs

pytestmark = pytest.mark.long

UPLOADS = [e.path for e in EXAMPLES.values() if e.path.suffix in (".log", ".hlo", ".pbtxt")]


def graphtriage(environment, *arguments):
    return subprocess.run(
        [PROGRAM, *arguments], env=environment, capture_output=True, text=True, check=False
    )


def rows_of(backup):
    """Returns a backup's rows, by model."""
    tables = {}
    with zstandard.open(backup / "rows.jsonl.zst", "rt") as lines:
        for record in map(json.loads, lines):
            if isinstance(record, list):
                tables[next(reversed(tables))].add(json.dumps(record, sort_keys=True))
            else:
                tables[record.get("model")] = set()
    return tables


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedded")
    with installs.embedded(folder) as site:
        runs = [site.ended(site.upload(path, branch="main"))["id"] for path in UPLOADS * 2]
        [problem, *_] = site.http.get("/api/v1/projects/default/problems").json()["items"]
        decision = {"status": "confirmed", "note": "Ein Gru\u00df \U0001f600"}
        site.http.patch(f"/api/v1/problems/{problem['id']}", json=decision).raise_for_status()
        site.sign_in()
        site.reports = {run: site.http.get(f"/api/v1/runs/{run}/report").json() for run in runs}
        assert "8 runs" in site.command("backup", folder / "backup")
        next(folder.glob("backup/blobs/*/*.zst")).write_bytes(b"rot")
        assert ", 1 blob copied" in site.command("backup", folder / "backup")
    return site


@pytest.mark.parametrize("blobs", ["volume", "s3"])
def test_an_embedded_install_moves_to_postgresql_whole(embedded, tmp_path, blobs):
    programs.require_team_services()
    with ExitStack() as stack:
        settings = {"GRAPHTRIAGE_BLOBS": str(tmp_path / "volume")}
        (tmp_path / "volume").mkdir()
        if blobs == "s3":
            bucket, settings = stack.enter_context(programs.bucket(tmp_path))
        settings["DATABASE_URL"] = stack.enter_context(services.postgresql()).url
        settings["REDIS_URL"] = stack.enter_context(services.redis()).url
        settings["GRAPHTRIAGE_DATA_DIR"] = str(tmp_path / "data")
        environment = embedded.environment | settings
        assert not graphtriage(environment, "manage", "migrate").returncode
        restored = graphtriage(environment, "restore", embedded.folder / "backup")
        assert restored.stdout.startswith("Restored: 8 runs"), restored.stderr
        assert not graphtriage(environment, "backup", tmp_path / "again").returncode
        assert rows_of(tmp_path / "again") == rows_of(embedded.folder / "backup")
        assert (
            "Restore into a new one"
            in graphtriage(environment, "restore", tmp_path / "again").stderr
        )

        site = installs.Install(tmp_path, settings, stack)
        site.start("worker", [PROGRAM, "worker", "--gpu", "none", "--cpu", "0"])
        site.start_web()
        site.sign_in()
        site.http.headers["Authorization"] = f"Bearer {embedded.token}"
        for (run, report), path in zip(embedded.reports.items(), UPLOADS * 2, strict=True):
            assert site.http.get(f"/api/v1/runs/{run}/report").json() == report
            assert site.http.get(f"/runs/{run}/upload/").content == path.read_bytes()
            assert site.http.get(f"/runs/{run}/").is_success
            assert "missing from" not in site.http.get(f"/runs/{run}/graph/").text
        log = next(path for path in UPLOADS if path.suffix == ".log")
        (tmp_path / log.name).write_text(log.read_text() + "one more line\n")
        assert (
            site.ended(site.upload(tmp_path / log.name, branch="main"))["baseline"]
            in embedded.reports
        )
        if blobs == "s3":
            bucket.stop()
            refused = site.http.post(
                "/api/v1/projects/default/runs", files={"file": log.read_bytes()}
            )
            assert (refused.status_code, site.http.get("/readyz").status_code) == (503, 503)


def test_a_damaged_backup_says_so_and_a_second_try_works(embedded, tmp_path):
    backup = Path(shutil.copytree(embedded.folder / "backup", tmp_path / "backup"))
    environment = embedded.environment | {"GRAPHTRIAGE_DATA_DIR": str(tmp_path / "data")}
    whole = (backup / "rows.jsonl.zst").read_bytes()
    next(backup.glob("blobs/*/*.zst")).write_bytes(b"rot")
    (backup / "rows.jsonl.zst").write_bytes(whole[: len(whole) * 3 // 4])
    cut_off = graphtriage(environment, "restore", backup)
    assert (cut_off.returncode, "Traceback" in cut_off.stderr) == (1, False)
    (backup / "rows.jsonl.zst").write_bytes(whole)
    again = graphtriage(environment, "restore", backup)
    assert (again.returncode, again.stdout[:16]) == (1, "Restored: 8 runs")
    assert "1 blob was missing or damaged" in again.stderr
