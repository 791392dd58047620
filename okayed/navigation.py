"""Which pages each role is offered."""

from functools import partial
from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from approvals.actors import Actor, Role
from approvals.pages.guard import page
from approvals.queries.monitoring import live_workers
from approvals.queries.notifications import failing_receivers
from approvals.queries.tools import switches_on


class Section(NamedTuple):
    label: str
    path: str
    roles: tuple[Role, ...]
    also_under: tuple[str, ...] = ()

    def holds(self, path: str) -> bool:
        return path.startswith(self.also_under) or (path == "/" if self.path == "/" else path.startswith(self.path))


SECTIONS = (
    Section("Desk", "/", (Role.REVIEWER,), also_under=("/desk/", "/requests/")),
    Section("History", "/history/", (Role.AUDITOR,)),
    Section("Runs", "/runs/", (Role.REVIEWER, Role.AUDITOR)),
    Section("Tools", "/tools/", (Role.ADMIN,)),
    Section("Failed runs", "/runs/failed/", (Role.ADMIN,)),
    Section("People", "/people/", (Role.ADMIN,)),
    Section("Keys", "/keys/", (Role.ADMIN,)),
)


def sections_for(actor: Actor) -> list[Section]:
    return [section for section in SECTIONS if actor.has(*section.roles)]


def shell(http: HttpRequest) -> dict[str, Any]:
    """The top bar's context, under one name, so that pages are free to use `request` and `user` for their own."""
    # A bad Host header is refused before anyone has been identified.
    if not hasattr(http, "user") or not http.user.is_authenticated:
        return {}
    actor = http.user.as_actor()
    sections = sections_for(actor)
    current = max((s for s in sections if s.holds(http.path)), key=lambda section: len(section.path), default=None)
    links = [(section, section == current) for section in sections]
    banners = {
        "switches": switches_on,
        "failing_receivers": partial(failing_receivers, actor=actor),
        "workers_are_separate": bool(settings.REDIS_URL),  # Otherwise whatever serves the page is the worker.
        "live_workers": live_workers,
    }
    return {"shell": {"name": actor.name, "roles": sorted(actor.roles), "links": links, **banners}}


@page()
@require_safe
def start(http: HttpRequest, actor: Actor) -> HttpResponse:
    if sections := sections_for(actor):
        return redirect(sections[0].path)
    return render(http, "account/no_role.html")
