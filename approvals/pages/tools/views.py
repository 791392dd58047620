"""The list of tools, and its switches."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals.actions.policy import set_tool_default
from approvals.actions.switches import set_switch
from approvals.actors import Actor, Role
from approvals.errors import Conflict
from approvals.pages.cleaning import cleaned
from approvals.pages.guard import page
from approvals.pages.tools.drafts import drafted
from approvals.pages.tools.forms import POSITIONS, EmergencyForm, OptionalReasonForm, SwitchForm
from approvals.policy.document import Outcome, Rule
from approvals.policy.sentences import sentence
from approvals.queries.gate import current_gate
from approvals.queries.tools import ToolSummary, get_tool, list_tools


@page(Role.ADMIN)
@require_safe
def tools(http: HttpRequest, actor: Actor) -> HttpResponse:
    gate = current_gate()
    rows = [(tool, _in_words(*tool.policy.rules)) for tool in list_tools(actor=actor, gate=gate)]
    context = {"rows": rows, "gate": gate, "version": gate.policy_version, "positions": POSITIONS}
    return render(http, "tools/list.html", context | {"drafts": sorted(drafted(http))})


@page(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def emergency(http: HttpRequest, actor: Actor) -> HttpResponse:
    move = cleaned(EmergencyForm(http.GET))
    form = OptionalReasonForm(http.POST if http.method == "POST" else None)
    if form.is_valid():
        set_switch(actor=actor, **move, **form.cleaned_data)
        name = "The halt" if move["switch"] == "halted" else "“Review everything”"
        messages.success(http, f"{name} is {'on' if move['on'] else 'off'}.")
        return redirect("tools")
    return render(http, "tools/emergency.html", move | {"form": form}, status=422 if form.errors else 200)


@page(Role.ADMIN)
@require_POST
def switch(http: HttpRequest, actor: Actor) -> HttpResponse:
    form = cleaned(SwitchForm(http.POST))
    tool, default = get_tool(actor=actor, gate=current_gate(), name=form["tool"]), form["default"]
    if not form["confirmed"] and (rules := _rules_to_confirm(tool, default)) is not None:
        context = {"tool": tool, "default": default, "version": form["based_on"], "rules": _in_words(*rules)}
        return render(http, "tools/confirm.html", context)
    try:
        set_tool_default(actor=actor, tool=tool.name, default=default, based_on=form["based_on"])
    except Conflict as conflict:
        messages.error(http, f"{conflict} Your switch was not applied. This is how things stand now.")
    else:
        messages.success(http, f"{tool.name} {POSITIONS[default].means}.")
    return redirect("tools")


def _rules_to_confirm(tool: ToolSummary, default: Outcome) -> list[Rule] | None:
    """None if the switch needs no confirmation; otherwise the rules that it leaves in force, or turns off."""
    if default == "allow" and not tool.read_only and tool.policy.default != "allow":
        return [rule for rule in tool.policy.rules if rule.enabled and rule.then != "allow"]
    if default == "review" and tool.allow_rules:
        return tool.allow_rules
    return None


def _in_words(*rules: Rule) -> list[tuple[Rule, str]]:
    return [(rule, sentence(rule)) for rule in rules]
