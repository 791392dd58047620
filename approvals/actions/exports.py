"""Logs that someone took a copy of the history."""

from collections.abc import Mapping

from approvals.actions.transaction import action
from approvals.actors import Actor, Role


def record_export(*, actor: Actor, file_format: str, filters: Mapping[str, str]) -> None:
    """A customer goes in the erasable content. No erasure would find a subject, so only its digest is kept."""
    actor.require(Role.AUDITOR)
    public = dict(filters)
    customer = public.pop("customer", "")
    with action() as act:
        if subject := public.pop("subject", ""):
            public["subject_key"] = act.digests.subject(subject)
        act.record(
            "audit.exported",
            actor=actor,
            data={"format": file_format, "filters": public},
            content={"customer": customer} if customer else None,
            customer_key=act.digests.customer(customer),
        )
