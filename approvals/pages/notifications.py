"""Turn one's own mail on or off. Admins also see how each receiver is doing."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from approvals.actions.notifications import choose_mail
from approvals.actors import PERSON_ROLES, Actor
from approvals.pages.guard import page
from approvals.queries.notifications import receiver_states


@page(*PERSON_ROLES)
@require_http_methods(["GET", "HEAD", "POST"])
def notifications(http: HttpRequest, actor: Actor) -> HttpResponse:
    if http.method == "POST":
        wanted = "mail" in http.POST
        choose_mail(actor=actor, wanted=wanted)
        messages.success(http, f"Your e-mail is {'on' if wanted else 'off'}.")
        return redirect("notifications")
    context = {"mail_is_set_up": bool(settings.OKAYED_NOTIFY.smtp), "receivers": receiver_states(actor=actor)}
    return render(http, "notifications/page.html", context)
