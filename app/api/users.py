"""The endpoints of the server's users. They need a token that administers the server."""

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Status
from ninja.pagination import paginate

from app.accounts.forms import UsernameForm
from app.accounts.members import Refused
from app.accounts.models import Token, User
from app.api.access import require_admin
from app.api.errors import ERRORS, invalid, require_valid
from app.api.paging import Paging
from app.api.schemas import UserEdit, UserOut
from app.projects import users

router = Router(tags=["administration"])


@router.get("/users", response={200: list[UserOut], **ERRORS})
@paginate(Paging)
def list_users(request: HttpRequest) -> QuerySet[User]:
    require_admin(request, Token.Admin.SERVER)
    return User.objects.order_by("username")


@router.patch("/users/{id}", response={200: UserOut, **ERRORS})
@transaction.atomic
def edit_user(request: HttpRequest, id: int, edit: UserEdit) -> User:
    token, user = require_admin(request, Token.Admin.SERVER), get_object_or_404(User, pk=id)
    if edit.username is not None:
        form = UsernameForm({"username": edit.username}, instance=User.objects.get(pk=id))
        require_valid(form)
        users.rename(user, form.cleaned_data["username"], token)
    try:
        users.set_active(user, user.is_active if edit.is_active is None else edit.is_active, token)
    except Refused as refusal:
        raise invalid("is_active", str(refusal), 409) from refusal
    return user


@router.delete("/users/{id}", response={204: None, **ERRORS})
def delete_user(request: HttpRequest, id: int) -> Status[None]:
    token = require_admin(request, Token.Admin.SERVER)
    try:
        users.delete(get_object_or_404(User, pk=id), token)
    except Refused as refusal:
        raise invalid("id", str(refusal), 409) from refusal
    return Status(204, None)
