"""Log sign-ins, add the people whom single sign-on brings, and reset two-step sign-in."""

import re
import unicodedata
from dataclasses import replace
from itertools import chain, count
from typing import Literal

from allauth.mfa.models import Authenticator
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.utils import timezone

from approvals.actions.people import add_user
from approvals.actions.transaction import action
from approvals.actors import SYSTEM, Actor, Channel, Role
from approvals.errors import Conflict, Invalid
from approvals.models import User
from approvals.values import Json

_PROVIDER = Actor(name="single sign-on", channel=Channel.SYSTEM, roles=frozenset({Role.ADMIN}))


def record(name: str, *, user: User, address: str, data: Json | None = None) -> None:
    """Something that a person did to their own session or credentials."""
    _record(name, actor=user.as_actor(), address=address, data=data or {})


def record_failure(*, user: User, reason: Literal["password", "code", "deactivated"], address: str) -> None:
    """Filed under the account's name, but without its authority: it may have been anybody."""
    claimed = replace(user.as_actor(), roles=frozenset(), groups=frozenset())
    _record("signin.failed", actor=claimed, address=address, data={"reason": reason})


def _record(name: str, *, actor: Actor, address: str, data: Json) -> None:
    with action() as act:
        data = {"user": actor.user_id, "name": actor.name, **data}
        act.record(name, actor=actor, data=data, content={"address": address})


def add_from_provider(*, name: str, email: str) -> User:
    """With no role and no password. A name that is taken gets a number."""
    stem = re.sub(r"[^\w.@+-]+", "-", unicodedata.normalize("NFKC", name)).strip("-")[:140] or "person"
    try:
        User._meta.get_field("email").clean(email, None)
    except ValidationError:
        email = ""
    with action():
        alike = User.objects.filter(username__istartswith=stem).values_list("username", flat=True)
        taken = {SYSTEM.name, *(username.casefold() for username in alike)}
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        username = next(name for name in names if name.casefold() not in taken)
        return add_user(actor=_PROVIDER, username=username, password=None, roles=[], email=email)


def reset_totp(*, actor: Actor, username: str) -> User:
    """Also signs the person out everywhere, since a lost phone may hold a session."""
    actor.require(Role.ADMIN)
    user = User.objects.filter(username__iexact=username.strip()).first()
    if user is None:
        raise Invalid(f"There is no user named {username}.")
    # Sessions can only be searched by reading them all, so that is done before taking the lock.
    live = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    theirs = [session.pk for session in live if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    with action() as act:
        deleted, _ = Authenticator.objects.filter(user=user).delete()
        if not deleted:
            raise Conflict(f"{user.username} has not set up two-step sign-in.")
        Session.objects.filter(pk__in=theirs).delete()
        act.record("person.totp_reset", actor=actor, data={"user": user.pk, "name": user.username})
    return user
