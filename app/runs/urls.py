from django.urls import path

from app.runs.views import (
    diffs,
    downloads,
    graph_page,
    nodes,
    passes,
    projects,
    runs,
    stages,
    uploads,
)

urlpatterns = [
    path("", projects.home, name="home"),
    path("projects/<slug:slug>/", projects.run_list, name="project"),
    path("projects/<slug:slug>/compare/", diffs.compare, name="compare"),
    path("projects/<slug:slug>/upload/", uploads.upload, name="upload"),
    path("projects/<slug:slug>/examples/<slug:key>/", uploads.example, name="example"),
    path("runs/<uuid:pk>/", runs.detail, name="run"),
    path("runs/<uuid:pk>/progress/", runs.progress, name="run-progress"),
    path("runs/<uuid:pk>/cancel/", runs.cancel, name="run-cancel"),
    path("runs/<uuid:pk>/rerun/", uploads.rerun, name="run-rerun"),
    path("runs/<uuid:pk>/report/<slug:format_name>/", downloads.report, name="run-report"),
    path("runs/<uuid:pk>/upload/", downloads.upload, name="run-upload"),
    path("runs/<uuid:pk>/summary/", runs.summary, name="run-summary"),
    path("runs/<uuid:pk>/passes/", passes.timeline, name="run-passes"),
    path("runs/<uuid:pk>/passes/<int:number>/", passes.detail, name="run-pass"),
    path("runs/<uuid:pk>/graph/", graph_page.graph, name="run-graph"),
    path("runs/<uuid:pk>/node/", graph_page.node, name="run-node"),
    path("runs/<uuid:pk>/node/history/", nodes.history, name="run-node-history"),
    path("runs/<uuid:pk>/findings/<int:number>/places/", nodes.places, name="run-finding-places"),
    path("runs/<uuid:pk>/clusters/", stages.clusters, name="run-clusters"),
    path("runs/<uuid:pk>/pad/", stages.pad, name="run-pad"),
    path("runs/<uuid:pk>/execute/", stages.execute, name="run-execute"),
    path("runs/<uuid:pk>/diff/", diffs.diff, name="run-diff"),
    path("runs/<uuid:pk>/snapshots/<slug:digest>/", downloads.snapshot, name="run-snapshot"),
    path(
        "runs/<uuid:pk>/snapshots/<slug:digest>/hlo/",
        downloads.snapshot_text,
        name="run-snapshot-text",
    ),
]
