import json
import subprocess
from pathlib import Path

import pytest
import tensorflow as tf
from playwright.sync_api import expect

from benchmarks.services import wait_for
from tests.end_to_end.conftest import browser, page  # noqa: F401 - fixtures
from tests.support.accessibility import assert_accessible
from tests.support.graphs import fed, write_graph
from tests.support.server import PROGRAM, Server

pytestmark = pytest.mark.toolchains

LAZY = Path(__file__).with_name("lazy_variables.pbtxt")


def run(folder, *arguments):
    environment = {"GRAPHTRIAGE_DATA_DIR": str(folder)}
    return subprocess.run(
        [PROGRAM, *arguments], env=environment, capture_output=True, text=True, check=False
    )


@pytest.fixture(scope="module")
def server(old_tensorflow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "data"
    added = run(folder, "toolchain", "add", "tf2.4", "--python", old_tensorflow.toolchain.python)
    assert added.stdout == "tf2.4: TensorFlow 2.4.4\n", added.stderr
    with Server(folder) as running:
        yield running.sign_in()


def test_one_action_says_where_it_fails_and_where_it_passes(page, server):  # noqa: F811
    first = server.upload(LAZY)
    server.report(first)
    wait_for(lambda: "TensorFlow 2.4.4" in server.page(f"{first}versions/"), "the announcement")
    page.goto(f"{first}versions/")
    page.get_by_role("button", name="Run on other versions").click()
    expect(page.locator(".answer")).to_have_text(
        "It fails on TensorFlow 2.4.4, passes on TensorFlow 2.22.0."
    )
    assert_accessible(page)
    page.get_by_role("link", name="What changed").click()
    expect(page.locator("main")).to_contain_text("2.4.4")


def test_check_and_reduce_take_a_toolchain_by_name(server, tmp_path):
    checked = run(server.folder, "check", LAZY, "--toolchain", "tf2.4", "--format", "json")
    assert json.loads(checked.stdout)["toolchain"]["name"] == "tf2.4"
    graph = write_graph(lambda: tf.sin(tf.linalg.sqrtm(tf.tanh(fed([2, 2])))), tmp_path / "g.pb")
    how = "--toolchain", "tf2.4", "--mode", "jit"
    reduced = run(server.folder, "reduce", graph, *how, "-o", tmp_path / "out.pb")
    assert "TensorFlow 2.4.4" in reduced.stdout, reduced.stderr
    assert "Its script reproduced the failure" in reduced.stdout, reduced.stdout + reduced.stderr
