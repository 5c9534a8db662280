"""Enforces the upload size limit, on the declared length and then on the files that arrived."""

from collections.abc import Iterable

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest

from compiler_core import phrases
from compiler_core.limits import MIB

ROOM_FOR_FIELDS = MIB


def declared_bytes(request: HttpRequest) -> int:
    length = request.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else 0


def refuses_body(request: HttpRequest) -> bool:
    return declared_bytes(request) > settings.LIMITS.upload_bytes + ROOM_FOR_FIELDS


def refuses_files(files: Iterable[UploadedFile]) -> bool:
    return sum(file.size or 0 for file in files) > settings.LIMITS.upload_bytes


def refusal(subject: str = "This upload") -> str:
    """Returns the message for an upload that is over the limit."""
    return f"{subject} is over the limit of {phrases.size(settings.LIMITS.upload_bytes)}."
