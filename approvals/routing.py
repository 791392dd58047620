"""Addresses of the gate's WebSockets."""

from typing import Any

websocket_urlpatterns: list[Any] = []
