"""The gate's present settings: its policy, its switches and its keyed digests."""

import secrets
from functools import lru_cache

from django.conf import settings

from approvals.audit import chain
from approvals.calls import Call
from approvals.models import Gate, PolicyVersion
from approvals.models.rows import rows
from approvals.policy.document import Policy
from approvals.values import canonical


def current_gate(*, lock: bool = False) -> Gate:
    while (gate := rows(Gate).first(id=1, lock=lock)) is None:
        Gate.objects.get_or_create(id=1, defaults={"sealed_secret": signer().seal(secrets.token_bytes(32))})
    return gate


def signer() -> chain.Signer:
    return chain.signer(settings.OKAYED_SIGNING_KEY)


def policy_of(gate: Gate) -> Policy:
    return _policy(gate.policy_version, gate.policy_digest)


@lru_cache(maxsize=4)
def _policy(number: int, digest: str) -> Policy:
    """The digest is part of the cache's key, since a restored database can reuse a number."""
    return PolicyVersion.objects.get(number=number).policy if number else Policy()


class Digests:
    """Raises chain.WrongKey unless this process holds the log's own signing key."""

    def __init__(self, gate: Gate) -> None:
        self._secret = chain.digest_secret(settings.OKAYED_SIGNING_KEY, gate.sealed_secret)

    def of(self, kind: str, text: str) -> str:
        return chain.keyed_digest(self._secret, f"{kind}\n{text}") if text else ""

    def customer(self, customer: str) -> str:
        return self.of("customer", customer.strip().casefold())

    def subject(self, subject: str) -> str:
        return self.of("subject", subject.strip().casefold())

    def target(self, call: Call) -> str:
        """What makes two calls the same call: the tool with its subject, or else with its arguments."""
        return self.of("target", f"{call.spec.name}\n{self.subject(call.subject) or canonical(call.arguments)}")
