"""Addresses of the history pages."""

from django.urls import path

from approvals.pages.history import downloads, views

urlpatterns = [
    path("", views.history, name="history"),
    path("totals/", views.totals, name="history-totals"),
    path("check/", views.check, name="history-check"),
    path("events/", views.events, name="events"),
    path("requests.csv", downloads.requests_csv, name="history-csv"),
    path("log.jsonl", downloads.log_jsonl, name="history-log"),
    path("checkpoint.txt", downloads.checkpoint, name="history-checkpoint"),
    path("<uuid:request_id>/", views.record, name="record"),
]
