"""The shop as a Django app. It is installed only when its agents are served."""

from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.module_loading import import_string


class DemoConfig(AppConfig):
    name = "okayed.demo"
    label = "demo"

    def ready(self) -> None:
        post_migrate.connect(_stock, sender=self)


def _stock(plan: list[Any], **_: Any) -> None:
    """The rows come with the tables, so `migrate` is all that any way to run needs."""
    if any(migration.app_label == "demo" and not backwards for migration, backwards in plan):
        import_string("okayed.demo.stock.stock_shop")()
