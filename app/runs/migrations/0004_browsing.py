from typing import Any

from django.conf import settings
from django.db import migrations, models


def add_compile_times(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("runs", "Run").objects
    for run in runs.filter(status="done").only("report").iterator(chunk_size=100):
        grappler = run.passes.filter(engine="grappler", device="cpu")
        seconds = grappler.aggregate(total=models.Sum("seconds", default=0))["total"]
        seconds += sum(target["xla_compile_seconds"] for target in run.report["targets"])
        runs.filter(pk=run.pk).update(compile_seconds=seconds or None)


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("runs", "0003_logs"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="passoutcome",
            name="snapshot_before",
            field=models.CharField(blank=True, default="", max_length=64),
        ),
        migrations.AddField(
            model_name="run",
            name="branch",
            field=models.CharField(blank=True, default="", max_length=200),
        ),
        migrations.AddField(
            model_name="run",
            name="commit",
            field=models.CharField(blank=True, default="", max_length=64),
        ),
        migrations.AddField(
            model_name="run",
            name="compile_seconds",
            field=models.FloatField(null=True),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["project", "name", "-created_at"], name="runs_run_project_9b88e1_idx"
            ),
        ),
        migrations.RunPython(add_compile_times, migrations.RunPython.noop),
    ]
