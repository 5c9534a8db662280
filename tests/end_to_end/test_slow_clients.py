"""Uploads that are cut off, stall or crawl, against real web servers."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

from benchmarks import installs
from benchmarks.services import wait_for
from tests.support import programs
from tests.support.logs import CRASH, NOISE
from tests.support.server import ON_DEMAND, PROGRAM

pytestmark = pytest.mark.long

RUNS = "/api/v1/projects/default/runs"
STALL_SECONDS = 8


@pytest.fixture(scope="module", params=["serve", "web"])
def site(request, tmp_path_factory):
    if request.param == "web":
        programs.require_team_services()
    start = installs.embedded if request.param == "serve" else installs.team
    settings = ON_DEMAND | {"GRAPHTRIAGE_STALL_SECONDS": str(STALL_SECONDS)}
    with start(tmp_path_factory.mktemp("site"), settings) as install:
        install.sign_in()
        yield install


def multipart(site, key, log=CRASH):
    """Returns the headers and body of an upload request."""
    files = {"file": ("a.log", NOISE.encode()), "log": ("b.log", log.encode())}
    request = site.http.build_request("POST", RUNS, files=files, headers={"Idempotency-Key": key})
    return request.headers, request.read()


def begin(site, headers, part):
    connection = socket.create_connection(("127.0.0.1", site.port), timeout=120)
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    connection.sendall(f"POST {RUNS} HTTP/1.1\r\n{lines}\r\n".encode() + part)
    return connection


def status(connection):
    with connection, connection.makefile("rb") as answer:
        return int(answer.readline().split()[1])


def run_count(site):
    return site.http.get(RUNS).json()["count"]


def partial_files(site):
    return list(site.folder.glob("data/tmp/*/*.upload*"))


def test_an_upload_that_is_cut_anywhere_leaves_no_run_and_its_retry_succeeds(site):
    length = len(multipart(site, "")[1])
    for offset in sorted({*range(0, length, 67), *range(length - 45, length, 4), length - 1}):
        (headers, body), before = multipart(site, f"cut at {offset}"), run_count(site)
        connection = begin(site, headers, body[:offset])
        connection.shutdown(socket.SHUT_WR)
        assert (status(connection), run_count(site)) == (408, before), offset
        if offset < length - 2:
            # As from a proxy that passes on what it got, under a new length.
            shorter = {**headers, "content-length": str(offset)}
            assert status(begin(site, shorter, body[:offset])) == (400 if offset else 422)
        assert (status(begin(site, headers, body)), run_count(site)) == (202, before + 1), offset
    wait_for(lambda: not partial_files(site), "the last upload's files to go")


def test_pages_answer_beside_a_hundred_stalled_uploads_which_then_time_out(site):
    (headers, body), before = multipart(site, "stalled", CRASH * 200), run_count(site)
    stalled = [begin(site, headers, body[:-1000]) for _ in range(100)]
    unsent = [socket.create_connection(("127.0.0.1", site.port), timeout=120) for _ in range(20)]
    for connection in unsent:
        connection.sendall(b"GET / HT")
    # Each byte resets the timeout, so the uploads stay open while the pages are requested.
    for path in ("/healthz", "/projects/default/", RUNS) * 3:
        for connection in stalled:
            connection.sendall(b"x")
        assert site.http.get(path).status_code == 200
    assert [status(connection) for connection in stalled] == [408] * 100
    for connection in unsent:
        with connection:
            assert connection.recv(100) == b""
    assert (run_count(site), partial_files(site)) == (before, [])


def test_an_upload_may_take_longer_than_the_time_out_if_it_keeps_moving(site):
    headers, body = multipart(site, "slow")
    connection = begin(site, headers, body[:-6])
    for byte in body[-6:]:
        time.sleep(STALL_SECONDS / 4)
        connection.sendall(bytes([byte]))
    assert status(connection) == 202


def test_an_upload_that_does_not_fit_names_the_disk_and_leaves_it_free(tmp_path):
    programs.require_own_mounts()
    with ExitStack() as stack:
        site = installs.Install(tmp_path, dict(ON_DEMAND), stack)
        as_a_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        script = 'mount -t tmpfs -o size=8m uploads "$0" && exec "$@"'
        web = [PROGRAM, "web", "--processes", "1", "--port", str(site.port)]
        uploads = tmp_path / "data" / "tmp"
        server = site.start(
            "web", ["unshare", *as_a_user, "--mount", "sh", "-c", script, uploads, *web]
        )
        inside = f"/proc/{server.process.pid}/root{uploads}"

        def upload(megabytes):
            files = {"file": ("a.log", CRASH.encode() + b"x" * (megabytes << 20))}
            return site.http.post(RUNS, files=files)

        assert upload(12).json()["error"].startswith("The server's disk is full.")

        # It fits when it starts, and something else then takes the room.
        headers, body = multipart(site, "late", "x" * (6 << 20))
        connection = begin(site, headers, body[: 1 << 20])
        wait_for(lambda: subprocess.check_output(["find", inside, "-name", "*.upload*"]), "a file")
        with open(f"{inside}/other", "wb") as other:
            other.write(bytes(5 << 20))
        connection.sendall(body[1 << 20 :])
        assert status(connection) == 503
        assert not subprocess.check_output(["find", inside, "-name", "*.upload*"])
        assert upload(1).status_code == 202
