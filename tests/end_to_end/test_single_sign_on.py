import re

import oidc_provider_mock
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.long

BUTTON = "Sign in with Example ID"


@pytest.fixture(scope="module")
def server_environment():
    users = [
        oidc_provider_mock.User(
            sub=sub, claims={"preferred_username": name, "email": "a@example.com"}
        )
        for sub, name in (("first", "newcomer"), ("second", "admin"), ("third", "linked"))
    ]
    with oidc_provider_mock.run_server_in_thread(user_claims=users) as provider:
        yield {
            "GRAPHTRIAGE_OIDC_ISSUER": f"http://localhost:{provider.server_port}",
            "GRAPHTRIAGE_OIDC_CLIENT_ID": "graphtriage",
            "GRAPHTRIAGE_OIDC_CLIENT_SECRET": "secret",
            "GRAPHTRIAGE_OIDC_NAME": "Example ID",
        }


@pytest.fixture
def visitor(browser, server):
    with browser.new_context(base_url=server.url) as context:
        # The provider's own pages ask for a stylesheet from elsewhere.
        context.route(re.compile("^https:"), lambda route: route.abort())
        yield context.new_page()


def through_the_provider(page, button, choice):
    page.get_by_role("button", name=button).click()
    page.get_by_role("button", name=choice, exact=True).first.click()


def test_a_new_identity_is_in_no_project_and_gets_no_password(visitor):
    visitor.goto("/rules/")
    through_the_provider(visitor, BUTTON, "first")
    expect(visitor).to_have_url(re.compile("/rules/$"))
    expect(visitor.locator(".account")).to_contain_text("newcomer")
    assert visitor.goto("/projects/default/").status == 404
    visitor.goto("/accounts/password/")
    expect(visitor.locator("h1")).to_have_text("No password is needed")


def test_an_identity_with_the_admins_name_is_not_the_admin(visitor):
    visitor.goto("/")
    through_the_provider(visitor, BUTTON, "second")
    expect(visitor.locator("main")).to_contain_text("You are not part of a project yet")


def test_a_user_links_an_identity_and_then_signs_in_with_it(visitor, server):
    cookies = server.http.cookies.items()
    visitor.context.add_cookies([{"name": k, "value": v, "url": server.url} for k, v in cookies])
    visitor.goto("/accounts/password/")
    through_the_provider(visitor, "Link this user", "third")
    expect(visitor).to_have_url(re.compile("/projects/default/$"))
    visitor.context.clear_cookies()
    visitor.goto("/")
    through_the_provider(visitor, BUTTON, "third")
    expect(visitor).to_have_url(re.compile("/projects/default/$"))


def test_a_refusal_leads_back_to_the_sign_in_page(visitor):
    visitor.goto("/")
    through_the_provider(visitor, BUTTON, "Deny")
    expect(visitor.locator("main")).to_contain_text("Single sign-on did not go through")
