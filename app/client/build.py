"""Which branch and commit a CI job is building."""

from collections.abc import Mapping
from typing import NamedTuple


class Build(NamedTuple):
    branch: str
    commit: str


def detect(environment: Mapping[str, str], default_branch: str) -> Build:
    """A fork's branch or a tag may have the default branch's name, and must not become its baseline."""
    get = environment.get
    if get("GITHUB_ACTIONS"):
        proposed, commit = get("GITHUB_HEAD_REF", ""), get("GITHUB_SHA", "")
        kind, _, name = get("GITHUB_REF", "").removeprefix("refs/").partition("/")
        name = name or get("GITHUB_REF_NAME", "")
        branch = f"tags/{name}" if kind == "tags" else name
    elif get("GITLAB_CI"):
        proposed, commit = get("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", ""), get("CI_COMMIT_SHA", "")
        tag = get("CI_COMMIT_TAG")
        branch = f"tags/{tag}" if tag else get("CI_COMMIT_BRANCH") or get("CI_COMMIT_REF_NAME", "")
    else:
        return Build("", "")
    return Build(
        f"proposed/{proposed}" if proposed == default_branch else proposed or branch, commit
    )
