"""Addresses of the desk pages."""

from django.urls import path

from approvals.pages.desk import views

urlpatterns = [
    path("", views.desk, name="desk"),
    path("requests/<uuid:request_id>/", views.open_request, name="request"),
    path("requests/<uuid:request_id>/card/", views.card, name="request_card"),
    path("requests/<uuid:request_id>/answer/", views.answer, name="request_answer"),
    path("desk/decline/", views.decline_ticked, name="desk_decline"),
    path("desk/queue/", views.queue, name="desk_queue"),
]
