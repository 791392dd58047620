"""An admin's unpublished changes to one tool. They are kept in the session, so only their author sees them."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import wraps
from itertools import count
from typing import Any, Self

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import urlencode

from approvals.actors import Actor
from approvals.calls import ToolListing, ToolSpec
from approvals.errors import Conflict
from approvals.pages.cleaning import cleaned
from approvals.pages.tools.forms import DraftForm
from approvals.policy.document import Policy, Rule, ToolPolicy
from approvals.policy.validation import parse_policy
from approvals.queries.gate import current_gate
from approvals.queries.tools import get_tool
from approvals.queries.versions import policy_at
from approvals.runner import runner
from approvals.values import Json

_KEY = "policy_drafts"


@dataclass(frozen=True, kw_only=True)
class Draft:
    name: str
    listing: ToolListing | None
    based_on: int
    base: Policy
    tool: ToolPolicy

    @property
    def spec(self) -> ToolSpec:
        return self.listing.spec if self.listing else self.onto(Policy()).describe(self.name)

    @property
    def query(self) -> str:
        """A tool's name may hold slashes and dots, so it cannot be part of a path."""
        return urlencode({"tool": self.name})

    @property
    def url(self) -> str:
        return self.address("tool")

    def address(self, page: str) -> str:
        return f"{reverse(page)}?{self.query}"

    def onto(self, policy: Policy) -> Policy:
        return Policy(tools=policy.tools | {self.name: self.tool})

    def rule(self, name: str) -> Rule:
        for rule in self.tool.rules:
            if rule.name == name:
                return rule
        raise Conflict(f"{self.name} no longer has a rule named “{name}”.")

    def changed(self, **fields: Any) -> Self:
        """Raises PolicyInvalid."""
        policy = parse_policy({"tools": {self.name: self.tool.model_dump(mode="json") | fields}})
        return replace(self, tool=policy.tools[self.name])

    def with_rule(self, rule: Json | None, *, replacing: str = "") -> Self:
        """Add, replace or, with None, remove a rule."""
        rules: dict[str, Json | None] = {old.name: old.model_dump(mode="json") for old in self.tool.rules}
        return self.changed(rules=[each for each in (rules | {replacing: rule}).values() if each])

    def rebased(self, policy: Policy, *, version: int) -> Self:
        """Only what this draft changed, applied to a later version. Where both changed one rule, the draft's stands."""
        base, mine, theirs = (
            tool.model_dump(mode="json") for tool in (self.base.of(self.spec), self.tool, policy.of(self.spec))
        )
        rules = _merge_rules(*({r["name"].casefold(): r for r in tool["rules"]} for tool in (base, mine, theirs)))
        fields = _merge(base, mine, theirs) | {"rules": rules}
        return replace(self, based_on=version, base=policy).changed(**fields)


def _merge(base: Json, mine: Json, theirs: Json) -> Json:
    return theirs | {key: mine.get(key) for key in base | mine if mine.get(key) != base.get(key)}


def _merge_rules(base: Json, mine: Json, theirs: Json) -> list[Json]:
    """Two new rules that merely share a name, as automatic names do, are both kept."""
    for key in sorted((mine.keys() & theirs.keys()) - base.keys()):
        if mine[key] != theirs[key]:
            rule = mine.pop(key)
            name = free_name(rule["name"][:95], taken=base | mine | theirs)
            mine[name.casefold()] = rule | {"name": name}
    return [rule for rule in _merge(base, mine, theirs).values() if rule]


def free_name(stem: str, *, taken: Container[str]) -> str:
    names = (f"{stem} {number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def with_draft(view: Callable[[HttpRequest, Actor, Draft], HttpResponse]) -> Callable[..., HttpResponse]:
    """Passes the draft of the tool in the address; with none, the tool as the posted form saw it, or as it is now."""

    @wraps(view)
    def loaded(http: HttpRequest, actor: Actor) -> HttpResponse:
        form = cleaned(DraftForm({"tool": http.GET.get("tool"), "based_on": http.POST.get("based_on")}))
        if form["tool"] not in drafted(http):
            get_tool(actor=actor, gate=current_gate(), name=form["tool"])
        return view(http, actor, open_draft(http, actor, name=form["tool"], based_on=form["based_on"]))

    return loaded


def open_draft(http: HttpRequest, actor: Actor, *, name: str, based_on: int | None = None) -> Draft:
    if kept := drafted(http).get(name):
        based_on = kept["based_on"]
    if based_on is None:
        based_on = current_gate().policy_version
    base, listing = policy_at(actor=actor, number=based_on), runner().tools().get(name)
    published = base.of(listing.spec if listing else base.describe(name))
    tool = ToolPolicy.model_validate(kept["tool"]) if kept else published
    return Draft(name=name, listing=listing, based_on=based_on, base=base, tool=tool)


def drafted(http: HttpRequest) -> dict[str, Json]:
    return dict(http.session.get(_KEY, {}))


def keep(http: HttpRequest, draft: Draft) -> None:
    if draft.tool == draft.base.tools.get(draft.name):
        discard(http, draft)
    else:
        kept = {"based_on": draft.based_on, "tool": draft.tool.model_dump(mode="json", exclude_defaults=True)}
        http.session[_KEY] = drafted(http) | {draft.name: kept}


def discard(http: HttpRequest, draft: Draft) -> None:
    http.session[_KEY] = {name: kept for name, kept in drafted(http).items() if name != draft.name}
