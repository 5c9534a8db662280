import gzip
import os
import signal
import subprocess

import psycopg2
import pytest
import redis
import tensorflow as tf

from benchmarks.services import wait_for
from tests.support import graphs, programs
from tests.support.server import ON_DEMAND, PROGRAM, WITHOUT_LANDLOCK, Server, is_alive

SHORT_LEASE = ON_DEMAND | {"GRAPHTRIAGE_LEASE_SECONDS": "3"}


@pytest.fixture
def healthy(tmp_path):
    return graphs.write_graph(graphs.healthy, tmp_path / "healthy.pb")


@pytest.fixture
def endless(tmp_path):
    return graphs.write_graph(graphs.endless_loop, tmp_path / "endless.pb")


def start_hanging(server, graph):
    run = server.upload(graph, timeout=10)
    wait_for(lambda: "unoptimised" in server.page(run), "the run to start")
    return run


@pytest.mark.long
def test_an_upload_goes_through_postgresql_and_redis_with_a_nul_in_a_message(tmp_path):
    graph = graphs.write_graph(lambda: tf.io.read_file("/data/a\0b"), tmp_path / "nul.pb")
    with programs.postgresql() as database, programs.redis() as broker:
        settings = ON_DEMAND | {"DATABASE_URL": database, "REDIS_URL": broker}
        with Server(tmp_path / "data", settings) as server:
            run = server.sign_in().upload(graph)
            assert r"'/data/a\x00b'" in server.report(run)["findings"][0]["message"]
            assert r"/data/a\x00b" in server.page(run)
        connection = psycopg2.connect(database)
        with connection.cursor() as cursor:
            cursor.execute("SELECT status, verdict FROM runs_run")
            assert cursor.fetchall() == [("done", "inconclusive")]
        connection.close()
        with redis.from_url(broker) as client:
            assert client.info("commandstats")["cmdstat_lpush"]["calls"] >= 1
    assert not list((tmp_path / "data").glob("*.sqlite3"))


@pytest.mark.long
def test_stopping_ends_everything_and_the_next_start_finishes_the_run(tmp_path, endless):
    """The server is stopped by Ctrl-C, and then by kill -9."""

    def stop_in_a_run(server, how, status):
        run = start_hanging(server, endless)
        processes = server.processes()
        assert sum("engines/__main__.py" in command for command in processes.values()) >= 1
        server.process.send_signal(how)
        assert server.process.wait(30) == status
        wait_for(lambda: not any(map(is_alive, processes)), "every process to end", 30)
        return run

    def assert_finishes(server, run):
        assert server.report(run)["findings"][0]["rule"] == "time-limit"
        wait_for(lambda: not list(server.folder.glob("tmp/*/job-*")), "job folders to go", 30)

    with Server(tmp_path / "data", SHORT_LEASE) as server:
        run = stop_in_a_run(server.sign_in(), signal.SIGINT, 0)
    with Server(tmp_path / "data", SHORT_LEASE) as server:
        assert_finishes(server.sign_in(), run)
        run = stop_in_a_run(server, signal.SIGKILL, -signal.SIGKILL)
    with Server(tmp_path / "data", SHORT_LEASE) as server:
        assert_finishes(server.sign_in(), run)


@pytest.mark.long
def test_a_run_survives_the_death_of_its_worker(tmp_path, endless, healthy):
    with Server(tmp_path / "data", SHORT_LEASE) as server:
        run = start_hanging(server.sign_in(), endless)
        pool_child = [
            pid for pid, command in server.processes().items() if "worker cpu" in command
        ][-1]
        os.kill(pool_child, signal.SIGKILL)
        assert server.report(run)["verdict"] == "inconclusive"
        assert server.report(server.upload(healthy))["verdict"] == "clean"

        refused = server.upload(healthy, outputs="absent")
        wait_for(lambda: "has no output &#x27;absent" in server.page(refused), "the refusal")


def test_without_a_sandbox_loopback_goes_on_with_a_warning(tmp_path, healthy):
    with Server(tmp_path / "data", ON_DEMAND, prefix=WITHOUT_LANDLOCK) as server:
        assert "Uploads run without a sandbox" in server.sign_in().page("/")
        report = server.report(server.upload(healthy))
        assert (report["verdict"], len(report["warnings"])) == ("clean", 1)


def test_without_a_sandbox_any_other_address_is_refused(tmp_path):
    command = [
        *WITHOUT_LANDLOCK,
        PROGRAM,
        "serve",
        "--host",
        "0.0.0.0",
        "--port",
        "0",
        "--data-dir",
        tmp_path,
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert result.returncode == 1
    assert "GRAPHTRIAGE_ALLOW_UNCONFINED=1" in result.stderr


@pytest.mark.long
def test_a_small_run_overtakes_a_long_one_unless_it_needs_much_memory(tmp_path, healthy, endless):
    hungry = graphs.write_graph(
        lambda: tf.reduce_sum(tf.random.uniform([400, 2**20])), tmp_path / "big.pb"
    )
    with Server(tmp_path / "data", ON_DEMAND) as server:
        long_run = server.sign_in().upload(endless)
        waiting = [server.upload(hungry), server.upload(healthy, compare_modes="on")]
        # A small archive is first taken for a log, and then requeued.
        (archive := tmp_path / "healthy.pb.gz").write_bytes(gzip.compress(healthy.read_bytes()))
        assert server.report(server.upload(archive))["verdict"] == "clean"
        assert "waits for its turn" in server.page(waiting[0])
        assert "Waiting for a worker" in server.page(waiting[1])
        assert "unoptimised" in server.page(long_run)
        for run in (long_run, waiting[0]):
            server.post(f"{server.url}{run}cancel/")
        assert server.report(waiting[1])["modes"]
