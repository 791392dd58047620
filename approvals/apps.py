"""Registers the gate's system checks."""

from django.apps import AppConfig
from django.core import checks

from approvals.checks import check_public_address, check_signing_key


class ApprovalsConfig(AppConfig):
    name = "approvals"

    def ready(self) -> None:
        checks.register(check_signing_key)
        checks.register(check_public_address, checks.Tags.security, deploy=True)
