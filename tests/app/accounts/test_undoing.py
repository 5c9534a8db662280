"""Renaming, deleting and editing, by page and by API, and forms that are sent twice."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test import Client

from app.accounts import invitations, tokens
from app.accounts.models import AuditEntry, Project, User
from app.runs.models import Run, UnusedBlob
from app.triage import decisions, gate
from app.triage.models import Event
from app.webhooks.models import Webhook
from tests.support import team
from tests.support.racing import at_once

SETTINGS = "/projects/vision/settings/"
API = "/api/v1/projects/vision"
JSON = "application/json"


def api_of(project, administers="", maker=None):
    secret = tokens.issue(project, "ci", created_by=maker, administers=administers)
    return Client(headers={"Authorization": f"Bearer {secret}"})


def history(project):
    return [entry.what for entry in AuditEntry.objects.filter(project=project)]


def user(name):
    return User.objects.get(username=name)


@pytest.fixture
def root(project, signed_in):
    User.objects.filter(username="admin").update(is_superuser=True)
    return signed_in("admin")


def test_a_former_slug_keeps_working_for_members_and_tokens_only(project, signed_in):
    api, admin = api_of(project), signed_in("admin")
    fields = {"name": "Vision", "default_branch": "main", "slug": "sight"}
    assert admin.post(SETTINGS, fields).url == "/projects/sight/settings/"
    assert (
        admin.get("/projects/vision/problems/?view=all").url == "/projects/sight/problems/?view=all"
    )
    assert api.get(API).json()["slug"] == "sight"
    assert history(project) == ["changed the slug from vision to sight"]
    assert signed_in("outsider").get("/projects/vision/").status_code == 404
    other = api_of(Project.objects.create(slug="other", name="Other"), "project")
    assert (
        "slug" in other.patch("/api/v1/projects/other", {"slug": "vision"}, JSON).json()["fields"]
    )
    assert api_of(project, "project").patch(API, {"slug": "vision"}, JSON).status_code == 200
    assert [former.slug for former in project.former_slugs.all()] == ["sight"]


def test_a_project_is_deleted_only_once_its_slug_is_typed(project, signed_in):
    run, admin = team.build(project, "wrong"), signed_in("admin")
    assert "Its 1 run," in admin.get(f"{SETTINGS}delete/").text
    assert admin.post(f"{SETTINGS}delete/", {"typed": "Vision"}).status_code == 422
    assert admin.post(f"{SETTINGS}delete/", {"typed": "vision"}).url == "/projects/"
    assert (Project.objects.count(), Run.objects.count()) == (0, 0)
    assert UnusedBlob.objects.filter(digest=run.upload_blob).exists()
    assert history(None) == ["deleted the project Vision (vision)"]


def test_an_admin_token_administers_only_while_its_maker_does(project):
    plain, admin = api_of(project), api_of(project, "project", user("admin"))
    assert plain.patch(API, {"budgets": ["memory=5%"]}, JSON).status_code == 403
    assert admin.patch(API, {"budgets": ["memory=5%"]}, JSON).json()["budgets"] == {"memory": 5}
    assert admin.get("/api/v1/users").status_code == 403
    assert admin.delete(f"{API}?confirm=other").status_code == 422
    project.memberships.filter(role="admin").update(role="member")
    assert admin.delete(f"{API}?confirm=vision").status_code == 403
    assert api_of(project, "project").delete(f"{API}?confirm=vision").status_code == 204


def test_only_a_superuser_makes_a_token_for_the_servers_users(project, signed_in):
    fields = {"name": "all", "administers": "server"}
    assert signed_in("admin").post(f"{SETTINGS}tokens/", fields).status_code == 422


def test_a_renamed_model_keeps_its_history_its_acceptance_and_its_old_name(project, signed_in):
    first, admin = team.build(project, "wrong", commit="a"), signed_in("admin")
    decisions.apply(team.problem(project).pk, {"status": "accepted"}, "member", None)
    admin.post(f"{SETTINGS}rename-model/?name=resnet", {"new_name": "encoder"})
    later = team.build(project, "wrong", commit="b")
    assert (later.name, later.baseline_id) == ("encoder", first.pk)
    assert len(gate.judge(later).accepted) == 1
    assert admin.get("/projects/vision/models/?name=resnet").url.endswith("?name=encoder")
    assert len(admin.get("/projects/vision/?name=resnet").context["page"]) == 2
    admin.post(f"{SETTINGS}former-names/{project.former_names.get().pk}/release/")
    assert team.build(project).name == "resnet"


def test_an_acceptance_follows_a_rename_after_its_run_was_deleted(project, signed_in):
    failed, admin = team.build(project, "wrong", commit="a"), signed_in("admin")
    decisions.apply(team.problem(project).pk, {"status": "accepted"}, "member", None)
    team.build(project, commit="b")
    admin.post(f"/runs/{failed.pk}/delete/")
    admin.post(f"{SETTINGS}rename-model/?name=resnet", {"new_name": "encoder"})
    assert team.problem(project).accepted_for == ["encoder"]
    assert gate.judge(team.build(project, "wrong", commit="c")).passed


def test_a_rename_does_not_keep_a_problem_alive_after_its_last_run(project, signed_in):
    failed, admin = team.build(project, "wrong"), signed_in("admin")
    admin.post(f"{SETTINGS}rename-model/?name=resnet", {"new_name": "encoder"})
    admin.post(f"/runs/{failed.pk}/delete/")
    assert not project.problems.exists()


def test_a_merge_must_be_asked_for_and_widens_no_acceptance(project):
    for name in ("a", "b"):
        team.build(project, "wrong", name=name)
    decisions.apply(team.problem(project).pk, {"model": "a"}, "member", None)
    api, names = api_of(project, "project"), {"name": "a", "new_name": "b"}
    assert "merge" in api.post(f"{API}/rename-model", names, JSON).json()["fields"]
    assert api.post(f"{API}/rename-model", names | {"merge": True}, JSON).status_code == 204
    problem = team.problem(project)
    assert (problem.model_names, problem.accepted_for) == (["b"], [])
    assert [presence.model_name for presence in problem.presences.all()] == ["b"]
    assert history(project) == ["merged the model a into b"]


def test_a_user_is_renamed_disabled_enabled_and_deleted(project, root):
    team.build(project, "wrong")
    member, pk = Client(), user("member").pk
    member.force_login(user("member"))
    problem = decisions.apply(
        team.problem(project).pk, {"note": "x", "assignee": "member"}, "member", None
    )
    assert root.post(f"/users/{pk}/rename/", {"username": "viewer"}).status_code == 422
    root.post(f"/users/{pk}/rename/", {"username": "renamed"})
    assert "Disable renamed?" in root.get(f"/users/{pk}/disable/").text
    root.post(f"/users/{pk}/disable/")
    assert (member.get("/projects/vision/").status_code, team.problem(project).assignee) == (
        302,
        None,
    )
    assert (
        api_of(project, "server")
        .patch(f"/api/v1/users/{pk}", {"is_active": True}, JSON)
        .json()["is_active"]
    )
    root.post(f"/users/{pk}/delete/")
    assert problem.events.get(note="x").actor == "renamed (deleted)"
    assert [what.split()[0] for what in history(None)] == [
        "deleted",
        "enabled",
        "disabled",
        "renamed",
    ]


def test_the_servers_only_admin_stays(project, root):
    pk = user("admin").pk
    assert "cannot disable" in root.post(f"/users/{pk}/disable/", follow=True).text
    assert api_of(project, "server").delete(f"/api/v1/users/{pk}").status_code == 409


def test_a_comment_is_edited_by_its_author_and_deleted_by_an_admin_without_a_trace(
    project, signed_in
):
    team.build(project, "wrong")
    edit = {"severity": "hazard", "note": "key\r\nhunter2"}
    problem = decisions.apply(team.problem(project).pk, edit, "member", None)
    assert problem.override_reason == "key\nhunter2"
    url = f"/problems/{problem.pk}/comments/{problem.version}/"
    assert (
        api_of(project)
        .delete(f"/api/v1/problems/{problem.pk}/history/{problem.version}")
        .status_code
        == 403
    )
    signed_in("member").post(url, {"note": "key\r\nremoved"})
    assert "hunter2" not in str(Event.objects.values()) + team.problem(project).override_reason
    signed_in("admin").post(f"{url}?delete")
    assert [(event.what, event.note) for event in problem.events.all()][-3:] == [
        ("changed its severity from fatal to hazard", ""),
        ("edited their comment", ""),
        ("deleted member's comment", ""),
    ]


def test_a_member_cannot_edit_anothers_comment(project, signed_in):
    team.build(project, "wrong")
    problem = decisions.apply(team.problem(project).pk, {"note": "mine"}, "admin", None)
    url = f"/problems/{problem.pk}/comments/{problem.version}/"
    assert signed_in("member").post(url, {"note": "theirs"}).status_code == 403


@pytest.mark.django_db(transaction=True)
def test_stored_comments_lose_their_escaped_returns(project):
    team.build(project, "wrong")
    Event.objects.update(note="one\\r\ntwo, and a \\r that was typed")
    MigrationExecutor(connection).migrate([("triage", "0005_project_rules")])
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())
    assert Event.objects.get().note == "one\ntwo, and a \\r that was typed"


def test_an_admin_does_not_use_up_their_own_invitation(project, signed_in):
    link = invitations.issue(project, "member", user("admin"))
    assert "still unused" in signed_in("admin").post(link).text
    assert signed_in("outsider").post(link).url == "/projects/vision/"


def test_a_reload_makes_no_second_token_and_keeps_the_first_reset_link(project, signed_in):
    admin, membership = signed_in("admin"), project.memberships.get(role="member")
    for url, fields in (
        (f"{SETTINGS}tokens/", {"name": "ci"}),
        (f"{SETTINGS}members/{membership.pk}/", {"reset": ""}),
    ):
        assert 'id="secret"' in admin.post(url, fields | {"form_id": "1"}).text
        again = admin.post(url, fields | {"form_id": "1"}, follow=True)
        assert ("done already" in again.text, 'id="secret"' in again.text) == (True, False)
    assert history(project) == ["reset the password of member", "made the token ci"]
    admin.post(f"{SETTINGS}tokens/", {"name": "ci", "form_id": "2"})
    assert project.tokens.count() == 2


@pytest.mark.django_db(transaction=True)
def test_a_double_click_makes_one_run(project):
    clients = [Client(), Client()]
    for client in clients:
        client.force_login(user("member"))
    answers = at_once(
        2, lambda n: clients[n].post("/projects/vision/examples/noise/", {"form_id": "1"})
    )
    assert {answer.url for answer in answers} == {Run.objects.get().get_absolute_url()}


def test_a_test_goes_to_the_address_just_typed_and_can_be_sent_again(project, signed_in, settings):
    settings.WEBHOOK_HOSTS, admin, url = (
        ["hooks.example"],
        signed_in("admin"),
        f"{SETTINGS}webhook/",
    )
    admin.post(url, {"url": "https://hooks.example/old"})
    secret = Webhook.objects.get().secret
    admin.post(url, {"url": "https://hooks.example/new", "test": ""})
    webhook = Webhook.objects.get()
    assert (webhook.url, webhook.secret) == ("https://hooks.example/new", secret)
    team.build(project, "wrong")
    webhook.deliveries.update(due_at=None)
    assert "Optimisation changes the result</a>, in resnet" in admin.get(url).text
    admin.post(f"{SETTINGS}deliveries/{webhook.deliveries.first().pk}/resend/")
    assert webhook.deliveries.exclude(due_at=None).get().body["event"] == "new-fatal"
    assert admin.post(url, {"replace_secret": ""}).context["secret"] != secret


def test_a_stale_form_says_so_and_leads_back(project):
    client = Client(enforce_csrf_checks=True)
    for referrer, back in (
        ("http://testserver/problems/1/?a=b", "/problems/1/?a=b"),
        ("http://other.example/", "/"),
    ):
        response = client.post("/problems/1/", headers={"Referer": referrer})
        assert (response.status_code, response.context["page"]) == (403, back)
