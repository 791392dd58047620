"""One-time links at which a person sets a password: an invitation, or a reset."""

import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password

from approvals.actions.authority import present_actor
from approvals.actions.people import add_user, as_invalid, named
from approvals.actions.transaction import action
from approvals.actors import Actor
from approvals.errors import Conflict, Forbidden
from approvals.models import ApiKey, User
from approvals.queries.people import get_person, holder_of_link
from approvals.queries.signins import uses_single_sign_on

LINK_LIFE = timedelta(days=3)


def invite(*, actor: Actor, username: str, roles: Iterable[str], groups: Iterable[str], email: str) -> tuple[User, str]:
    with action():
        user = add_user(actor=actor, username=username, password=None, roles=roles, groups=groups, email=email)
        return make_link(actor=actor, user_id=user.pk)


def make_link(*, actor: Actor, user_id: int) -> tuple[User, str]:
    """Returns the link's token, which is stored only as a hash and replaces any earlier one."""
    token = secrets.token_urlsafe(32)
    with action() as act:
        actor = present_actor(actor)
        user = get_person(actor=actor, user_id=user_id)
        if user.pk == actor.user_id:
            raise Forbidden("Change your own password from the account menu.")
        if not user.is_active:
            raise Conflict(f"{user.username} is deactivated. Reactivate them first.")
        # A password would still work after the provider had shut them out. The shell may: the provider can be down.
        if actor.user_id is not None and uses_single_sign_on(user_id=user.pk):
            raise Conflict(f"{user.username} uses single sign-on, so their password is set at your provider.")
        expires_at = act.now + LINK_LIFE
        user.link_digest, user.link_expires_at, user.link_author_id = ApiKey.digest_of(token), expires_at, actor.user_id
        user.save(update_fields=["link_digest", "link_expires_at", "link_author"])
        act.record("person.link_made", actor=actor, data={**named(user), "expires_at": expires_at.isoformat()})
    return user, token


def use_link(*, token: str, password: str) -> User:
    """The link's author could be the one using it, so the person's authority counts as new from here."""
    with as_invalid():
        validate_password(password, holder_of_link(token=token))
    hashed = make_password(password)  # Slow, so not under the lock.
    with action() as act:
        user = holder_of_link(token=token)
        data = {**named(user), "link_author": user.link_author and user.link_author.username}
        user.password, user.authority_since, user.link_expires_at = hashed, act.now, None
        user.save(update_fields=["password", "authority_since", "link_expires_at"])
        act.record("person.link_used", actor=user.as_actor(), data=data)
    return user


def cancel_link(*, user_id: int) -> None:
    """Whoever has just changed their password has no need of a link, and may not know who holds it."""
    User.objects.filter(pk=user_id).update(link_expires_at=None)
