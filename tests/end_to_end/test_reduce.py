import json
import subprocess
import zipfile

from playwright.sync_api import expect

from tests.support import graphs
from tests.support.accessibility import assert_accessible
from tests.support.server import PROGRAM


def test_a_button_on_a_fatal_finding_leads_to_a_bundle(page, server, tmp_path):
    run = server.upload(
        graphs.write_graph(graphs.rounding_trick, tmp_path / "g.pb"), mode="grappler"
    )
    server.report(run)
    page.goto(run)
    page.get_by_role("button", name="Reduce to a small repro").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".answer")).to_contain_text("cancelled")
    page.goto(run)
    page.get_by_role("button", name="Reduce to a small repro").click()
    expect(page.locator(".answer")).to_contain_text("still fails in the same way")
    expect(page.locator("table")).to_contain_text("12582912")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the bundle").click()
    assert "reduced/reproduce.py" in zipfile.ZipFile(download.value.path()).namelist()


def test_the_command_writes_a_graph_that_check_accepts_and_never_over_its_input(tmp_path):
    def run(*arguments):
        return subprocess.run(
            [PROGRAM, *arguments], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    graphs.write_graph(graphs.rounding_trick, tmp_path / "g.pb")
    assert run("reduce", "g.pb", "-o", "./g.pb").returncode == 2
    assert (
        "To share: out.pb.bundle"
        in run("reduce", "g.pb", "-o", "out.pb", "--mode", "grappler").stdout
    )
    assert json.loads((tmp_path / "out.pb.names.json").read_text())["names"]
    assert run("check", "out.pb", "--mode", "grappler").returncode == 1
