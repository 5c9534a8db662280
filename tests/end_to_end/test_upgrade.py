"""What a release stored still opens in full, and no problem that it knew comes back as new."""

import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from benchmarks import installs
from tests.support.server import ON_DEMAND, PROGRAM

pytestmark = pytest.mark.long

RELEASE = Path(__file__).parents[1] / "releases" / "0.1.0.tar.xz"
PROBLEMS = "/api/v1/projects/default/problems"


def unpacked(folder):
    with tarfile.open(RELEASE) as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "answers.json").read_text())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    answers = unpacked(folder := tmp_path_factory.mktemp("release"))
    with installs.embedded(folder, ON_DEMAND) as install:
        install.sign_in()
        install.answers = answers
        install.runs = install.http.get("/api/v1/projects/default/runs").json()["items"]
        yield install


def as_far_as(old, new):
    """Returns the part of a new response that the old response has keys for."""
    if isinstance(old, dict):
        return {key: as_far_as(value, new[key]) for key, value in old.items()}
    if isinstance(old, list) and len(old) == len(new):
        return [as_far_as(*pair) for pair in zip(old, new, strict=True)]
    return new


def assert_answers_as_before(site, answers):
    for path, old in answers.items():
        new = json.loads(site.http.get(f"/api/v1/{path}").text.replace(site.url, ""))
        assert as_far_as(old, new) == old, path


def upload_again(site, name, change=lambda content: content):
    """Uploads a model's original file again on a branch, and returns that run's gate."""
    [run] = [run for run in site.runs if run["name"] == name]
    (path := site.folder / "again").write_bytes(
        change(site.http.get(f"/runs/{run['id']}/upload/").content)
    )
    again = site.upload(
        path, name=name, branch="work", commit="b", mode="jit" * (name == "blocked")
    )
    site.ended(again)
    return site.http.get(f"/api/v1/runs/{again}/gate").json()


def test_every_report_gate_problem_and_page_is_as_it_was(site):
    assert_answers_as_before(site, site.answers)
    for run in site.runs:
        tabs = ["", "passes/", "diff/"] + ["graph/", "clusters/", "execute/"] * bool(run["mode"])
        for page in (site.http.get(f"/runs/{run['id']}/{tab}") for tab in tabs):
            assert (page.status_code, "missing from" in page.text) == (200, False)


def test_its_files_give_no_new_problem_and_its_decisions_hold(site):
    before = site.http.get(PROBLEMS).json()["count"]
    gates = {run["name"]: upload_again(site, run["name"]) for run in site.runs}
    assert [name for name, gate in gates.items() if gate["new"] or gate["minor"]] == []
    # That log has an error that no rule knows, which kept its gate from passing before too.
    assert [name for name, gate in gates.items() if not gate["passed"]] == ["crash"]
    assert site.http.get(PROBLEMS).json()["count"] == before
    fatal = {
        n: [p for p in gate["accepted"] if p["severity"] == "fatal"] for n, gate in gates.items()
    }
    assert {name: len(found) for name, found in fatal.items() if found} == {
        "import": 1,
        "blocked": 2,
    }


def test_another_failure_under_an_old_fingerprint_is_new_and_not_accepted(site):
    gate = upload_again(site, "import", lambda log: log.replace(b"optax", b"orbax"))
    assert ["'orbax'" in problem["message"] for problem in gate["new"]] == [True]


def test_its_backup_is_restored_and_migrated(tmp_path):
    answers = unpacked(tmp_path / "release")
    command = [PROGRAM, "restore", tmp_path / "release/backup", "--data-dir", tmp_path / "data"]
    assert subprocess.check_output(command, text=True).startswith("Restored: 8 runs")
    with installs.embedded(tmp_path, ON_DEMAND) as site:
        assert_answers_as_before(site, answers)
