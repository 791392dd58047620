"""Connects the sign-in events, and Celery in every process that may hand a run to a worker."""

from importlib import import_module

from django.apps import AppConfig
from django.conf import settings


class OkayedConfig(AppConfig):
    name = "okayed"

    def ready(self) -> None:
        import_module("okayed.signin.events")
        if settings.REDIS_URL:
            import_module("okayed.celery")
