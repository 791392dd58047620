"""Add people and keys."""

import secrets
from collections.abc import Iterable

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from approvals.actions.transaction import action
from approvals.actors import PERSON_ROLES, SYSTEM, Actor, Role
from approvals.errors import Conflict, Forbidden, Invalid
from approvals.models import ApiKey, Scope, User
from approvals.values import check_text, group_name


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
    actor.require(Role.ADMIN)
    user = User(
        username=check_text(username, name="The name", limit=150, required=True).strip(),
        email=email.strip(),
        roles=sorted({str(role) for role in roles}),
        groups=sorted({group_name(group) for group in groups}),
    )
    if unknown := [role for role in user.roles if role not in PERSON_ROLES]:
        raise Invalid(f"{unknown[0]!r} is not a role. The roles are: {', '.join(PERSON_ROLES)}.")
    try:
        user.clean_fields(exclude=["password"])
        user.clean()
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    user.set_password(password)

    with action() as act:
        if user.username.casefold() == SYSTEM.name or User.objects.filter(username__iexact=user.username).exists():
            raise Conflict(f"The name {user.username} is taken.")
        user.authority_since = act.now
        user.save()
        data = {"user": user.pk, "name": user.username, "roles": user.roles, "groups": user.groups}
        act.record("person.added", actor=actor, data=data)
    return user


def add_key(*, actor: Actor, name: str, scope: Scope) -> str:
    """Returns the key, which is stored only as a hash. `name` is a calling service, or the person whose key it is."""
    name = check_text(name, name="The name", limit=150, required=True).strip()
    secret = f"okayed_{secrets.token_urlsafe(32)}"
    with action() as act:
        user = None
        if scope == Scope.AGENT:
            actor.require(Role.ADMIN)
        else:
            user = _key_holder(actor, name, scope)
        key = ApiKey.objects.create(
            name=user.username if user else name,
            scope=scope,
            user=user,
            digest=ApiKey.digest_of(secret),
            prefix=secret[:13],
            created_at=act.now,
        )
        act.record(
            "key.added", actor=actor, data={"key": key.pk, "prefix": key.prefix, "name": key.name, "scope": scope}
        )
    return secret


def _key_holder(actor: Actor, name: str, scope: Scope) -> User:
    user = User.objects.filter(username__iexact=name).first()
    if actor.user_id is None:
        actor.require(Role.ADMIN)
    elif user is None or user.pk != actor.user_id:
        raise Forbidden("Nobody can make a key in another person's name.")
    if user is None:
        raise Invalid(f"There is no user named {name}. A key with the {scope} scope belongs to a user.")
    if not user.as_actor().has(scope.role):
        raise Invalid(f"{user.username} is not an active {scope.role}, so cannot have a key with the {scope} scope.")
    return user
