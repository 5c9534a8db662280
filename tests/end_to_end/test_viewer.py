"""Clicks in Chromium from a verdict to its pass and node, and through a run diff."""

import re

import pytest
import tensorflow as tf
from playwright.sync_api import expect

from app.runs.examples import EXAMPLES
from benchmarks.services import wait_for
from tests.support import graphs
from tests.support.accessibility import assert_accessible


def model(last_layer, prefix):
    def build():
        value = graphs.fed([8])
        for number in range(3):
            with tf.name_scope(f"{prefix}_{number}"):
                value = tf.sin(value * 2.0)
        with tf.name_scope("head"):
            return value * 10 + last_layer + -12582912.0

    return build


@pytest.fixture(scope="module")
def runs(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    paths = {
        "good": graphs.write_graph(model(1.0, "dense"), folder / "good.pb"),
        "bad": graphs.write_graph(model(12582912.0, "renamed"), folder / "bad.pb"),
        "hlo": EXAMPLES["padding"].path,
        "log": EXAMPLES["log"].path,
    }
    made = {
        key: server.upload(path, name="model" if path.suffix == ".pb" else "")
        for key, path in paths.items()
    }
    for run in made.values():
        server.report(run)
    return made


def test_two_clicks_lead_from_the_verdict_to_the_pass_and_the_node(page, runs):
    page.goto(runs["bad"])
    expect(page.locator("#verdict .first-node")).to_contain_text("in layer head")
    page.click("#verdict a:has-text('constant_folding')")
    expect(page.locator(".subject")).to_contain_text("constant_folding changed")
    expect(page.locator(".side-by-side mark").first).to_be_visible()
    page.locator(".picture a.marked", has_text="head/add_1").first.click()
    expect(page.locator("#node")).to_contain_text("head/add_1")
    expect(page.locator(".picture .chosen")).to_be_visible()
    page.locator("#history a", has_text="constant_folding").first.click()
    expect(page.locator(".side-by-side")).to_contain_text("head/add_1")


def test_the_graph_works_by_keyboard_and_its_address_restores_it(page, runs):
    page.goto(runs["bad"] + "graph/")
    boxes = page.locator(".picture .box")
    all_open = boxes.count()
    page.get_by_label("Close renamed_1").focus()
    page.keyboard.press("Enter")
    expect(page.locator(".box.group", has_text="renamed_1")).to_be_focused()
    assert boxes.count() < all_open

    page.keyboard.press("/")
    page.keyboard.type("sin\n")
    expect(page.locator("#hits li")).to_have_count(3)
    page.click("#hits a >> nth=0")
    expect(page.locator(".picture .chosen")).to_be_focused()
    for _ in range(4):
        page.keyboard.press("+")
    page.wait_for_function("() => /,2\\./.test(location.hash)")
    before = page.locator(".chosen").bounding_box()
    page.reload()
    assert page.locator(".chosen").bounding_box() == pytest.approx(before, abs=4)

    x, y = before["x"] + before["width"] / 2, before["y"] + before["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 60, y, steps=3)
    page.mouse.up()
    assert page.locator(".chosen").bounding_box()["x"] == pytest.approx(before["x"] - 60, abs=5)


def test_one_click_shows_what_changed_since_the_previous_run(page, runs):
    page.goto(runs["bad"])
    page.click(".views >> text=Changes")
    expect(page.locator(".answer")).to_have_text(
        "Was clean, now fatal. Findings: 1 new. In the graph, 1 node changed."
    )
    expect(page.locator("#new")).to_contain_text("Optimisation changes the result")
    expect(page.locator(".side-by-side .new mark")).to_contain_text("1.2582912e+07")
    page.click("text=Swap")
    expect(page.locator("#resolved")).to_contain_text("Optimisation changes the result")
    page.click(".side-by-side .old a")
    expect(page).to_have_url(re.compile(runs["bad"] + "graph/"))

    page.goto("/")
    page.get_by_label("Compare model").first.check()
    page.get_by_label("Compare training_crash.log").check()
    page.click("#compare")
    expect(page.locator("#not-checked")).to_contain_text("it is only a log")


def test_the_summary_is_copied_as_markdown(page, runs):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(runs["bad"])
    page.click("text=Bug report")
    page.click("button:text('Copy')")
    copied = wait_for(lambda: page.evaluate("navigator.clipboard.readText()"), "the copy")
    assert copied.startswith(r"## The constant\_folding pass changes the result")
    assert "### Steps to reproduce" in copied
    assert f"- tensorflow: {tf.__version__}" in copied


@pytest.mark.long
def test_every_page_is_accessible(page, runs):
    page.goto(runs["bad"])
    faulty_pass = page.locator("#passes tr.fatal a").first.get_attribute("href")
    views = [
        "",
        "passes/",
        "graph/?node=head/add&colour=clusters",
        "clusters/",
        "execute/",
        "diff/",
    ]
    for address in (
        *("/", "/rules/", "/projects/default/upload/", faulty_pass, runs["log"]),
        *(runs["bad"] + view for view in (*views, "summary/", "rerun/")),
        *(runs["hlo"] + view for view in ("pad/", "execute/")),
    ):
        page.goto(address)
        assert_accessible(page)
