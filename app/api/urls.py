from django.http import HttpRequest, HttpResponse
from django.urls import path
from ninja import NinjaAPI, Swagger

from app.api import errors, follow_ups, problems, projects, runs, users
from app.api.access import ProjectToken
from app.lifecycle.submit import QueueFull

WALK_THROUGH = """\
Upload from CI, read reports, and ask the gate. To try it here:

1. Make a token in your project's **Settings**, which also shows the project's slug. Paste the token
   under **Authorize**. It opens that one project.
2. `POST /projects/{slug}/runs` with a file. Leave the other fields empty. The answer has the run's `id`.
3. `GET /runs/{id}` until its `status` is `done`.
4. `GET /runs/{id}/report` for the findings, and `GET /runs/{id}/gate` for whether the build passes.

`graphtriage submit FILE` does steps 2 to 4 in one command.
"""

api = NinjaAPI(
    title="Graphtriage",
    version="1",
    description=WALK_THROUGH,
    urls_namespace="api",
    auth=ProjectToken(),
    docs=Swagger(settings={"validatorUrl": None, "syntaxHighlight": False}),
)
errors.install(api)


@api.exception_handler(QueueFull)
def queue_full(request: HttpRequest, error: QueueFull) -> HttpResponse:
    return api.on_exception(request, errors.ApiError(429, str(error), retry_after="60"))


api.add_router("", runs.router)
api.add_router("", follow_ups.router)
api.add_router("", problems.router)
api.add_router("", projects.router)
api.add_router("", users.router)

urlpatterns = [path("v1/", api.urls)]
