"""Addresses of the history pages."""

from django.urls import path

from approvals.pages.history import views

urlpatterns = [
    path("", views.history, name="history"),
    path("<uuid:request_id>/", views.record, name="record"),
]
