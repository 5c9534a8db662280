"""Real services and workers in their less usual states: TLS, a pooler, a cut download, a backlog."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from app import outages
from app.runs.s3 import BucketStorage
from benchmarks import installs, services
from benchmarks.services import Service, wait_for
from tests.support import programs
from tests.support.logs import NOISE
from tests.support.receiver import receiver
from tests.support.server import PROGRAM, descendants

pytestmark = pytest.mark.long

ASK_THE_BROKER = "from app.operations import health; print(health.broker() or 'ok')"


def environment(folder, **settings):
    own = {"GRAPHTRIAGE_DATA_DIR": str(folder / "data"), "DJANGO_SETTINGS_MODULE": "app.settings"}
    return os.environ | own | settings


def test_rediss_verifies_the_certificate_and_its_name(tmp_path):
    port, key, certificate = services.free_port(), tmp_path / "key", tmp_path / "certificate"
    making = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    openssl = programs.require("openssl", "openssl")
    subprocess.run([openssl, *making.split(), "-keyout", key, "-out", certificate], check=True)
    server = [
        programs.require("redis-server", "redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        "0",
    ]
    server += ["--save", "", "--tls-port", str(port), "--tls-auth-clients", "no"]
    server += ["--tls-cert-file", certificate, "--tls-key-file", key]

    def answer(url, **settings):
        command = [PROGRAM, "manage", "shell", "--no-imports", "-c", ASK_THE_BROKER]
        given = environment(tmp_path, REDIS_URL=url, **settings)
        return subprocess.check_output(command, env=given, text=True)

    with Service(server, lambda: services.accepts(port)):
        assert "certificate verify failed" in answer(f"rediss://localhost:{port}/0")
        assert answer(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}") == "ok\n"
        trusted = {"SSL_CERT_FILE": str(certificate)}
        assert "mismatch" in answer(f"rediss://127.0.0.1:{port}/0", **trusted)


def test_behind_a_transaction_pooler_the_migration_lock_ends_with_its_process(tmp_path):
    pgbouncer, port = programs.require("pgbouncer", "pgbouncer"), services.free_port()
    with programs.postgresql() as database, tempfile.TemporaryDirectory() as folder:
        Path(folder, "pool.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={urlsplit(database).port} user=graphtriage\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        options = {"cwd": folder, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        with Service([pgbouncer, "pool.ini"], lambda: services.accepts(port), options=options):
            pooled = environment(
                tmp_path, DATABASE_URL=f"postgres://graphtriage@127.0.0.1:{port}/postgres"
            )
            command = [PROGRAM, "token", "create", "--project", "vision"]
            at_once = [subprocess.Popen(command, env=pooled) for _ in range(3)]
            assert [process.wait(120) for process in at_once] == [0] * 3
            with ExitStack() as stack:
                direct = installs.Install(tmp_path, {"DATABASE_URL": database}, stack)
                assert direct.query("SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []


def test_a_download_that_is_cut_every_time_is_an_outage(monkeypatch):
    def answer(request, body):
        request.extra_headers = {"Content-Length": "1000", "ETag": '"a"'}
        return 200, b"" if request.command == "HEAD" else b"the start"

    with receiver(answer) as bucket:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{bucket.host}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "tests")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "only for tests")
        with pytest.raises(OSError, match="Max Retries") as raised:
            BucketStorage(bucket_name="blobs").open("ab/blob.zst")
    assert outages.describe(raised.value) == "The file storage does not answer."


def test_a_worker_that_cannot_clean_up_as_the_server_stops_leaves_no_folder(tmp_path):
    jobs = tmp_path / "jobs"
    with installs.embedded(tmp_path, {"GRAPHTRIAGE_JOB_DIR": str(jobs)}) as site:
        engine_home = wait_for(lambda: next(jobs.glob("worker-*/engine-*"), None), "an engine")
        for pid, command in descendants(site.parts["serve"].process.pid).items():
            if command.endswith("workers.worker cpu"):
                os.kill(pid, signal.SIGSTOP)
        assert engine_home.exists()
    assert list(jobs.iterdir()) == list((tmp_path / "data/tmp").iterdir()) == []


def test_a_real_worker_is_shared_fairly_between_projects(tmp_path):
    programs.require_team_services()
    (log := tmp_path / "a.log").write_text(NOISE)
    with installs.team(tmp_path) as site:
        flood = [site.upload(log) for _ in range(6)]
        other = {
            "Authorization": f"Bearer {site.command('token', 'create', '--project', 'b').strip()}"
        }
        site.http.post("/api/v1/projects/b/runs", files={"file": NOISE.encode()}, headers=other)
        site.start("worker", [PROGRAM, "worker", "--cpu", "0", "--gpu", "none"])
        site.ended(flood[-1])
        started = site.query("SELECT project_id FROM runs_run ORDER BY started_at")
    assert [project == started[0] for project in started] == [True, False, *[True] * 5]
