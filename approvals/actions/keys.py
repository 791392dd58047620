"""Make and revoke API keys."""

import secrets

from approvals.actions.authority import present_actor
from approvals.actions.transaction import action
from approvals.actors import Actor, Role
from approvals.errors import Forbidden, Invalid, NotFound
from approvals.models import ApiKey, Scope, User
from approvals.queries.keys import visible_keys
from approvals.values import Json, check_text


def add_key(*, actor: Actor, name: str, scope: Scope) -> str:
    """Returns the key, which is stored only as a hash. `name` is a calling service, or the person whose key it is."""
    name = check_text(name, name="The name", limit=150, required=True).strip()
    secret = f"okayed_{secrets.token_urlsafe(32)}"
    with action() as act:
        actor, user = present_actor(actor), None
        if scope in (Scope.AGENT, Scope.METRICS):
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
        act.record("key.added", actor=actor, data=_described(key))
    return secret


def revoke_key(*, actor: Actor, key_id: int) -> ApiKey:
    """Revoking a key again changes nothing."""
    with action() as act:
        actor = present_actor(actor)
        if (key := visible_keys(actor=actor).filter(pk=key_id).first()) is None:
            raise NotFound("There is no such key.")
        if key.revoked_at is None:
            key.revoked_at = act.now
            key.save(update_fields=["revoked_at"])
            act.record("key.revoked", actor=actor, data=_described(key))
    return key


def _described(key: ApiKey) -> Json:
    return {"key": key.pk, "prefix": key.prefix, "name": key.name, "scope": key.scope}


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
