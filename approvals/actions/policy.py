"""Publish a policy."""

import hashlib
import json

from approvals import limits
from approvals.actions.transaction import action
from approvals.actors import Actor, Role
from approvals.errors import Conflict
from approvals.models import PolicyVersion
from approvals.policy.document import Outcome, Policy, ToolPolicy
from approvals.values import check_text


def publish_policy(*, actor: Actor, policy: Policy, based_on: int, reason: str) -> int:
    """Returns the version now in force. `based_on` is the one that was edited, so that no edit is overwritten."""
    actor.require(Role.ADMIN)
    reason = check_text(reason, name="The reason", limit=limits.REASON_CHARS, required=True).strip()
    with action() as act:
        gate, before = act.gate, act.policy
        if based_on != gate.policy_version:
            raise Conflict(f"The policy changed while you were editing: it is now at version {gate.policy_version}.")
        if policy == before:
            return gate.policy_version
        document = policy.model_dump_json(exclude_defaults=True)
        gate.policy_version += 1
        gate.policy_digest = hashlib.sha256(document.encode()).hexdigest()
        gate.save(update_fields=["policy_version", "policy_digest"])
        PolicyVersion.objects.create(
            number=gate.policy_version, document=document, author=actor.name, reason=reason, created_at=act.now
        )
        names = sorted(policy.tools.keys() | before.tools.keys())
        data = {
            "version": gate.policy_version,
            "policy": json.loads(document),
            "reason": reason,
            "changed": [name for name in names if policy.tools.get(name) != before.tools.get(name)],
        }
        act.record("policy.published", actor=actor, data=data)
        return gate.policy_version


def set_tool_default(*, actor: Actor, tool: str, default: Outcome, based_on: int) -> int:
    """The three-way switch. It does what it says, so "needs approval" also turns the allow rules off."""
    with action() as act:
        before = act.policy.tools.get(tool, ToolPolicy())
        rules = tuple(
            rule.model_copy(update={"enabled": False}) if default == "review" and rule.then == "allow" else rule
            for rule in before.rules
        )
        policy = Policy(tools=act.policy.tools | {tool: before.model_copy(update={"default": default, "rules": rules})})
        setting = {"allow": "automatic", "review": "needs approval", "block": "blocked"}[default]
        return publish_policy(actor=actor, policy=policy, based_on=based_on, reason=f"Switched {tool} to “{setting}”.")
