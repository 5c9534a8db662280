"""Drives real Chromium against a real server and worker."""

import zipfile

import keras
import pytest
from playwright.sync_api import expect

from app.runs.examples import EXAMPLES
from tests.support import graphs, hlo, logs
from tests.support.accessibility import assert_accessible


def drop(page, *paths):
    """Drops files on the page with the events that a drag from the desktop produces."""
    box = page.locator(".drop").bounding_box()
    where = {"x": box["x"] + 20, "y": box["y"] + 20}
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "data": data, **where})


def test_a_dropped_graph_gets_a_verdict_a_cause_and_a_fix(page, tmp_path):
    drop(page, graphs.write_graph(graphs.rounding_trick, tmp_path / "rounding.pb"))
    verdict = page.locator("#verdict")
    expect(verdict.locator(".badge")).to_have_text("fatal")
    expect(verdict).to_contain_text("The constant_folding pass changes the result of 'y'")
    expect(verdict).to_contain_text('set_experimental_options({"constant_folding": False})')
    expect(page.locator("#passes tr.fatal").first).to_contain_text("constant_folding")

    page.click(".views >> text=Passes")
    expect(page.locator("#passes")).to_contain_text("changed nothing")
    page.goto("/")
    expect(page.locator(".runs tbody tr").first).to_contain_text("rounding.pb")


def test_a_dropped_saved_model_folder_keeps_its_weights(page, tmp_path):
    keras.Sequential([keras.Input([4]), keras.layers.Dense(2)]).export(
        tmp_path / "dense", verbose=False
    )
    drop(page, tmp_path / "dense")
    expect(page.locator("#verdict .badge")).to_have_text("clean")
    expect(page.locator("h1")).to_have_text("dense clean")
    page.click(".views >> text=Execution")
    expect(page.locator("main")).to_contain_text("2 from the checkpoint")


def test_an_error_keeps_the_form_and_a_rerun_takes_other_options(page):
    page.click("text=Upload with options")
    page.set_input_files("input[name=file]", EXAMPLES["forced-xla"].path)
    page.get_by_label("Mode", exact=True).select_option("jit")
    page.get_by_label("Input shapes").fill("x=four")
    page.click("button:text('Check')")
    expect(page.locator("#upload-errors")).to_contain_text("NAME=2x3")
    page.get_by_label("Input shapes").fill("")
    page.click("button:text('Check')")
    expect(page.locator("#verdict")).to_contain_text("XLA cannot compile SparseTensorDenseMatMul")

    page.click("text=Run again")
    page.get_by_label("Mode", exact=True).select_option("auto-cluster")
    page.click("button:text('Run again')")
    expect(page.locator("#verdict .badge")).to_have_text("clean")


def test_cancelling_a_graph_that_hangs_frees_the_worker(page, tmp_path):
    page.set_input_files(
        "input[name=file]", graphs.write_graph(graphs.endless_loop, tmp_path / "loop.pb")
    )
    expect(page.locator(".answer")).to_contain_text("unoptimised")
    expect(page.locator(".stages .running")).to_be_visible()
    page.click("text=Cancel")
    expect(page.locator(".answer")).to_contain_text("was cancelled")
    page.goto("/projects/default/upload/")
    page.click("text=A wall of E lines")
    expect(page.locator("#verdict .badge")).to_have_text("benign")


def test_a_file_of_modules_has_a_section_for_each(page, tmp_path):
    (tmp_path / "two.hlo").write_text(hlo.MLP + hlo.MISCOMPILED)
    drop(page, tmp_path / "two.hlo")
    expect(page.locator("#verdict")).to_contain_text("algsimp is at fault, in miscompiled")
    expect(page.locator("#module")).to_contain_text("miscompiled")
    expect(page.locator("#passes tr.fatal").first).to_contain_text("algsimp")

    page.click("a:text-is('mlp')")
    expect(page.locator("#module .badge")).to_have_text("clean")
    page.click(".views >> text=Passes")
    expect(page.locator("#passes")).to_contain_text("dynamic_padder")
    expect(page.locator("#passes tr.fatal")).to_have_count(0)
    page.click(".views >> text=Report")
    with page.expect_download() as download:
        page.click("text=optimised here")
    assert " fusion(" in download.value.path().read_text()


def test_a_pasted_log_shows_its_root_cause_among_folded_noise(page):
    page.click("text=Or paste a log or HLO")
    page.get_by_label("A log or HLO").fill(logs.CRASH)
    page.click("text=Check this text")
    expect(page.locator("#verdict")).to_contain_text("XLA needs a value at compile time")
    expect(page.locator("#L6")).to_be_visible()
    expect(page.locator("#L1")).to_be_hidden()
    page.click("#log summary")
    page.click("#L3 > a:first-child")
    expect(page.locator("#L3:target")).to_be_visible()
    page.click("#verdict a:has-text('xla-needs-constant')")
    expect(page.locator("h1")).to_contain_text("XLA needs a value")


@pytest.mark.long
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


@pytest.mark.parametrize("address", ["/projects/default/", "/projects/default/upload/"])
def test_after_back_the_form_sends_nothing_of_the_last_upload(page, tmp_path, address):
    def send(choose):
        choose()
        if "upload" in address:
            page.click("button:text-is('Check')")
        expect(page.locator("#verdict")).to_be_visible()
        verdict = page.locator("#verdict > .badge").inner_text()
        page.go_back()
        return verdict

    def paste(text):
        page.locator("details.paste").evaluate("details => details.open = true")
        page.get_by_label("A log or HLO").fill(text)
        if "upload" not in address:
            page.click("text=Check this text")

    (tmp_path / "noise.log").write_text(logs.NOISE)
    (tmp_path / "crash.log").write_text(logs.CRASH)
    page.goto(address)
    assert send(lambda: paste(logs.CRASH)) == "fatal"
    assert send(lambda: page.set_input_files("[name=file]", tmp_path / "noise.log")) == "benign"
    assert send(lambda: page.set_input_files("[name=file]", tmp_path / "crash.log")) == "fatal"
    assert send(lambda: paste(logs.NOISE)) == "benign"


def test_each_model_and_log_of_a_drop_can_be_opened_and_the_rest_is_listed(page, tmp_path):
    graphs.write_graph(graphs.rounding_trick, tmp_path / "wrong.pb")
    graphs.write_graph(graphs.healthy, tmp_path / "healthy.pb")
    (tmp_path / "rank0.log").write_text(logs.NOISE)
    (tmp_path / "rank1.log").write_text(logs.CRASH)
    (tmp_path / "lost.pb").touch()
    drop(page, *tmp_path.iterdir())
    expect(page.locator("#verdict")).to_contain_text("rank1.log")
    expect(page.get_by_label("Files of the upload")).to_contain_text("This file is empty")
    assert_accessible(page)
    page.get_by_label("2 logs").select_option("rank0.log")
    page.click("#log button")
    expect(page.locator("#log h2")).to_contain_text("rank0.log")
    expect(page.locator("#log .line.fatal")).to_have_count(0)
    for model, shape, node in (("healthy.pb", "[2, 4]", "Tanh"), ("wrong.pb", "[8]", "add_1")):
        page.click(".views >> text=Report")
        page.get_by_role("link", name=model, exact=True).click()
        page.click(".views >> text=Execution")
        expect(page.locator("main")).to_contain_text(shape)
        page.click(".views >> text=Graph")
        expect(page.locator("main svg").first).to_contain_text(node)
