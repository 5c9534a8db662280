import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from app.accounts import sign_in, throttle
from app.accounts.models import Invitation, Project, Tally, Token, User
from tests.support.racing import at_once

SETTINGS = "/projects/vision/settings/"
PASSWORD = "a long phrase"


def secret_in(response):
    return re.search(r'id="secret".*?<code>(.*?)</code>', response.text, re.DOTALL)[1]


def about(project, username):
    return f"{SETTINGS}members/{project.memberships.get(user__username=username).pk}/"


def test_an_invitation_admits_one_person_and_looking_at_it_does_not_use_it_up(signed_in, project):
    link = secret_in(signed_in("admin").post(f"{SETTINGS}invitations/", {"role": "viewer"}))
    assert "Join Vision" in Client().get(link).text
    account = {"username": "member", "password1": PASSWORD, "password2": PASSWORD}
    assert Client().post(link, account).status_code == 422
    assert Client().post(link, account | {"username": "new"}).url == "/projects/vision/"
    assert project.memberships.get(user__username="new").role == "viewer"
    assert signed_in("outsider").post(link).status_code == 410


def test_an_invitation_ends_with_time_or_with_its_authors_rights(signed_in, project):
    def invite():
        return secret_in(signed_in("admin").post(f"{SETTINGS}invitations/", {"role": "admin"}))

    expired = invite()
    Invitation.objects.update(expires_at=timezone.now())
    taken, orphaned = invite(), invite()
    assert signed_in("outsider").post(expired).status_code == 410
    signed_in("outsider").post(taken)
    signed_in("outsider").post(about(project, "admin"), {"remove": ""})
    assert signed_in("admin").post(orphaned).status_code == 410


def test_an_invitation_raises_a_members_role_and_never_lowers_it(signed_in, project):
    for name in ("viewer", "admin"):
        link = secret_in(signed_in("admin").post(f"{SETTINGS}invitations/", {"role": "member"}))
        signed_in(name).post(link)
    assert sorted(project.memberships.values_list("role", flat=True)) == [
        "admin",
        "member",
        "member",
    ]


def test_the_last_admin_cannot_step_down(signed_in, project):
    for change in ({"role": "member"}, {"remove": ""}):
        assert "needs an admin" in signed_in("admin").post(about(project, "admin"), change).text


def test_a_reset_ends_the_users_sessions_and_lets_them_choose_a_password(signed_in, project):
    old_session, user = Client(), Client()
    old_session.force_login(User.objects.get(username="member"))
    link = secret_in(signed_in("admin").post(about(project, "member"), {"reset": ""}))
    assert old_session.get("/projects/vision/").status_code == 302
    assert Client().get(link).status_code == 200
    assert user.post(link).url == "/accounts/password/"
    assert "Set a password</a> to sign in again" in user.get("/projects/vision/").text
    user.post("/accounts/password/", dict.fromkeys(["new_password1", "new_password2"], PASSWORD))
    assert User.objects.get(username="member").check_password(PASSWORD)


def test_an_admin_cannot_reset_their_way_into_another_project(signed_in, project):
    User.objects.filter(username="viewer").update(is_superuser=True)
    other = Project.objects.create(slug="other")
    other.memberships.create(user=User.objects.get(username="member"))
    for name in ("viewer", "member"):
        response = signed_in("admin").post(about(project, name), {"reset": ""})
        assert (response.status_code, 'id="secret"' in response.text) == (422, False)


def test_a_token_is_shown_once_stored_hashed_and_revocable(signed_in, project):
    admin = signed_in("admin")
    secret = secret_in(admin.post(f"{SETTINGS}tokens/", {"name": "ci"}))
    assert secret not in str(Token.objects.values()) + admin.get(SETTINGS).text
    assert "never used" in admin.get(SETTINGS).text

    def status():
        headers = {"Authorization": f"Bearer {secret}"}
        return Client().get("/api/v1/projects/vision", headers=headers).status_code

    assert status() == 200
    assert "last used" in admin.get(SETTINGS).text
    admin.post(f"{SETTINGS}tokens/{Token.objects.get().pk}/revoke/")
    assert status() == 401


def test_guessing_makes_the_guesser_wait_but_not_the_user_elsewhere(client, project):
    user = User.objects.get(username="member")
    user.set_password(PASSWORD)
    user.save()

    def attempt(password, address="192.0.2.1"):
        given = {"username": "member", "password": password}
        return client.post("/accounts/login/", given, REMOTE_ADDR=address).status_code

    most = sign_in.TRIES_BY_NAME_AND_ADDRESS
    assert {attempt(PASSWORD) for _ in range(most + 1)} == {302}
    assert {attempt("wrong") for _ in range(most)} == {200}
    assert (attempt(PASSWORD), attempt(PASSWORD, "192.0.2.2")) == (429, 302)
    Tally.objects.update(expires_at=timezone.now())
    assert attempt(PASSWORD) == 302


@pytest.mark.django_db(transaction=True)
def test_a_burst_gets_no_more_tries_than_the_limit():
    waits = at_once(10, lambda _: throttle.seconds_to_wait("key", 3, timedelta(minutes=1)))
    assert waits.count(0) == 3


@pytest.mark.parametrize("change", [{"remove": ""}, {"role": "member"}])
def test_a_reset_link_ends_with_its_makers_rights(signed_in, project, change):
    project.memberships.create(user=User.objects.get(username="outsider"), role="admin")
    void = secret_in(signed_in("admin").post(about(project, "member"), {"reset": ""}))
    kept = secret_in(signed_in("outsider").post(about(project, "viewer"), {"reset": ""}))
    signed_in("outsider").post(about(project, "admin"), change)
    assert (Client().post(void).status_code, Client().post(kept).status_code) == (410, 302)


@pytest.mark.parametrize("revoke", [False, True])
def test_a_token_names_its_maker_and_can_go_with_them(signed_in, project, revoke):
    project.memberships.create(user=User.objects.get(username="outsider"), role="admin")
    for name in ("admin", "outsider"):
        signed_in(name).post(f"{SETTINGS}tokens/", {"name": f"of {name}"})
    client = signed_in("outsider")
    assert "by admin" in client.get(SETTINGS).text
    client.post(
        about(project, "admin"), {"remove": ""} | ({"revoke_tokens": "on"} if revoke else {})
    )
    revoked = Token.objects.exclude(revoked_at=None).values_list("name", flat=True)
    assert list(revoked) == ["of admin"] * revoke
    assert ("no longer an admin" in client.get(SETTINGS).text) == (not revoke)
