"""Addresses of the run pages."""

from django.urls import path

from agent.pages import lists, run

urlpatterns = [
    path("", lists.runs, name="runs"),
    path("failed/", lists.failed_runs, name="failed-runs"),
    path("failed/<uuid:run_id>/resume/", lists.resume_failed, name="failed-run-resume"),
    path("<uuid:run_id>/", run.show, name="run"),
    path("<uuid:run_id>/changes/", run.changes, name="run-changes"),
    path("<uuid:run_id>/stop/", run.stop, name="run-stop"),
    path("<uuid:run_id>/resume/", run.resume, name="run-resume"),
]
