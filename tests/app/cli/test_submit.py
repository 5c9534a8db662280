import io
import json
import tarfile

import pytest

from app.client import build
from app.client.api import Client, ServerError
from app.client.packing import packed
from tests.support.receiver import receiver

GITHUB = {"GITHUB_ACTIONS": "true", "GITHUB_SHA": "abc"}
GITLAB = {"GITLAB_CI": "true", "CI_COMMIT_SHA": "abc"}


@pytest.mark.parametrize(
    ("environment", "branch"),
    [
        (GITHUB | {"GITHUB_REF": "refs/heads/fix/it", "GITHUB_HEAD_REF": ""}, "fix/it"),
        (GITHUB | {"GITHUB_REF_NAME": "main"}, "main"),
        (GITHUB | {"GITHUB_REF": "refs/pull/7/merge", "GITHUB_HEAD_REF": "fix"}, "fix"),
        (GITHUB | {"GITHUB_REF": "refs/pull/7/merge", "GITHUB_HEAD_REF": "main"}, "proposed/main"),
        (GITHUB | {"GITHUB_REF": "refs/tags/main"}, "tags/main"),
        (GITLAB | {"CI_COMMIT_BRANCH": "main"}, "main"),
        (GITLAB | {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "main"}, "proposed/main"),
        (GITLAB | {"CI_COMMIT_TAG": "v1"}, "tags/v1"),
    ],
)
def test_branch_and_commit_come_from_ci(environment, branch):
    assert build.detect(environment, "main") == (branch, "abc")


def test_an_upload_is_sent_again_whole_under_the_same_key():
    statuses, said, shares = [502, 429, 202], [], []
    with receiver(lambda request, body: (statuses.pop(0), b'{"id": "7"}')) as server:
        client = Client(f"http://{server.host}/", "token", "vision", said.append)
        run = client.upload({"file": ("a.pb", io.BytesIO(b"graph" * 50_000))}, {}, shares.append)
    assert (run, len(said), shares[-1]) == ({"id": "7"}, 2, 1)
    assert len({headers["Idempotency-Key"] for _, headers, _ in server.received}) == 1
    assert [body.count(b"graph") for _, _, body in server.received] == [50_000] * 3


@pytest.mark.parametrize(("status", "words"), [(401, "revoked"), (302, "to /elsewhere")])
def test_a_refusal_or_a_redirect_is_told_and_not_tried_again(status, words):
    answer = json.dumps({"error": "It is revoked."} if status == 401 else []).encode()
    with receiver(lambda request, body: (status, answer)) as server:
        with pytest.raises(ServerError, match=words):
            Client(f"http://{server.host}", "token", "vision", print).project()
        assert len(server.received) == 1


def test_a_folder_goes_as_one_archive_without_its_litter(tmp_path):
    (tmp_path / "dump" / "inner").mkdir(parents=True)
    for name in ("module_0001.a.txt", "inner/b", ".DS_Store"):
        (tmp_path / "dump" / name).write_text(name)
    with packed(tmp_path / "dump") as (file, name):
        file.seek(0)
        with tarfile.open(fileobj=file) as archive:
            assert (name, archive.getnames()) == ("dump.tar.gz", ["module_0001.a.txt", "inner/b"])
