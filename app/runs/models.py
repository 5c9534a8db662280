import uuid

import msgspec
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from app.accounts.models import Project
from compiler_core.options import Options

# The columns of a run that hold the digests of the user's files.
FILE_COLUMNS = ("upload_blob", "inputs_blob", "log_blob")


class Run(models.Model):
    """One upload, checked with one set of options.

    Only `app.lifecycle.lease` changes its state, and never after it has ended.
    """

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Queue(models.TextChoices):
        CPU = "cpu", "CPU"
        GPU = "gpu", "GPU"
        LOGS = "logs", "Logs"
        VIRTUAL_GPU = "virtual", "Virtual GPU"

    class Kind(models.TextChoices):
        CHECK = "check"
        # These two are follow-ups of their parent run, and do not affect the triage queue.
        VERSION = "version"
        REDUCTION = "reduction"

    ACTIVE = (Status.QUEUED, Status.RUNNING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children")
    name = models.CharField(max_length=200)
    file_name = models.CharField(max_length=200)
    # Empty for a reduction whose original is deleted.
    upload_blob = models.CharField(max_length=64)
    upload_size = models.BigIntegerField()
    inputs_blob = models.CharField(max_length=64, blank=True)
    log_blob = models.CharField(max_length=64, blank=True, default="")
    log_name = models.CharField(max_length=200, blank=True, default="")
    options = models.JSONField(default=dict)
    branch = models.CharField(max_length=200, blank=True, default="")
    commit = models.CharField(max_length=64, blank=True, default="")

    baseline = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    fail_on = models.CharField(max_length=10, default="fatal")
    idempotency_key = models.CharField(max_length=200, blank=True, default="")

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    attempt = models.PositiveSmallIntegerField(default=0)
    # Newer columns have database defaults, so that the previous release can still add rows during an
    # upgrade.
    queue = models.CharField(max_length=10, choices=Queue, default=Queue.CPU, db_default="cpu")
    # How many attempts do not count towards the limit, such as those that an outage interrupted.
    excused = models.PositiveSmallIntegerField(default=0, db_default=0)
    # True if the run asked for a GPU and was then moved to the CPU.
    asked_for_a_gpu = models.BooleanField(default=False, db_default=False)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.CHECK, db_default="check")
    toolchain = models.CharField(max_length=40, default="default", db_default="default")
    # The symptom of the finding that a reduction preserves.
    symptom = models.CharField(max_length=80, blank=True, default="", db_default="")
    retry_at = models.DateTimeField(null=True)
    worker = models.UUIDField(null=True)
    published_at = models.DateTimeField(null=True)
    lease_expires_at = models.DateTimeField(null=True)
    stage = models.CharField(max_length=20, blank=True)
    activity = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # When its commit was first submitted under this name and branch.
    ordered_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    error = models.TextField(blank=True)
    verdict = models.CharField(max_length=20, blank=True)
    mode = models.CharField(max_length=20, blank=True)
    summary = models.TextField(blank=True)
    compile_seconds = models.FloatField(null=True)
    # The values that a budget can limit, by its name. Null for a run from before they were kept.
    measures = models.JSONField(null=True)
    # Distinct words of its logs, for the run list's search.
    log_words = models.TextField(blank=True, default="", db_default="")
    # The report without its passes and findings, which are rows.
    report = models.JSONField(null=True)
    # For a reduction: its result, and the blob of each file. `report` is then of the reduced graph.
    reduction = models.JSONField(null=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["project", "-created_at"]),
            models.Index(fields=["project", "name", "-created_at"]),
            models.Index(fields=["project", "verdict", "-created_at"]),
            models.Index(fields=["status", "created_at"]),
            models.Index(fields=["project", "queue", "started_at"]),
            models.Index(fields=["project", "upload_blob"], name="runs_by_upload"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "idempotency_key"],
                condition=~models.Q(idempotency_key=""),
                name="one_run_for_a_key",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def chosen_options(self) -> Options:
        return msgspec.convert(self.options, Options)

    @property
    def counted_attempts(self) -> int:
        return self.attempt - self.excused

    @property
    def waits_for_a_gpu(self) -> bool:
        return (self.status, self.queue) == (self.Status.QUEUED, self.Queue.GPU)

    @property
    def allows_follow_ups(self) -> bool:
        """True if the run can be reduced or repeated on other toolchains.

        Both need an uploaded graph or module. A run of a log alone has no mode.
        """
        return bool(self.mode) and self.kind != self.Kind.REDUCTION

    def previous(self) -> "Run | None":
        """Returns the latest finished check of the same name that was submitted before this run."""
        earlier = Run.objects.filter(project=self.project_id, created_at__lt=self.created_at)
        return (
            earlier.filter(name=self.name, status=self.Status.DONE, kind=self.Kind.CHECK)
            .defer("report")
            .first()
        )


