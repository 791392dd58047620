"""The `okayed` command."""

import os


def main() -> None:
    from django.core.management import execute_from_command_line

    os.environ["DJANGO_SETTINGS_MODULE"] = "okayed.settings"
    execute_from_command_line()
