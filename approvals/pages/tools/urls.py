"""Addresses of the tools pages."""

from django.urls import path

from approvals.pages.tools import views

urlpatterns = [
    path("", views.tools, name="tools"),
    path("switch/", views.switch, name="tool-switch"),
]
