from django.urls import path
from ninja import NinjaAPI, Swagger

from app.api import errors, follow_ups, problems, runs
from app.api.access import ProjectToken

api = NinjaAPI(
    title="Graphtriage",
    version="1",
    description="Upload from CI, read reports, and ask the gate. A token opens one project.",
    urls_namespace="api",
    auth=ProjectToken(),
    docs=Swagger(settings={"validatorUrl": None, "syntaxHighlight": False}),
)
errors.install(api)
api.add_router("", runs.router)
api.add_router("", follow_ups.router)
api.add_router("", problems.router)

urlpatterns = [path("v1/", api.urls)]
