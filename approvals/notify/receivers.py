"""The receivers of this installation, and their threads."""

import threading
from datetime import timedelta

from django.conf import settings

from approvals.notify.following import Follower, Receiver
from approvals.notify.mail import Mail
from approvals.notify.slack import Slack
from approvals.notify.webhooks import Webhook
from approvals.threads import repeat

LOOK_SECONDS = 1


def configured() -> list[Receiver]:
    config = settings.OKAYED_NOTIFY
    gather = timedelta(seconds=config.gather_seconds)
    receivers: list[Receiver] = []
    if config.smtp:
        receivers.append(Mail(config.smtp, gather=gather))
    if config.slack:
        receivers.append(Slack(config.slack, gather=gather))
    for number, address in enumerate(config.webhooks, start=1):
        receivers.append(Webhook(address, secrets=config.secrets, label=f"Webhook {number}"))
    return receivers


def start(*, until: threading.Event) -> None:
    """Each has a thread of its own, so that a dead one delays nothing else."""
    for receiver in configured():
        repeat(Follower(receiver).notify, seconds=LOOK_SECONDS, until=until)
