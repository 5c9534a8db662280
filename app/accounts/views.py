from django.conf import settings
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from app.accounts import audit, invitations, links, members
from app.accounts.access import user_of
from app.accounts.forms import SignUpForm


@login_not_required
@require_GET
def sign_in_link(request: HttpRequest, token: str) -> HttpResponse:
    if _sign_in(request, token) or request.user.is_authenticated:
        return redirect("home")
    return render(request, "accounts/link_used.html", status=410)


@login_not_required
def reset_link(request: HttpRequest, token: str) -> HttpResponse:
    """Signs the user in to choose a new password.

    Only a POST uses the link up, since chat programs fetch the links that they preview.
    """
    if request.method != "POST":
        return render(request, "accounts/reset.html")
    if _sign_in(request, token):
        return redirect("password")
    return render(request, "accounts/link_used.html", status=410)


def _sign_in(request: HttpRequest, token: str) -> bool:
    if user := links.redeem(token):
        login(request, user)
        request.session["signed_in_by_link"] = True
    return user is not None


def password(request: HttpRequest) -> HttpResponse:
    """Sets the user's password.

    A user who signed in by link has none or has forgotten it, so is not asked for the old one.
    """
    user = user_of(request)
    is_linked = bool(settings.OIDC_ISSUER) and user.socialaccount_set.exists()  # type: ignore[attr-defined]
    came_by_link = request.session.get("signed_in_by_link")
    has_password = user.has_usable_password()
    if is_linked and not has_password and not came_by_link:
        # A password would let the user sign in after the provider has disabled their account.
        return render(request, "accounts/password.html", {"is_linked": True})
    form_class = PasswordChangeForm if has_password and not came_by_link else SetPasswordForm
    form = form_class(user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        request.session.pop("signed_in_by_link", None)
        return redirect("home")
    return render(request, "accounts/password.html", {"form": form, "is_linked": is_linked})


@login_not_required
def invitation(request: HttpRequest, token: str) -> HttpResponse:
    """Adds the visitor to a project, and signs them up first if needed.

    Only a POST uses the link up, since chat programs fetch the links that they preview.
    """
    found, is_posted = invitations.find(token), request.method == "POST"
    if (
        found
        and request.user.is_authenticated
        and members.has_role(found.project, user_of(request), found.role)
    ):
        return render(request, "accounts/invitation.html", {"invitation": found, "is_in": True})
    form = None
    if not request.user.is_authenticated:
        form = SignUpForm(request.POST if is_posted else None, label_suffix="")
    if found and is_posted and (form is None or form.is_valid()):
        with transaction.atomic():
            if invitations.take(found):
                user = form.save() if form else user_of(request)
                members.join(found.project, user, found.role)
                audit.record(found.project, user, f"joined as {found.role}")
                login(request, user)
                return redirect(found.project)
        found = None
    status = 410 if not found else 422 if is_posted else 200
    return render(
        request, "accounts/invitation.html", {"invitation": found, "form": form}, status=status
    )
