"""A page makes as many queries for many rows as for few."""

import pytest

from tests.support import team


@pytest.mark.parametrize(
    ("path", "queries"),
    [("/projects/vision/", 8), ("/runs/{run}/", 14), ("/projects/vision/problems/", 13)],
    ids=["run list", "report", "triage queue"],
)
def test_the_count_is_fixed(signed_in, project, django_assert_num_queries, path, queries):
    client = signed_in()
    for runs, found in ((2, ["wrong"]), (60, ["wrong", "crash", "risk", "noise", "hang", "gap"])):
        for number in range(runs):
            run = team.build(project, *found, name=f"model {number % (runs // 2)}")
        with django_assert_num_queries(queries):
            assert client.get(path.format(run=run.pk)).status_code == 200
