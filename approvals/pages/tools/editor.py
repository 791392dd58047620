"""One tool's page, and the edits that build its draft."""

from babel import Locale
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.middleware import HtmxDetails

from approvals.actors import Actor, Role
from approvals.errors import Invalid
from approvals.pages.cleaning import cleaned
from approvals.pages.desk.amounts import locale_of
from approvals.pages.guard import page
from approvals.pages.tools.drafts import Draft, discard, drafted, keep, open_draft, with_draft
from approvals.pages.tools.forms import POSITIONS, DefaultForm, DescriptionForm, ToolForm
from approvals.pages.tools.rule_form import RuleForm
from approvals.pages.tools.trial_form import TrialForm
from approvals.policy.sentences import sentence
from approvals.policy.validation import PolicyInvalid
from approvals.queries.tools import reviewer_groups

form_page = require_http_methods(["GET", "HEAD", "POST"])


@page(Role.ADMIN)
@form_page
@with_draft
def tool(http: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    """A post is the test box's, and changes nothing."""
    trial = TrialForm(http.POST or None, draft=draft, locale=_locale(http))
    verdict = trial.verdict if trial.is_valid() else None
    published = draft.base.of(draft.spec).rules
    context = {
        "draft": draft,
        "unpublished": draft.name in drafted(http),
        "rules": [(rule, sentence(rule), POSITIONS[rule.then], rule not in published) for rule in draft.tool.rules],
        "positions": POSITIONS,
        "trial": trial,
        "verdict": verdict,
        "outcome": verdict and POSITIONS[verdict.outcome],
    }
    return render(http, "tools/verdict.html" if HtmxDetails(http) else "tools/tool.html", context)


@page(Role.ADMIN)
@form_page
@with_draft
def rule(http: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    """htmx asks only how the rule would read."""
    name = http.GET.get("rule", "")
    # A rule that was removed in another tab is saved as a new one, so that nothing typed is lost.
    editing = next((each for each in draft.tool.rules if each.name == name), None)
    form = RuleForm(http.POST or None, actor=actor, draft=draft, editing=editing, locale=_locale(http))
    shown = form.rule if form.is_valid() else None if form.is_bound else editing
    context = {"draft": draft, "form": form, "sentence": shown and sentence(shown), "positions": POSITIONS}
    if HtmxDetails(http):
        return render(http, "tools/sentence.html", context)
    if form.is_valid():
        keep(http, form.draft)
        return redirect(draft.url)
    context["groups"] = reviewer_groups(actor=actor)
    return render(http, "tools/rule.html", context, status=422 if form.errors else 200)


@page(Role.ADMIN)
@require_POST
@with_draft
def change(http: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    """The edits that take one press."""
    match http.POST.dict():
        case {"default": _}:
            keep(http, draft.changed(**cleaned(DefaultForm(http.POST))))
        case {"remove": str(name)}:
            keep(http, draft.with_rule(None, replacing=name))
        case {"turn_on": str(name)} | {"turn_off": str(name)}:
            turned = draft.rule(name).model_dump(mode="json") | {"enabled": "turn_on" in http.POST}
            keep(http, draft.with_rule(turned, replacing=name))
        case {"discard": _}:
            discard(http, draft)
            messages.success(http, f"Your draft of {draft.name} is discarded.")
            return redirect("tools")
        case _:
            raise Invalid("The form names no change.")
    return redirect(draft.url)


@page(Role.ADMIN)
@form_page
def add(http: HttpRequest, actor: Actor) -> HttpResponse:
    form = ToolForm(http.POST or None)
    if not form.is_valid():
        return render(http, "tools/add.html", {"form": form}, status=422 if form.errors else 200)
    draft = open_draft(http, actor, name=form.cleaned_data["tool"])
    if draft.listing:
        return redirect(draft.url)
    keep(http, draft)
    return redirect(draft.address("tool-describe"))


@page(Role.ADMIN)
@form_page
@with_draft
def describe(http: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    if draft.listing:
        raise Invalid(f"{draft.name} is defined in code, which declares its subject and amount.")
    form = DescriptionForm(http.POST or None, tool=draft.tool)
    if form.is_valid():
        try:
            keep(http, draft.changed(**form.description()))
        except PolicyInvalid as invalid:
            form.add_error(None, " ".join(problem.message for problem in invalid.problems))
        else:
            return redirect(draft.url)
    return render(http, "tools/describe.html", {"draft": draft, "form": form}, status=422 if form.errors else 200)


def _locale(http: HttpRequest) -> Locale:
    return locale_of(http.headers.get("Accept-Language", ""))
