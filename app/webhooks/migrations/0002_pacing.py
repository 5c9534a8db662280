from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("webhooks", "0001_teams"),
    ]

    operations = [
        migrations.AddField(
            model_name="webhook",
            name="next_send_at",
            field=models.DateTimeField(null=True),
        ),
    ]
