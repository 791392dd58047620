"""Addresses of the people pages."""

from django.urls import path

from approvals.pages.people import views

urlpatterns = [
    path("people/", views.people, name="people"),
    path("people/invite/", views.invite, name="person-invite"),
    path("people/<int:user_id>/", views.person, name="person"),
    path("people/<int:user_id>/link/", views.link, name="person-link"),
    path("people/<int:user_id>/deactivate/", views.set_active, {"active": False}, name="person-deactivate"),
    path("people/<int:user_id>/reactivate/", views.set_active, {"active": True}, name="person-reactivate"),
    path("welcome/", views.welcome, name="welcome"),
]
