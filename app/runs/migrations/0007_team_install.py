from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_teams"),
        ("runs", "0006_order_earlier_runs"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="UnusedBlob",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("since", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="asked_for_a_gpu",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="excused",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="run",
            name="kind",
            field=models.CharField(
                choices=[("check", "Check"), ("version", "Version"), ("reduction", "Reduction")],
                db_default="check",
                default="check",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="queue",
            field=models.CharField(
                choices=[("cpu", "CPU"), ("gpu", "GPU"), ("logs", "Logs")],
                db_default="cpu",
                default="cpu",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="reduction",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="retry_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="symptom",
            field=models.CharField(blank=True, db_default="", default="", max_length=80),
        ),
        migrations.AddField(
            model_name="run",
            name="toolchain",
            field=models.CharField(db_default="default", default="default", max_length=40),
        ),
        migrations.AddField(
            model_name="run",
            name="worker",
            field=models.UUIDField(null=True),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["project", "verdict", "-created_at"], name="runs_run_project_69b312_idx"
            ),
        ),
    ]
