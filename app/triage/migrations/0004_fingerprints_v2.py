import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("triage", "0003_limits_by_model"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alias",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint_v2", models.CharField(db_index=True, max_length=80)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="problem",
            name="one_problem",
        ),
        migrations.AddField(
            model_name="problem",
            name="fingerprint_v2",
            field=models.CharField(blank=True, db_default="", default="", max_length=80),
        ),
        migrations.AddIndex(
            model_name="problem",
            index=models.Index(
                fields=["project", "fingerprint_v2"], name="triage_prob_project_e0cf2c_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="problem",
            constraint=models.UniqueConstraint(
                condition=models.Q(("fingerprint_v2", "")),
                fields=("project", "fingerprint"),
                name="one_problem_v1",
            ),
        ),
        migrations.AddConstraint(
            model_name="problem",
            constraint=models.UniqueConstraint(
                condition=models.Q(("fingerprint_v2", ""), _negated=True),
                fields=("project", "fingerprint_v2"),
                name="one_problem_v2",
            ),
        ),
        migrations.AddField(
            model_name="alias",
            name="problem",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="aliases",
                to="triage.problem",
            ),
        ),
    ]
