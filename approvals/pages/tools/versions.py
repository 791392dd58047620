"""The policy's versions: list, compare and download."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from approvals.actors import Actor, Role
from approvals.pages.cleaning import cleaned
from approvals.pages.guard import page
from approvals.pages.tools.forms import CompareForm, VersionForm, VersionsForm
from approvals.policy.difference import difference
from approvals.policy.files import dumps
from approvals.queries.gate import current_gate
from approvals.queries.versions import list_versions, policy_at


@page(Role.ADMIN)
@require_safe
def versions(http: HttpRequest, actor: Actor) -> HttpResponse:
    found, latest = list_versions(actor=actor, **cleaned(VersionsForm(http.GET))), current_gate().policy_version
    return render(http, "tools/versions.html", {"page": found, "latest": latest, "old": latest - 1, "new": latest})


@page(Role.ADMIN)
@require_safe
def compare(http: HttpRequest, actor: Actor) -> HttpResponse:
    pair = cleaned(CompareForm(http.GET))
    changes = difference(policy_at(actor=actor, number=pair["old"]), policy_at(actor=actor, number=pair["new"]))
    return render(http, "tools/compare.html", pair | {"changes": changes, "latest": current_gate().policy_version})


@page(Role.ADMIN)
@require_safe
def download(http: HttpRequest, actor: Actor) -> HttpResponse:
    number = cleaned(VersionForm(http.GET))["version"]
    response = HttpResponse(dumps(policy_at(actor=actor, number=number)), content_type="application/toml")
    response["Content-Disposition"] = str(content_disposition_header(True, f"policy-{number}.toml"))
    return response
