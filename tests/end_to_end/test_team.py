"""A team's week, the example CI jobs, and schemathesis, against a real server."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from junitparser import JUnitXml
from playwright.sync_api import expect
from sarif_pydantic import Sarif

import graphtriage
from app.runs.examples import EXAMPLES as UPLOADS
from benchmarks.services import wait_for
from tests.support import hlo, logs
from tests.support.accessibility import assert_accessible
from tests.support.programs import require
from tests.support.receiver import receiver
from tests.support.server import PROGRAM

pytestmark = pytest.mark.long

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
# A constant that the dump left out is benign noise.
NOISY = hlo.module(
    "x = f32[8] parameter(0); w = f32[8] constant({...}); y = f32[8] add(x, w)", name="head"
)
HEALTHY = NOISY + hlo.MLP.replace("HloModule mlp", "HloModule body")
FAULTY = NOISY + hlo.MISCOMPILED.replace("HloModule miscompiled", "HloModule body")
NEEDS_A_GPU = hlo.module(
    'x = f32[4] parameter(0); y = f32[4] custom-call(x), custom_call_target="gemm"'
)


@pytest.fixture(scope="module")
def slack():
    with receiver() as server:
        yield server


@pytest.fixture(scope="module")
def server_environment(slack):
    return {
        "GRAPHTRIAGE_WEBHOOK_HOSTS": slack.host,
        "GRAPHTRIAGE_API_REQUESTS_PER_MINUTE": "100000",
    }


def job(server, project, token, **variables):
    """Returns a CI job's environment, free of any CI job that is running these tests."""
    path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
    own = {
        "GRAPHTRIAGE_URL": server.url,
        "GRAPHTRIAGE_PROJECT": project,
        "GRAPHTRIAGE_TOKEN": token,
    }
    return {"PATH": path, **own, **variables}


def shell(script, folder, environment):
    command = ["sh", "-ec", script]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )


def test_a_teams_week(server, slack, page, browser, tmp_path):
    page.goto("/projects/default/settings/")
    page.get_by_label("Token name").fill("ci")
    page.click("text=Make a token")
    token = page.locator("#secret code").inner_text()
    page.click("text=Make a link")
    invitation = page.locator("#secret code").inner_text()
    assert_accessible(page)
    page.click("text=Tell Slack")
    page.get_by_label("Address").fill(f"http://{slack.host}/hook")
    page.click("button:text('Save')")
    assert_accessible(page)

    member = browser.new_context(base_url=server.url).new_page()
    member.goto(invitation)
    assert_accessible(member)
    member.get_by_label("Username").fill("engineer")
    for field in member.locator("input[type=password]").all():
        field.fill("a long phrase")
    member.click("button:text('Join')")

    def ci(text, branch, commit):
        (tmp_path / "step.hlo").write_text(text)
        github = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_REF": f"refs/heads/{branch}",
            "GITHUB_SHA": commit,
        }
        script = "graphtriage submit step.hlo --junit out/junit.xml --sarif out/report.sarif"
        return shell(script, tmp_path, job(server, "default", token, **github))

    def junit_passes():
        [[case]] = JUnitXml.fromfile(str(tmp_path / "out" / "junit.xml"))
        return case.is_passed

    def told(count):
        wait_for(lambda: len(slack.received) >= count, "the webhook")
        return [json.loads(body)["event"] for _, _, body in slack.received]

    # Monday: the baseline has known noise.
    assert (ci(HEALTHY, "main", "a1").returncode, junit_passes()) == (0, True)
    member.click("nav >> text=Problems")
    expect(member.locator(".empty")).to_contain_text("No open problems")
    expect(member.locator(".views")).to_contain_text("Benign 1")

    # Tuesday: a branch adds a fatal problem, and a retry does not excuse it.
    for _ in range(2):
        failed = ci(FAULTY, "faster-norm", "b2")
        assert (failed.returncode, junit_passes()) == (1, False)
    assert f"{server.url}/problems/" in failed.stdout
    sarif = Sarif.model_validate_json((tmp_path / "out" / "report.sarif").read_text())
    assert next((r.rule_id, r.level.value) for r in sarif.runs[0].results) == (
        "xla-wrong-result",
        "error",
    )
    assert told(1) == ["new-fatal"]

    # Wednesday: someone takes it, by keyboard.
    member.reload()
    assert_accessible(member)
    member.keyboard.press("j")
    member.keyboard.press("a")
    expect(member.locator(".assignee")).to_have_text("engineer")
    expect(member.locator(".problems .name")).to_be_focused()
    member.keyboard.press("c")
    expect(member.locator(".problems")).to_contain_text("confirmed")
    member.click(".views >> text=Mine")
    member.click(".problems .name")
    assert_accessible(member)

    # Thursday: it is fixed, and merged.
    assert ci(HEALTHY, "faster-norm", "c3").returncode == 0
    member.get_by_label("Decision").select_option("fixed")
    member.get_by_label("Comment, or reason").fill("Divides once now.")
    member.click("button:text('Save')")
    expect(member.locator("#history")).to_contain_text("Divides once now.")
    assert ci(HEALTHY, "main", "d4").returncode == 0

    # Friday: it returns, and again a retry does not excuse it.
    assert [ci(FAULTY, "main", "e5").returncode for _ in range(2)] == [1, 1]
    member.click("nav >> text=Problems")
    expect(member.locator(".problems li")).to_contain_text(["regression"])
    member.click(".problems .name")
    expect(member.locator("#history")).to_contain_text("after it was fixed, and reopened it")
    assert told(2) == ["new-fatal", "regression"]
    member.context.close()


