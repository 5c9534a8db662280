"""Make problems of the findings of runs from before there was a queue. None of them has a branch."""

from typing import Any

from django.db import migrations

RANKS = {"benign": 0, "hazard": 1, "unknown": 2, "degraded": 3, "fatal": 4}


def add_problems(apps: Any, schema_editor: Any) -> None:
    problems = apps.get_model("triage", "Problem").objects
    runs = apps.get_model("runs", "Run").objects.filter(status="done").defer("report")
    for run in runs.order_by("created_at").iterator(chunk_size=100):
        for finding in {f.fingerprint: f for f in run.findings.order_by("-position")}.values():
            problem, is_new = problems.get_or_create(
                project_id=run.project_id,
                fingerprint=finding.fingerprint,
                defaults={"last_seen_at": run.created_at, "version": 1},
            )
            if is_new:
                what = f"showed it first, in {run.name}"
                problem.events.create(version=1, subject="runs", what=what, run=run)
                problem.events.update(at=run.created_at)
            problem.last_seen = problem.sightings.create(
                run=run,
                at=run.created_at,
                model_name=run.name,
                branch=run.branch,
                commit=run.commit,
            )
            problem.first_seen = problem.first_seen or problem.last_seen
            problem.last_seen_at, problem.count = run.created_at, problem.count + 1
            problem.model_names = sorted({*problem.model_names, run.name})
            problem.rule, problem.title, problem.message = (
                finding.rule,
                finding.title,
                finding.message,
            )
            problem.pass_name, problem.scope = finding.pass_name or "", finding.scope
            if RANKS[finding.severity] >= problem.rank:
                problem.found_severity, problem.rank = finding.severity, RANKS[finding.severity]
            shown = {"as_of": run.created_at, "shown_by": run}
            problem.presences.update_or_create(
                model_name=run.name,
                branch=run.branch,
                defaults={**shown, "state": "ongoing"},
                create_defaults=shown,
            )
            problem.save()


class Migration(migrations.Migration):
    dependencies = [("triage", "0001_teams")]
    operations = [migrations.RunPython(add_problems, migrations.RunPython.noop)]
