"""A person's authority as it stands inside an action, whatever their page or key said a moment ago."""

from dataclasses import replace

from approvals.actors import Actor
from approvals.errors import Forbidden
from approvals.models import User
from approvals.models.rows import rows


def present_authority(actor: Actor) -> tuple[Actor, User]:
    if actor.user_id is None:
        raise Forbidden("Only a person can do this. An agent's key cannot decide.")
    [user] = rows(User).select(id=actor.user_id)
    present = user.as_actor(actor.channel)
    return replace(present, roles=present.roles & actor.roles), user


def present_actor(actor: Actor) -> Actor:
    """For what the shell may do too: a command has no row to read again."""
    return actor if actor.user_id is None else present_authority(actor)[0]
