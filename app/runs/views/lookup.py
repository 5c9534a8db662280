from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from app.accounts.access import visible_projects
from app.runs.models import Run


def run_or_404(request: HttpRequest, pk: UUID, **conditions: str) -> Run:
    runs = Run.objects.filter(project__in=visible_projects(request)).select_related("project")
    return get_object_or_404(runs, pk=pk, **conditions)
