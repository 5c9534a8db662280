from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0008_queue_gpu_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="finding",
            name="file",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="finding",
            name="fingerprint_v2",
            field=models.CharField(blank=True, db_default="", default="", max_length=80),
        ),
        migrations.AddField(
            model_name="finding",
            name="identity",
            field=models.JSONField(db_default=[], default=list),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["project", "queue", "started_at"], name="runs_run_project_0ff6bb_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["project", "upload_blob"], name="runs_by_upload"),
        ),
    ]
