"""The review that comes before publishing a draft or restoring a version."""

import hashlib
from collections import deque
from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django_htmx.middleware import HtmxDetails

from approvals.actions.policy import publish_policy
from approvals.actors import Actor, Role
from approvals.errors import Conflict, Invalid
from approvals.models import Gate
from approvals.pages.cleaning import cleaned
from approvals.pages.guard import page
from approvals.pages.tools.drafts import Draft, discard, keep, with_draft
from approvals.pages.tools.editor import form_page
from approvals.pages.tools.forms import ReasonForm, VersionForm
from approvals.policy.difference import difference
from approvals.policy.document import Policy
from approvals.policy.validation import Problem
from approvals.queries.gate import current_gate, policy_of
from approvals.queries.policies import review_policy
from approvals.queries.replay import replay
from approvals.queries.tools import get_tool
from approvals.queries.versions import policy_at
from approvals.runner import runner
from approvals.values import Json


@page(Role.ADMIN)
@form_page
@with_draft
def review(http: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    """Changes to other tools since the draft began are kept. A change to this tool has to be seen first."""
    gate = current_gate()
    current = policy_of(gate)
    if http.POST.get("merge") == str(gate.policy_version):
        draft = draft.rebased(current, version=gate.policy_version)
        keep(http, draft)
    context = {"title": f"Publish changes to {draft.name}", "back": draft.url, "back_label": draft.name}
    if draft.base.of(draft.spec) == current.of(draft.spec):
        return _review(http, actor, gate, draft.onto(current), context, published=lambda: discard(http, draft))
    conflict = {
        "draft": draft,
        "version": gate.policy_version,
        "last": draft.name in current.tools and get_tool(actor=actor, gate=gate, name=draft.name).last_change,
        "theirs": [change for change in difference(draft.base, current) if change.tool == draft.name],
        "mine": difference(draft.base, draft.onto(draft.base)),
        "reason": http.POST.get("reason", ""),
    }
    return render(http, "tools/conflict.html", conflict, status=409 if http.POST else 200)


@page(Role.ADMIN)
@form_page
def restore(http: HttpRequest, actor: Actor) -> HttpResponse:
    number = cleaned(VersionForm(http.GET))["version"]
    context = {"title": f"Restore version {number}", "back": reverse("policy-versions"), "back_label": "Versions"}
    return _review(http, actor, current_gate(), policy_at(actor=actor, number=number), context)


def _review(
    http: HttpRequest,
    actor: Actor,
    gate: Gate,
    policy: Policy,
    context: Json,
    published: Callable[[], None] | None = None,
) -> HttpResponse:
    current = policy_of(gate)
    names = sorted(name for name in policy.tools | current.tools if policy.tools.get(name) != current.tools.get(name))
    if "replay" in http.GET and names:
        context["replay"] = deque(replay(actor=actor, policy=policy, tools=names), maxlen=1).pop()
    if HtmxDetails(http):
        return render(http, "tools/replay.html", context)

    seen, status = _fingerprint(current, policy, names), 200
    form = ReasonForm(http.POST if "seen" in http.POST else None, initial={"reason": http.POST.get("reason")})
    if form.is_valid():
        try:
            if http.POST["seen"] != seen:
                raise Conflict("The changes are no longer the ones you reviewed. Look again, then publish.")
            version = publish_policy(actor=actor, policy=policy, based_on=gate.policy_version, **form.cleaned_data)
        except (Conflict, Invalid) as refusal:
            form.add_error(None, f"Nothing was published. {refusal}")
            status = refusal.status
        else:
            if published:
                published()
            messages.success(http, f"Version {version} of the policy is in force.")
            return redirect("tools")
    elif form.is_bound:
        status = 422

    found = review_policy(actor=actor, policy=policy)
    context |= {
        "form": form,
        "seen": seen,
        "names": names,
        "changes": difference(current, policy),
        "errors": [_in_words(problem, policy) for problem in found.errors if problem.place[1] in names],
        "warnings": [_in_words(problem, policy) for problem in found.warnings if problem.place[1] in names],
        "opened": [name for name in names if _opens(name, current, policy)],
    }
    return render(http, "tools/review.html", context, status=status)


def _fingerprint(current: Policy, policy: Policy, names: list[str]) -> str:
    """Of the tools that change, before and after, so that what is published is what was shown."""
    sides = [
        Policy(tools={name: side.tools[name] for name in names if name in side.tools}) for side in (current, policy)
    ]
    return hashlib.sha256("".join(side.model_dump_json() for side in sides).encode()).hexdigest()


def _opens(name: str, current: Policy, policy: Policy) -> bool:
    """Whether a tool with side effects becomes automatic by default."""
    listing = runner().tools().get(name)
    spec = listing.spec if listing else policy.describe(name)
    return not spec.read_only and policy.of(spec).default == "allow" != current.of(spec).default


def _in_words(problem: Problem, policy: Policy) -> str:
    match problem.place:
        case ("tools", str(tool), "rules", int(index), *_):
            return f"{tool}, “{policy.tools[tool].rules[index].name}”: {problem.message}"
        case ("tools", str(tool), *_):
            return f"{tool}: {problem.message}"
        case _:
            return problem.message
