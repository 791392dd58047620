"""Addresses of the keys page."""

from django.urls import path

from approvals.pages.keys import views

urlpatterns = [
    path("", views.keys, name="keys"),
    path("new/", views.new_key, name="key-new"),
    path("<int:key_id>/revoke/", views.revoke, name="key-revoke"),
]
