"""Publish a policy."""

import hashlib
import json

from approvals import limits
from approvals.actions.authority import present_actor
from approvals.actions.transaction import action
from approvals.actors import Actor, Role
from approvals.errors import Conflict
from approvals.models import PolicyVersion
from approvals.policy.document import Outcome, Policy, ToolPolicy
from approvals.policy.problems import PolicyInvalid
from approvals.policy.review import errors_in
from approvals.runner import runner
from approvals.values import check_text


def publish_policy(*, actor: Actor, policy: Policy, based_on: int, reason: str) -> int:
    """Returns the version now in force. `based_on` is the one that was edited, so that no edit is overwritten."""
    with action() as act:
        actor = present_actor(actor)
        actor.require(Role.ADMIN)
        reason = check_text(reason, name="The reason", limit=limits.REASON_CHARS, required=True).strip()
        gate, before = act.gate, act.policy
        if based_on != gate.policy_version:
            raise Conflict(f"The policy changed while you were editing: it is now at version {gate.policy_version}.")
        if policy == before:
            return gate.policy_version
        _refuse_errors(policy, before)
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
        policy = Policy(tools=act.policy.tools | {tool: _switched(before, default)})
        setting = {"allow": "automatic", "review": "needs approval", "block": "blocked"}[default]
        return publish_policy(actor=actor, policy=policy, based_on=based_on, reason=f"Switched {tool} to “{setting}”.")


def _refuse_errors(policy: Policy, before: Policy) -> None:
    """Code can change under a published rule. That must not stop anyone from switching its tool or editing another."""
    if edited := {
        name: tool for name, tool in policy.tools.items() if not _only_switched(tool, before.tools.get(name))
    }:
        listings = runner().tools()
        if errors := [error for name, tool in edited.items() for error in errors_in(name, tool, listings.get(name))]:
            raise PolicyInvalid(errors)


def _only_switched(tool: ToolPolicy, before: ToolPolicy | None) -> bool:
    return tool in (_switched(before or ToolPolicy(), tool.default), before)


def _switched(tool: ToolPolicy, default: Outcome) -> ToolPolicy:
    rules = tuple(
        rule.model_copy(update={"enabled": False}) if default == "review" and rule.then == "allow" else rule
        for rule in tool.rules
    )
    return tool.model_copy(update={"default": default, "rules": rules})
