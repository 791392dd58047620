"""Standard Webhooks: one signed message for each event, in the log's order. A field is sent only if named here."""

from datetime import UTC, datetime

from django.conf import settings
from standardwebhooks.webhooks import Webhook as Signer

from approvals.audit import chain
from approvals.models import Event
from approvals.money import Amount
from approvals.notify.config import Address
from approvals.notify.following import Lease, Receiver
from approvals.notify.posting import post
from approvals.notify.waiting import link
from approvals.values import Json, dumps

_MOVES = (
    *("submitted", "reopened", "approved", "declined", "returned", "blocked", "expired", "cancelled"),
    *("check_failed", "succeeded", "failed", "unknown", "resolved"),
)
_TYPED_BY_STATUS = tuple(f"request.{name}" for name in _MOVES)
_FIELDS = (
    *("status", "tool", "service", "agent", "conversation", "customer", "subject", "arguments"),
    *("decided_by", "reason", "message", "result", "late_outcome"),
)


class Webhook(Receiver):
    events = (*_TYPED_BY_STATUS, "request.late_outcome", "run.replied", "run.failed")

    def __init__(self, address: Address, *, secrets: tuple[bytes, ...], label: str) -> None:
        self.address, self.label = address, label
        self.name = f"webhook-{address.digest}"
        self._signers = [Signer(secret) for secret in secrets]

    def deliver(self, lease: Lease) -> None:
        # One at a time, so that content erased during a backlog is not sent from memory.
        while event := self.news(after=lease.cursor.seq, through=lease.head).first():
            body = dumps(_message(event))
            lease.save()
            post(self.address, body, self._headers(event, body))
            lease.sent(seq=event.seq)

    def _headers(self, event: Event, body: str) -> dict[str, str]:
        # Unlike the number, the hash does not come again after a restore, or from another installation.
        message_id, now = f"msg_{chain.event_hash(event.body)[:32]}", datetime.now(UTC)
        return {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signer.sign(message_id, now, body) for signer in self._signers),
        }


def _message(event: Event) -> Json:
    data = _request(event) if event.request_id else _run(event)
    kind = f"request.{data['status']}" if event.name in _TYPED_BY_STATUS else event.name
    return {"type": kind, "timestamp": event.signed["time"], "data": {"seq": event.seq} | data}


def _request(event: Event) -> Json:
    """As the event left it, however it has changed since."""
    fields: Json = {}
    for earlier in Event.objects.filter(request_id=event.request_id, seq__lte=event.seq).order_by("seq"):
        fields |= earlier.signed["data"].get("set", {}) | earlier.personal.get("set", {})
    amount = None if fields.get("amount_minor") is None else Amount(fields["amount_minor"], fields["currency"])
    return {
        "id": str(event.request_id),
        "url": link("request", event.request_id),
        "run": event.signed["run"],
        "automatic": fields.get("automatic", False),
        "amount": {"minor_units": amount.minor, "currency": amount.currency, "text": str(amount)} if amount else None,
        **{name: None if fields.get(name) == "" else fields.get(name) for name in _FIELDS},
    }


def _run(event: Event) -> Json:
    url = f"{settings.OKAYED_URL}/runs/{event.run_id}/"
    return {"id": str(event.run_id), "url": url, "reply": event.personal.get("reply")}
