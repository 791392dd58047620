"""Add people, change what they may do, and deactivate them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from approvals.actions.authority import present_actor
from approvals.actions.keys import revoke_key
from approvals.actions.transaction import action
from approvals.actors import PERSON_ROLES, SYSTEM, Actor, Role
from approvals.errors import Conflict, Forbidden, Invalid
from approvals.models import User
from approvals.queries.people import active_people, get_person
from approvals.values import Json, check_text, group_name


def add_user(
    *,
    actor: Actor,
    username: str,
    password: str | None,
    roles: Iterable[str],
    groups: Iterable[str] = (),
    email: str = "",
) -> User:
    """With no password, the person cannot sign in with one."""
    user = User(username=check_text(username, name="The name", limit=150, required=True).strip())
    _fill(user, roles=roles, groups=groups, email=email)
    with as_invalid():
        user.clean_fields(exclude=["password"])
        user.clean()
        if password is not None:
            validate_password(password, user)
    user.set_password(password)

    with action() as act:
        actor = present_actor(actor)
        actor.require(Role.ADMIN)
        if user.username.casefold() == SYSTEM.name or User.objects.filter(username__iexact=user.username).exists():
            raise Conflict(f"The name {user.username} is taken.")
        user.authority_since = act.now
        user.save()
        data = {**named(user), "roles": user.roles, "groups": user.groups}
        act.record("person.added", actor=actor, data=data, content={"email": user.email} if user.email else None)
    return user


def change_person(
    *, actor: Actor, user_id: int, revision: str, roles: Iterable[str], groups: Iterable[str], email: str
) -> User:
    """`revision` is that of the person as the admin saw them."""
    with action() as act:
        actor = present_actor(actor)
        user = get_person(actor=actor, user_id=user_id)
        if user.revision != revision:
            raise Conflict(f"Someone changed {user.username} while you were editing, so nothing was saved.")
        before, old_email = _authority(user), user.email
        _fill(user, roles=roles, groups=groups, email=email)
        if user.revision == revision:
            return user
        if _authority(user) != before:
            if user.pk == actor.user_id:
                raise Forbidden("Nobody changes their own roles or groups. Ask another admin.")
            user.authority_since = act.now
        _keep_an_admin(user, before=before)
        user.save(update_fields=["roles", "groups", "email", "authority_since"])
        data = {**named(user), "before": before, "after": _authority(user), "email_changed": user.email != old_email}
        content = {"before": {"email": old_email}, "after": {"email": user.email}} if data["email_changed"] else None
        act.record("person.changed", actor=actor, data=data, content=content)
    return user


def set_active(*, actor: Actor, user_id: int, active: bool) -> User:
    """Deactivating ends the person's sessions, keys and password link for good. Their roles wait for their return."""
    with action() as act:
        actor = present_actor(actor)
        user = get_person(actor=actor, user_id=user_id)
        if user.is_active == active:
            return user
        if user.pk == actor.user_id:
            raise Forbidden("Nobody deactivates themselves. Ask another admin.")
        before = _authority(user)
        user.is_active = active
        _keep_an_admin(user, before=before)
        if active:
            user.authority_since = act.now
        else:
            user.deactivations += 1
            user.link_expires_at = None
        user.save(update_fields=["is_active", "authority_since", "deactivations", "link_expires_at"])
        data = {**named(user), "before": before, "after": _authority(user)}
        act.record("person.reactivated" if active else "person.deactivated", actor=actor, data=data)
        for key in user.keys.filter(revoked_at=None):
            revoke_key(actor=actor, key_id=key.pk)
    return user


def named(user: User) -> Json:
    """How an event says whom it is about."""
    return {"user": user.pk, "name": user.username}


@contextmanager
def as_invalid() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None


def _fill(user: User, *, roles: Iterable[str], groups: Iterable[str], email: str) -> None:
    user.roles = sorted({str(role) for role in roles})
    user.groups = sorted({group_name(group) for group in groups})
    if unknown := [role for role in user.roles if role not in PERSON_ROLES]:
        raise Invalid(f"{unknown[0]!r} is not a role. The roles are: {', '.join(PERSON_ROLES)}.")
    user.email = email.strip()
    with as_invalid():
        user.clean_fields(exclude=["username", "password"])


def _authority(user: User) -> Json:
    return {"roles": user.roles, "groups": user.groups, "active": user.is_active}


def _keep_an_admin(user: User, *, before: Json) -> None:
    if not before["active"] or Role.ADMIN not in before["roles"] or user.as_actor().has(Role.ADMIN):
        return
    if not any(other.pk != user.pk for other in active_people(Role.ADMIN)):
        raise Conflict(f"{user.username} is the last active admin. Make someone else an admin first.")
