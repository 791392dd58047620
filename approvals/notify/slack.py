"""A count and a link. A channel is wider than the reviewers, so no customer's or agent's words go there."""

from datetime import timedelta

from approvals.notify import waiting
from approvals.notify.config import Address
from approvals.notify.following import Lease, Receiver
from approvals.notify.posting import post
from approvals.values import dumps


class Slack(Receiver):
    name, label, events = "slack", "Slack", waiting.EVENTS

    def __init__(self, address: Address, *, gather: timedelta) -> None:
        self.address, self.gather = address, gather

    def deliver(self, lease: Lease) -> None:
        if requests := list(waiting.still_waiting(self.news(after=lease.cursor.seq, through=lease.head))):
            text = f"{waiting.headline(requests)}. <{waiting.link('desk')}|Open the desk>"
            lease.save()
            post(self.address, dumps({"text": text, "unfurl_links": False}))
            lease.sent(seq=lease.head)
