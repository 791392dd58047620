"""Addresses of the gate's pages."""

from django.urls import include, path

from approvals.pages.notifications import notifications

urlpatterns = [
    path("", include("approvals.pages.desk.urls")),
    path("history/", include("approvals.pages.history.urls")),
    path("history/", include("approvals.pages.reports.urls")),
    path("tools/", include("approvals.pages.tools.urls")),
    path("", include("approvals.pages.people.urls")),
    path("keys/", include("approvals.pages.keys.urls")),
    path("notifications/", notifications, name="notifications"),
]
