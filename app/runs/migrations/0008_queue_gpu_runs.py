from typing import Any

from django.db import migrations


def to_the_gpu_queue(apps: Any, _: Any) -> None:
    runs = apps.get_model("runs", "Run").objects
    runs.filter(status__in=["queued", "running"], options__device="gpu").update(
        queue="gpu", published_at=None
    )


class Migration(migrations.Migration):
    dependencies = [("runs", "0007_team_install")]
    operations = [migrations.RunPython(to_the_gpu_queue, migrations.RunPython.noop)]
