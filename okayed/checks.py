"""What `check --deploy` adds to Django's own checks."""

import os
from ipaddress import ip_network
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage
from django.core.checks import Warning as Caution

from okayed.demo import launch


def check_proxies(app_configs: object = None, **kwargs: Any) -> list[CheckMessage]:
    hint = "Give the proxy's own address or network, such as 10.0.0.5 or 10.0.0.0/28."
    entries = filter(None, map(str.strip, os.environ.get("FORWARDED_ALLOW_IPS", "").split(",")))
    return [
        Caution(f"FORWARDED_ALLOW_IPS holds {entry!r}, {problem}.", hint, id="okayed.W001")
        for entry in entries
        if (problem := _problem_with_proxy(entry))
    ]


def check_key_files(app_configs: object = None, **kwargs: Any) -> list[CheckMessage]:
    folder = settings.OKAYED_HOME
    if os.name != "posix" or not folder.stat().st_mode & 0o011:
        return []
    return [
        Caution(f"Other users of this machine can read {path}.", "Run chmod 600 on it.", id="okayed.W002")
        for path in sorted(folder.glob("*.key*"))
        if path.stat().st_mode & 0o044
    ]


def check_not_the_demo(app_configs: object = None, **kwargs: Any) -> list[CheckMessage]:
    if settings.OKAYED_AGENTS != launch.AGENTS:
        return []
    return [Caution("OKAYED_AGENTS names the demo shop.", "Name your own agents, or unset it.", id="okayed.W003")]


def _problem_with_proxy(entry: str) -> str | None:
    try:
        everyone = entry == "*" or ip_network(entry).prefixlen == 0
    except ValueError:
        return "which is not an address or a network, so everyone shares the proxy's address"
    return "so a caller can choose the address that is throttled and logged" if everyone else None