class FormerName(models.Model):
    """A name that a model had before it was renamed or merged. Uploads under it go to the model."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="former_names", db_index=False
    )
    name = models.CharField(max_length=200)
    current = models.CharField(max_length=200)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_former_name")]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def resolve(cls, project: Project, name: str) -> str:
        """Returns the name that the model has now."""
        former = cls.objects.filter(project=project, name=name)
        return former.values_list("current", flat=True).first() or name


class PassOutcome(models.Model):
    """The stored form of `compiler_core.report.PassOutcome`."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="passes", db_index=False)
    position = models.PositiveIntegerField()
    stage = models.CharField(max_length=20)
    engine = models.CharField(max_length=20)
    name = models.TextField()
    item = models.TextField()
    iteration = models.IntegerField()
    status = models.CharField(max_length=10)
    severity = models.CharField(max_length=10, null=True)  # noqa: DJ001 - null, as in the report
    message = models.TextField(blank=True)
    nodes_before = models.IntegerField()
    nodes_after = models.IntegerField()
    seconds = models.FloatField()
    target = models.TextField(blank=True)
    device = models.CharField(max_length=40)
    recovered = models.BooleanField()
    snapshot = models.CharField(max_length=64, blank=True)
    snapshot_before = models.CharField(max_length=64, blank=True, default="")
    module = models.TextField(blank=True, default="")
    pipeline = models.TextField(blank=True, default="")
    depth = models.PositiveSmallIntegerField(default=0)
    route = models.CharField(max_length=20, blank=True, default="")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="pass_order")]

    def __str__(self) -> str:
        return f"{self.name}: {self.status}"


class Finding(models.Model):
    """The stored form of `compiler_core.report.Finding`."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="findings", db_index=False)
    position = models.PositiveIntegerField()
    rule = models.CharField(max_length=100)
    severity = models.CharField(max_length=10)
    basis = models.CharField(max_length=10)
    root_cause = models.BooleanField()
    title = models.TextField()
    message = models.TextField()
    meaning = models.TextField(blank=True)
    advice = models.TextField()
    pass_name = models.TextField(null=True)  # noqa: DJ001 - null, as in the report
    op = models.TextField(blank=True)
    nodes = models.JSONField()
    lines = models.JSONField()
    count = models.PositiveIntegerField()
    symptom = models.CharField(max_length=80)
    fingerprint = models.CharField(max_length=80, db_index=True)
    masked_message = models.TextField(blank=True)
    scope = models.TextField(blank=True)
    module = models.TextField(blank=True, default="")
    column = models.PositiveIntegerField(default=0)
    logged = models.JSONField(null=True)
    fingerprint_v2 = models.CharField(max_length=80, blank=True, default="", db_default="")
    identity = models.JSONField(default=list, db_default=[])
    file = models.TextField(blank=True, default="", db_default="")
    first_node = models.JSONField(null=True)
    source = models.TextField(blank=True, default="", db_default="")
    source_text = models.TextField(blank=True, default="", db_default="")
    error_by_depth = models.JSONField(default=list, db_default=[])
    trigger = models.CharField(max_length=64, blank=True, default="", db_default="")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="finding_order")]

    def __str__(self) -> str:
        return self.title


class UnusedBlob(models.Model):
    """Marks a blob that may no longer belong to any run. `unused_blobs` explains when it is removed."""

    digest = models.CharField(max_length=64, primary_key=True)
    since = models.DateTimeField()

    def __str__(self) -> str:
        return self.digest
