"""Addresses of the gate's WebSockets."""

from django.urls import path

from approvals.pages.desk.consumer import DeskConsumer

websocket_urlpatterns = [path("ws/desk/", DeskConsumer.as_asgi())]
