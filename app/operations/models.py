import uuid

from django.db import models


class Worker(models.Model):
    """What a running worker or sweeper last said of itself."""

    class Role(models.TextChoices):
        CPU = "cpu", "CPU"
        GPU = "gpu", "GPU"
        LOGS = "logs", "Logs"
        SWEEPER = "sweeper", "Sweeper"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    role = models.CharField(max_length=10, choices=Role)
    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    device = models.TextField(blank=True)
    gpu_id = models.CharField(max_length=100, blank=True)
    holds_gpu = models.BooleanField(default=False)
    # For each toolchain's name, the versions of what it has.
    toolchains = models.JSONField(default=dict)
    problem = models.TextField(blank=True)  # Why it takes no runs.
    seen_at = models.DateTimeField()

    class Meta:
        ordering = ["host", "role", "gpu_id", "pid"]
        constraints = [
            models.UniqueConstraint(
                fields=["gpu_id"], condition=models.Q(holds_gpu=True), name="one_worker_for_a_gpu"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_role_display()} on {self.host}"


class Total(models.Model):
    """A number that only grows. It outlives the runs that it counts, as a metric must."""

    key = models.CharField(max_length=100, primary_key=True)
    value = models.FloatField(default=0)

    def __str__(self) -> str:
        return f"{self.key}: {self.value}"
