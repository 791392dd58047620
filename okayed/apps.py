"""Connects the checks, the sign-in events, and Celery in every process that may hand a run to a worker."""

from importlib import import_module

from django.apps import AppConfig
from django.conf import settings
from django.core import checks

from okayed.checks import check_key_files, check_not_the_demo, check_proxies


class OkayedConfig(AppConfig):
    name = "okayed"

    def ready(self) -> None:
        for check in (check_proxies, check_key_files, check_not_the_demo):
            checks.register(check, checks.Tags.security, deploy=True)
        import_module("okayed.signin.events")
        if settings.REDIS_URL:
            import_module("okayed.celery")
