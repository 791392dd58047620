"""Django's `migrate`, which first says plainly if the database cannot be reached."""

from typing import Any

from django.core.management.commands import migrate

from approvals.management.base import reach_database


class Command(migrate.Command):
    def check(self, *args: Any, **kwargs: Any) -> None:
        reach_database()
        super().check(*args, **kwargs)
