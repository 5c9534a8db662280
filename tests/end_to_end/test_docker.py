"""Checks `docker/` as Compose reads it, and runs its commands natively behind its proxy."""

import json
import os
import re
import secrets
import shutil
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pygraphviz
import pytest
import redis
from playwright.sync_api import expect

from benchmarks import services
from benchmarks.installs import Install
from benchmarks.services import Service, wait_for
from tests.support import programs

pytestmark = pytest.mark.long

DOCKER = Path(__file__).parents[2] / "docker"
DOCKERFILE = (DOCKER / "Dockerfile").read_text()
OURS = ("web", "worker", "gpu-worker", "sweeper")


def read_compose(folder, **filled):
    shutil.copytree(DOCKER, folder, ignore=shutil.ignore_patterns(".env"))
    settings = (DOCKER / "example.env").read_text() + "".join(
        f"{k}={v}\n" for k, v in filled.items()
    )
    (folder / ".env").write_text(settings)
    program = programs.from_conda_forge("docker-compose", "docker-compose")
    command = [program, "--profile", "gpu", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    read = read_compose(
        tmp_path_factory.mktemp("compose") / "docker",
        GRAPHTRIAGE_URL=f"https://localhost:{services.free_port()}/",
        GRAPHTRIAGE_SECRET_KEY=secrets.token_hex(32),
        POSTGRES_PASSWORD="secret",
    )
    assert read.returncode == 0, read.stderr
    return json.loads(read.stdout)["services"]


def command_of(service):
    stage = DOCKERFILE.partition(f"FROM base AS {service['build']['target']}\n")[2]
    return [
        "graphtriage",
        *(service["command"] or json.loads(re.search(r"(?m)^CMD (.*)", stage)[1])),
    ]


def test_compose_refuses_to_start_without_its_secrets(tmp_path):
    assert "set it in .env" in read_compose(tmp_path / "docker").stderr


def test_no_image_runs_as_root_and_only_the_gpu_profile_asks_for_a_gpu(compose):
    assert re.findall(r"(?m)^USER (.*)", DOCKERFILE) == ["10001"]
    assert [name for name in OURS if compose[name].get("profiles")] == ["gpu-worker"]
    assert command_of(compose["gpu-worker"]) == ["graphtriage", "worker", "--cpu", "0", "--no-logs"]
    assert [name for name, service in compose.items() if "ports" in service] == ["proxy"]


def test_its_commands_serve_a_team_over_tls(compose, browser, tmp_path):
    programs.require_team_services()
    given, port, queue_port = (
        compose["web"]["environment"],
        services.free_port(),
        services.free_port(),
    )
    url = given["GRAPHTRIAGE_URL"].rstrip("/")
    with ExitStack() as stack:
        broker = [*compose["redis"]["command"], "--bind", "127.0.0.1", "--port", str(queue_port)]
        stack.enter_context(
            Service(broker, lambda: services.accepts(queue_port), options={"cwd": tmp_path})
        )
        settings = given | {
            "DATABASE_URL": stack.enter_context(services.postgresql()).url,
            "REDIS_URL": f"redis://127.0.0.1:{queue_port}/0",
            "GRAPHTRIAGE_PRODUCTION": re.search(r"GRAPHTRIAGE_PRODUCTION=(\w+)", DOCKERFILE)[1],
            "GRAPHTRIAGE_BLOBS": str(tmp_path / "blobs"),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        (tmp_path / "blobs").mkdir()
        site = Install(tmp_path, settings, stack, port)

        def is_healthy(name):
            test = [
                part.replace(":8000", f":{port}") for part in compose[name]["healthcheck"]["test"]
            ]
            return not subprocess.run(
                test[1:], env=site.environment, capture_output=True, check=False
            ).returncode

        assert not is_healthy("worker")
        for name in ("worker", "sweeper", "web"):
            here = ["--host", "127.0.0.1", "--port", str(port)] * (name == "web")
            site.start(
                name, command_of(compose[name]) + here, GRAPHTRIAGE_DATA_DIR=str(tmp_path / name)
            )
        wait_for(lambda: all(map(is_healthy, ("web", "sweeper", "worker"))), "the health checks")
        assert not is_healthy("gpu-worker")
        with redis.from_url(settings["REDIS_URL"]) as client:
            assert client.config_get("appendonly", "maxmemory-policy") == {
                "appendonly": "yes",
                "maxmemory-policy": "noeviction",
            }

        programs.require("caddy", "caddy")
        proxy = [
            part.replace("$$", "$").replace("/etc/caddy", str(DOCKER))
            for part in compose["proxy"]["command"]
        ]
        homes = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
        options = {
            "env": site.environment | homes | {"GRAPHTRIAGE_WEB": f"127.0.0.1:{port}"},
            "stderr": subprocess.DEVNULL,
        }
        stack.enter_context(
            Service(
                proxy, lambda: any(tmp_path.glob("caddy/certificates/*/*/*.crt")), options=options
            )
        )
        assert site.http.get("/").headers["Location"].startswith("https://")

        context = stack.enter_context(browser.new_context(base_url=url, ignore_https_errors=True))
        page = context.new_page()
        page.goto(site.command("manage", "signin_link").strip())
        page.locator(".examples button").first.click()
        expect(page.locator("h1 .badge")).to_be_visible()
        run = page.url.split("/")[-2]
        assert {cookie["secure"] for cookie in context.cookies()} == {True}

        trusted = ssl.create_default_context(
            cafile=tmp_path / "caddy/pki/authorities/local/root.crt"
        )
        answer = httpx.get(
            f"{url}/api/v1/runs/{run}", headers=site.http.headers, verify=trusted, trust_env=False
        )
        assert answer.json()["url"] == page.url
        assert "max-age" in answer.headers["Strict-Transport-Security"]
    lines = [json.loads(line) for line in site.log.read_text().splitlines()]
    assert [line["message"] for line in lines if line.get("run") == run][:2] == [
        "Accepted",
        "Started",
    ]
    assert any(line.get("run") == run and "verdict" in line for line in lines)


def test_the_images_install_every_library_that_the_graphviz_wheel_links():
    readelf, dpkg = programs.require("readelf", "binutils"), programs.require("dpkg-query", "dpkg")
    packages = Path(pygraphviz.__file__).parents[1]
    carried = list(packages.glob("pygraphviz*/**/*.so*"))
    dynamic = subprocess.check_output([readelf, "--dynamic", *carried], text=True)
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) - {path.name for path in carried}
    owners = subprocess.check_output([dpkg, "--search", *(f"*/{n}" for n in needed)], text=True)
    # Later Debian releases add "t64" to some of these names.
    owning = {line.partition(":")[0].removesuffix("t64") for line in owners.splitlines()}
    in_any_debian = {"libc6", "libgcc-s1", "libstdc++6", "zlib1g"}
    known = {
        name
        for name in owning
        if name.startswith("lib") and not name.startswith(("lib32", "libc6"))
    }
    assert "libexpat1" in known
    assert known - in_any_debian <= set(DOCKERFILE.split())
