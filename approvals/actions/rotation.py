"""Hand the audit log over to a new signing key."""

from django.conf import settings

from approvals.actions.transaction import action
from approvals.actors import Actor, Role
from approvals.audit import chain, handover
from approvals.errors import Invalid
from approvals.models import VerificationRecord
from approvals.queries.events import public_keys


def rotate_key(*, actor: Actor, new: chain.Signer) -> None:
    """Once this commits, a process that holds the old key can write nothing."""
    actor.require(Role.ADMIN)
    with action() as act:
        earlier = public_keys()
        if new.public_key in earlier:
            raise Invalid("The log has already used this key. Make a new one with `openssl rand -hex 32`.")
        act.record(handover.EVENT, actor=actor, data=handover.data(new, earlier=earlier, prev=act.gate.head))
        act.gate.sealed_secret = new.seal(chain.digest_secret(settings.OKAYED_SIGNING_KEY, act.gate.sealed_secret))
        act.gate.save(update_fields=["sealed_secret"])
        # It is signed with the old key, which must vouch for nothing from now on.
        VerificationRecord.objects.all().delete()