def test_submit_from_python_gives_the_report_and_the_gate(server, tmp_path):
    where = {"url": server.url, "project": "python", "token": server.token("python")}
    (path := tmp_path / "step.hlo").write_text(HEALTHY)
    report, gate = graphtriage.submit(path, branch="main", commit="a", **where)
    assert (report.verdict, gate.passed) == ("benign", True)
    path.write_text(FAULTY)
    report, gate = graphtriage.submit(path, branch="fix", commit="b", timeout=100, **where)
    assert (report.root_cause.pass_name, gate.passed) == ("algsimp", False)
    assert ([problem.rule for problem in gate.new], len(gate.known)) == (["xla-wrong-result"], 1)
    with pytest.raises(graphtriage.ServerError, match="HTTP 401"):
        graphtriage.submit(path, **where | {"token": "revoked"})


def test_submit_exits_as_check_does_and_an_accepted_gap_passes(server, tmp_path):
    environment = job(server, "gaps", token := server.token("gaps"))
    (tmp_path / "dump").mkdir()
    (tmp_path / "dump" / "module_0001.m.before_optimizations.txt").write_text(NEEDS_A_GPU)
    (tmp_path / "prose.txt").write_text("Nothing of a compiler.")
    gap = shell("graphtriage submit dump --format json", tmp_path, environment)
    assert gap.returncode == 3
    [unknown] = json.loads(gap.stdout)["gate"]["unknown"]
    headers, address = {"Authorization": f"Bearer {token}"}, f"/api/v1/problems/{unknown['id']}"
    server.http.patch(server.url + address, json={"status": "accepted"}, headers=headers)
    assert shell("graphtriage submit dump", tmp_path, environment).returncode == 0
    assert shell("graphtriage submit prose.txt", tmp_path, environment).returncode == 2
    assert shell("graphtriage submit dump --project default", tmp_path, environment).returncode == 2


def test_the_example_jobs_run(server, tmp_path):
    require("curl", "curl")
    github, gitlab = (
        yaml.safe_load((EXAMPLES / f"{n}.yml").read_text()) for n in ("github-actions", "gitlab-ci")
    )
    steps = {step.get("name"): step.get("run") for step in github["jobs"]["gate"]["steps"]}
    shutil.copytree(EXAMPLES, tmp_path / "ci")
    shutil.copy(UPLOADS["log"].path, tmp_path / "model.pb")
    token = server.token("examples")

    def on_gitlab(**variables):
        [script] = gitlab["graphtriage"]["script"]
        return shell(script, tmp_path, job(server, "examples", token, **variables)).returncode

    assert on_gitlab(CI_COMMIT_BRANCH="main", CI_COMMIT_SHA="a") == 1
    assert on_gitlab(CI_MERGE_REQUEST_IID="7", CI_COMMIT_SHA="b") == 0
    assert JUnitXml.fromfile(str(tmp_path / "graphtriage.xml")).failures == 0
    assert on_gitlab(CI_COMMIT_SHA="not a commit") == on_gitlab(GRAPHTRIAGE_TOKEN="") == 2
    assert not (tmp_path / "graphtriage.xml").exists()
    environment = job(server, "examples", token, GITHUB_STEP_SUMMARY="page.md")
    assert shell(f"{steps['Gate']}\n{steps['Summary']}", tmp_path, environment).returncode == 0
    assert (tmp_path / "page.md").read_text().startswith("**Gate passed.**")
    uploaded = github["jobs"]["gate"]["steps"][-1]["with"]["sarif_file"]
    assert Sarif.model_validate_json((tmp_path / uploaded).read_text()).runs[0].results


def test_the_api_docs_are_served_from_here(page):
    page.goto("/api/v1/docs")
    page.get_by_text("Get Gate").click()
    expect(page.locator("body")).to_contain_text("fail_on")


def test_schemathesis_finds_no_server_error(server, tmp_path):
    """Schemathesis is given a real run and problem, or it would get no further than 404."""
    token = server.token("fuzzed")
    (tmp_path / "crash.log").write_text(logs.CRASH)
    ended = shell(
        "graphtriage submit crash.log --format json", tmp_path, job(server, "fuzzed", token)
    )
    gate = json.loads(ended.stdout)["gate"]
    (tmp_path / "schemathesis.toml").write_text(f"""
        [parameters]
        slug = "fuzzed"
        [[operations]]
        include-path-regex = "/problems/"
        parameters = {{ id = {gate["new"][0]["id"]} }}
        [[operations]]
        include-path-regex = "/runs/"
        include-method = "GET"
        parameters = {{ id = "{gate["url"].split("/")[-2]}" }}
    """)
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [
        *(
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/api/v1/openapi.json",
        ),
        *("--header", f"Authorization: Bearer {token}", "--checks", checks),
        *("--phases", "coverage,fuzzing", "--max-examples", "25", "--seed", "1"),
        *("--suppress-health-check", "all"),
    ]
    fuzzed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert fuzzed.returncode == 0, fuzzed.stdout[-6000:]


def test_outside_ci_a_failed_build_fails_again_and_is_told_what_it_lacks(server, tmp_path):
    environment = job(server, "laptop", server.token("laptop"))
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "train.log").write_text(f"{logs.TRACEBACK}ValueError: bad batch\n")
    for _ in range(2):
        ended = shell("touch logs/*; graphtriage submit logs --branch main", tmp_path, environment)
        assert (ended.returncode, "Warning: no commit was found" in ended.stderr) == (1, True)
