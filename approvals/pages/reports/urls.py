"""Addresses of the reports and the sample."""

from django.urls import path

from approvals.pages.reports import sample, views

urlpatterns = [
    path("reports/", views.reports, name="reports"),
    path("sample/", sample.sample, name="sample"),
    path("sample.csv", sample.sample_csv, name="sample-csv"),
]
