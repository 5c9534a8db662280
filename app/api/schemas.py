"""The API's request and response schemas. Fields may be added, but never changed."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.conf import settings
from ninja import Field, Schema
from pydantic import ConfigDict, StringConstraints

from app.runs.models import Run
from app.triage.forms import MAX_NOTE
from app.triage.models import Presence, Problem
from compiler_core.export import result
from compiler_core.report import PassStatus, Severity, Verdict

# PostgreSQL refuses a NUL.
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$", max_length=200)]
Note = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$", max_length=MAX_NOTE)]
Key = Annotated[str, StringConstraints(pattern=r"^[ -~]*$", max_length=200)]
RunStatus = Literal["queued", "running", "done", "failed", "cancelled"]
Threshold = result.Threshold


class Linked(Schema):
    url: str = Field(description="Its page.")

    @staticmethod
    def resolve_url(obj: Any, context: dict[str, Any]) -> str:
        return str(context["request"].build_absolute_uri(obj.get_absolute_url()))


class ProjectOut(Linked):
    slug: str
    name: str
    default_branch: str
    budgets: dict[str, float] = Field(description="The default for each run, in percent.")
    upload_limit_bytes: int

    @staticmethod
    def resolve_upload_limit_bytes(obj: Any) -> int:
        return int(settings.LIMITS.upload_bytes)


class ProjectEdit(Schema):
    """Only the fields that are present change."""

    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"example": {"budgets": ["memory=20%"]}}
    )

    name: Text | None = None
    slug: Text | None = Field(None, description="The former one keeps working.")
    default_branch: Text | None = None
    budgets: list[Text] | None = None


class ModelRename(Schema):
    name: Text
    new_name: Text
    merge: bool = Field(False, description="Must be true if a model has the new name.")


class UserEdit(Schema):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"example": {"is_active": True}})

    username: Text | None = None
    is_active: bool | None = None


class UserOut(Schema):
    id: int
    username: str
    is_active: bool
    is_superuser: bool
    last_login: datetime | None


class AuditEntryOut(Schema):
    at: datetime
    actor: str
    what: str


class RunOut(Linked):
    id: UUID
    status: RunStatus
    verdict: Verdict | None
    summary: str
    error: str
    activity: str
    name: str
    branch: str
    commit: str
    mode: str
    device: str
    toolchain: str
    kind: Run.Kind
    baseline: UUID | None
    created_at: datetime
    finished_at: datetime | None

    @staticmethod
    def resolve_verdict(obj: Run) -> str | None:
        return obj.verdict or None

    @staticmethod
    def resolve_device(obj: Run) -> str:
        return str(obj.options.get("device", "cpu"))

    @staticmethod
    def resolve_baseline(obj: Run) -> UUID | None:
        return obj.baseline_id


class Toolchains(Schema):
    toolchains: list[Text] = Field(min_length=1, max_length=20, examples=[["default"]])


class ToReduce(Schema):
    symptom: Text = Field("", description="That of a fatal finding. Default: the root cause.")


class RunQuery(Schema):
    q: Text = Field("", description="Text in the name, summary or findings.")
    verdict: Text = Field("", description="A verdict, or the status of an unfinished run.")
    status: RunStatus | None = None
    name: Text = ""
    branch: Text = ""
    commit: Text = ""
    rule: Text = ""


class PassOut(Schema):
    position: int
    stage: str
    engine: str
    name: str
    item: str
    iteration: int
    status: PassStatus
    severity: Severity | None
    message: str
    nodes_before: int
    nodes_after: int
    seconds: float
    module: str
    pipeline: str
    depth: int


class SightingOut(Schema):
    run_id: UUID
    at: datetime
    branch: str
    commit: str


class PresenceOut(Schema):
    model: str = Field(validation_alias="model_name")
    state: Presence.State


class ProblemOut(Linked):
    id: int
    version: int
    fingerprint: str = Field(description="Version 1, which several problems may share.")
    fingerprint_v2: str = Field(description="Empty if it was first seen before version 2.")
    rule: str
    title: str
    message: str
    severity: Severity = Field(description="The team's, if they overrode the rule's.")
    found_severity: Severity
    override_reason: str
    status: Problem.Status
    accepted_for: list[str]
    is_regression: bool
    is_gone: bool
    assignee: str | None
    count: int
    models: list[str] = Field(validation_alias="model_names")
    presences: list[PresenceOut] = Field(description="On the default branch.")
    first_seen: SightingOut | None
    last_seen: SightingOut | None

    @staticmethod
    def resolve_presences(obj: Problem) -> list[Presence]:
        if hasattr(obj, "on_default"):  # Prefetched by `queue.ordered`.
            return list(obj.on_default)
        return list(obj.presences.filter(branch=obj.project.default_branch))

    @staticmethod
    def resolve_assignee(obj: Problem) -> str | None:
        return obj.assignee.username if obj.assignee else None


class ProblemQuery(Schema):
    view: Literal["open", "unassigned", "gone", "noise", "accepted", "fixed", "all"] = "all"
    q: Text = ""
    severity: Severity | None = None
    status: Problem.Status | None = None
    state: Presence.State | None = None
    model: Text = ""
    branch: Text = ""
    assignee: Text = ""


class Decision(Schema):
    """An edit to a problem. Only the fields that are present change."""

    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"example": {"status": "confirmed"}}
    )

    version: int | None = Field(
        None,
        ge=0,
        lt=2**31,
        description="The one you read. 409 if a given field has changed since.",
    )
    status: Problem.Status | None = None
    model: Text | None = Field(None, description="Accepts it for this model.")
    for_all_models: bool = Field(False, description="With `accepted`, for each model that has it.")
    assignee: Text | None = Field(None, description="A username, or null for nobody.")
    severity: Literal["benign", "hazard", "degraded", "fatal"] | None = Field(
        None, description="Needs a note. Null returns it to the rule's."
    )
    note: Note | None = Field(None, description="A comment, or the reason for a severity.")


class Comment(Schema):
    note: Note


class EventOut(Schema):
    version: int
    at: datetime
    actor: str
    subject: str
    what: str
    note: str
    run_id: UUID | None
