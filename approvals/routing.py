"""Addresses of the gate's WebSockets."""

from typing import Any, cast

from django.urls import path

from approvals.pages.desk.consumer import DeskConsumer

websocket_urlpatterns = [path("ws/desk/", cast("Any", DeskConsumer.as_asgi()))]
