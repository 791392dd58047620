"""Addresses of the tools pages."""

from django.urls import path

from approvals.pages.tools import editor, publishing, versions, views

urlpatterns = [
    path("", views.tools, name="tools"),
    path("switch/", views.switch, name="tool-switch"),
    path("emergency/", views.emergency, name="tool-emergency"),
    path("add/", editor.add, name="tool-add"),
    path("edit/", editor.tool, name="tool"),
    path("edit/rule/", editor.rule, name="tool-rule"),
    path("edit/change/", editor.change, name="tool-change"),
    path("edit/describe/", editor.describe, name="tool-describe"),
    path("edit/review/", publishing.review, name="tool-review"),
    path("versions/", versions.versions, name="policy-versions"),
    path("versions/compare/", versions.compare, name="policy-compare"),
    path("versions/download/", versions.download, name="policy-download"),
    path("versions/restore/", publishing.restore, name="policy-restore"),
]
