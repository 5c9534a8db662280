from typing import Any

from django.db import migrations, models


def keep_their_order(apps: Any, schema_editor: Any) -> None:
    apps.get_model("runs", "Run").objects.update(ordered_at=models.F("created_at"))


class Migration(migrations.Migration):
    dependencies = [("runs", "0005_teams")]
    operations = [migrations.RunPython(keep_their_order, migrations.RunPython.noop)]
