import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Total",
            fields=[
                ("key", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("value", models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("cpu", "CPU"),
                            ("gpu", "GPU"),
                            ("logs", "Logs"),
                            ("sweeper", "Sweeper"),
                        ],
                        max_length=10,
                    ),
                ),
                ("host", models.CharField(max_length=255)),
                ("pid", models.PositiveIntegerField()),
                ("device", models.TextField(blank=True)),
                ("gpu_id", models.CharField(blank=True, max_length=100)),
                ("holds_gpu", models.BooleanField(default=False)),
                ("toolchains", models.JSONField(default=dict)),
                ("problem", models.TextField(blank=True)),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "ordering": ["host", "role", "gpu_id", "pid"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("holds_gpu", True)),
                        fields=("gpu_id",),
                        name="one_worker_for_a_gpu",
                    )
                ],
            },
        ),
    ]
