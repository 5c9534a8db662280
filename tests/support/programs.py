"""Programs that some tests need, and throw-away servers."""

import contextlib
import os
import signal
import subprocess

import boto3
import pytest

from benchmarks import services

WEED = (
    "-ip=127.0.0.1",
    "-ip.bind=127.0.0.1",
    "-master.volumeSizeLimitMB=64",
    "-volume.max=50",
    "-master.telemetry=false",
    "-s3.port.iceberg=0",
)


def require(program, package):
    """Skips the test without it, except under CI, where a skip would hide a broken set-up."""
    found = services.find(program)
    if found:
        return found
    message = f"{program} is not installed; get it with: apt-get install {package}"
    return pytest.fail(message) if os.environ.get("CI") else pytest.skip(message)


def from_conda_forge(program, package):
    if not (found := services.find(program)):
        pytest.skip(f"{program} is not installed; conda-forge has it, as {package}")
    return found


@contextlib.contextmanager
def bucket(folder):
    """A real S3 server, and the settings that lead to a new bucket on it."""
    ports = {part: services.free_port() for part in ("master", "volume", "filer", "s3")}
    flags = [f"-{part}.port={port}" for part, port in ports.items()]
    flags += [f"-{part}.port.grpc={services.free_port()}" for part in ports]
    server = [
        from_conda_forge("weed", "seaweedfs"),
        "server",
        "-s3",
        f"-dir={folder}",
        *flags,
        *WEED,
    ]
    keys = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "only for tests"}
    url = f"http://127.0.0.1:{ports['s3']}"
    options = {"env": os.environ | keys, "stderr": subprocess.DEVNULL, "cwd": folder}
    with services.Service(
        server, lambda: services.accepts(ports["s3"]), url, options, signal.SIGKILL
    ) as service:
        client = boto3.client("s3", endpoint_url=url, **{k.lower(): v for k, v in keys.items()})
        client.create_bucket(Bucket="blobs")
        yield service, keys | {"AWS_ENDPOINT_URL": url, "GRAPHTRIAGE_BLOBS": "s3://blobs/team"}


@contextlib.contextmanager
def redis():
    require("redis-server", "redis-server")
    with services.redis() as service:
        yield service.url


@contextlib.contextmanager
def postgresql():
    require("initdb", "postgresql")
    with services.postgresql() as service:
        yield service.url


def require_team_services():
    require("redis-server", "redis-server")
    require("initdb", "postgresql")


def require_own_mounts():
    as_a_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    command = ["unshare", *as_a_user, "--mount", "mount", "-t", "tmpfs", "probe", "/tmp"]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("a filesystem of its own needs root, or user namespaces")
