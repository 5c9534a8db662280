import pytest
from django.urls import reverse

from app.accounts.models import Project
from app.runs import urls
from app.runs.models import Run
from tests.support.runs import finished

CHANGING = {"upload", "example", "run-cancel", "run-rerun"}


@pytest.fixture
def addresses(project):
    """Every route of the app, so that a new one cannot be forgotten."""
    run = finished(project)
    values = {"slug": "vision", "key": "noise", "pk": run.pk, "format_name": "json", "number": 1}
    values["digest"] = run.report["graph"]["snapshot"]
    return {
        route.name: reverse(
            route.name, kwargs={name: values[name] for name in route.pattern.converters}
        )
        for route in urls.urlpatterns
    }


def visit(client, name, address):
    return client.post(address) if name in CHANGING else client.get(address)


def test_no_page_or_file_is_served_without_login(client, addresses):
    for name, address in {**addresses, "password": "/accounts/password/"}.items():
        assert visit(client, name, address).url.startswith("/accounts/login/"), name
    assert client.get("/healthz").status_code == 200


def test_to_an_outsider_the_project_does_not_exist(signed_in, addresses):
    client = signed_in("outsider")
    assert b"Vision" not in client.get(addresses.pop("home")).content
    assert {visit(client, *route).status_code for route in addresses.items()} == {404}


def test_a_viewer_reads_but_changes_nothing(signed_in, addresses):
    client = signed_in("viewer")
    # The run has no HLO text and no nodes.
    del addresses["home"], addresses["run-snapshot-text"], addresses["run-node"]
    for name, address in addresses.items():
        assert visit(client, name, address).status_code == (403 if name in CHANGING else 200), name
    assert Run.objects.count() == 1


def test_a_hash_does_not_open_another_projects_blob(signed_in, project):
    ours, theirs = finished(project), finished(Project.objects.create(slug="other"), "secret")
    for digest in (theirs.upload_blob, theirs.report["graph"]["snapshot"]):
        assert signed_in().get(f"/runs/{ours.pk}/snapshots/{digest}/").status_code == 404


def test_an_expired_session_sends_htmx_to_the_sign_in_page(client, addresses):
    response = client.get(addresses["run-progress"], headers={"HX-Request": "true"})
    assert response["HX-Redirect"] == "/accounts/login/"
